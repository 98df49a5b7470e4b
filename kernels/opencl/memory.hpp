#pragma once

#include <cstdint>
#include <map>

#include "kernels/opencl/platform.hpp"

namespace tegula::opencl {

/// Where a made-up address leads.
struct Place {
  cl_mem buffer = nullptr;
  std::size_t offset = 0;
};

/// OpenCL 1.2 has buffers but no addresses, so each buffer gets a range that no host memory has.
class Memory {
 public:
  /// `queue` must outlive it.
  Memory(Processor& processor, cl_command_queue queue);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  Index capacity() const { return capacity_; }
  std::byte* allocate(Index bytes);
  void free(std::byte* address);
  std::byte* allocate_pinned(Index bytes);
  void free_pinned(std::byte* address);

  /// Throws unless `bytes` from `address` on lie in one buffer.
  Place find(const std::byte* address, Index bytes = 0) const;

 private:
  using Buffer = Owned<cl_mem, clReleaseMemObject>;
  struct Allocation {
    Buffer buffer;
    Index size;
  };

  Processor& processor_;
  cl_command_queue queue_;
  /// The device is the CPU. Its memory needs neither pinning nor claiming, and a wait for any of
  /// its queues would last until a kernel has left it a thread.
  bool is_on_host_;
  Index capacity_;
  Index used_ = 0;
  Index next_address_ = Index{1} << 62;
  std::map<Index, Allocation> allocations_;
  std::map<std::byte*, Buffer> pinned_;
};

}  // namespace tegula::opencl
