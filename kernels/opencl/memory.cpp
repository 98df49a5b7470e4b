#include "kernels/opencl/memory.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/axes.hpp"
#include "base/fail.hpp"

namespace tegula::opencl {
namespace {

constexpr Index alignment = 256;

bool means_no_room(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_INVALID_BUFFER_SIZE ||
         status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
}

}  // namespace

Memory::Memory(Processor& processor, cl_command_queue queue)
    : processor_(processor),
      queue_(queue),
      is_on_host_(processor.is_cpu()),
      capacity_(static_cast<Index>(processor.property<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE))) {}

Memory::~Memory() {
  while (!pinned_.empty()) free_pinned(pinned_.begin()->first);
  clFinish(queue_);
}

std::byte* Memory::allocate(Index bytes) {
  if (bytes > capacity_ - used_) return nullptr;
  const Index size = round_up(std::max<Index>(1, bytes), alignment);
  cl_int status = CL_SUCCESS;
  Buffer buffer(clCreateBuffer(processor_.context(), CL_MEM_READ_WRITE,
                               static_cast<std::size_t>(size), nullptr, &status));
  if (status == CL_SUCCESS && !is_on_host_) {
    // Drivers find the room at the first use, which would be too late to say that there is none.
    cl_mem handle = buffer.get();
    status = clEnqueueMigrateMemObjects(queue_, 1, &handle, 0, 0, nullptr, nullptr);
    if (status == CL_SUCCESS) status = clFinish(queue_);
  }
  if (means_no_room(status)) return nullptr;
  processor_.check(status, "allocate memory");
  const Index address = next_address_;
  // The gap keeps the end of one buffer from being the start of the next.
  next_address_ += size + alignment;
  used_ += size;
  allocations_.emplace(address, Allocation{std::move(buffer), size});
  return std::bit_cast<std::byte*>(address);
}

void Memory::free(std::byte* address) {
  const auto found = allocations_.find(std::bit_cast<Index>(address));
  if (found == allocations_.end()) return;
  used_ -= found->second.size;
  allocations_.erase(found);
}

std::byte* Memory::allocate_pinned(Index bytes) {
  const auto size = static_cast<std::size_t>(std::max<Index>(1, bytes));
  if (is_on_host_) return static_cast<std::byte*>(std::malloc(size));
  cl_int status = CL_SUCCESS;
  Buffer buffer(clCreateBuffer(processor_.context(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                               size, nullptr, &status));
  void* mapped = nullptr;
  if (status == CL_SUCCESS) {
    mapped = clEnqueueMapBuffer(queue_, buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size,
                                0, nullptr, nullptr, &status);
  }
  processor_.check(status, fmt::format("pin {} bytes of host memory", bytes));
  return pinned_.emplace(static_cast<std::byte*>(mapped), std::move(buffer)).first->first;
}

void Memory::free_pinned(std::byte* address) {
  if (is_on_host_) return std::free(address);
  const auto found = pinned_.find(address);
  if (found == pinned_.end()) return;
  clEnqueueUnmapMemObject(queue_, found->second.get(), address, 0, nullptr, nullptr);
  clFlush(queue_);
  pinned_.erase(found);
}

Place Memory::find(const std::byte* address, Index bytes) const {
  const auto number = std::bit_cast<Index>(address);
  if (auto found = allocations_.upper_bound(number); found != allocations_.begin()) {
    const auto& [start, allocation] = *--found;
    if (number + bytes <= start + allocation.size) {
      return {allocation.buffer.get(), static_cast<std::size_t>(number - start)};
    }
  }
  fail("{} was given an address outside its memory", processor_.name());
}

}  // namespace tegula::opencl
