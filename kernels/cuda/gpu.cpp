#include "kernels/cuda/gpu.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "kernels/cuda/thin_products.hpp"
#include "kernels/product.hpp"

namespace tegula::cuda {
namespace {

constexpr std::size_t workspace_count = 1 + Lanes::count;
/// On the tiles of a smaller task, the events between streams would cost more than a lane gains.
constexpr Index least_bytes_for_lane = 128 * mebibyte;

Index bytes_of(std::span<const TileBytes> tiles) {
  Index bytes = 0;
  for (const TileBytes& tile : tiles) bytes += tile.size;
  return bytes;
}

/// Products of 16 bits keep to one lane. Their groups share what they read only while they run in
/// step, which they do not if they start one by one, as another product ends.
std::optional<std::size_t> lane_for(const DeviceCall& call) {
  if (call.kernel != kernel_for<Gemm>() || size_of(unpack<Gemm>(call.arguments).dtype) != 2)
    return {};
  return 0;
}

CUdevice device_at(int position) {
  blame(position);
  TEGULA_CUDA_CALL(driver, cuInit, 0);
  CUdevice device = 0;
  TEGULA_CUDA_CALL(driver, cuDeviceGet, &device, position);
  return device;
}

std::string model_of(CUdevice device) {
  std::array<char, 256> name{};
  TEGULA_CUDA_CALL(driver, cuDeviceGetName, name.data(), name.size(), device);
  return name.data();
}

int attribute_of(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  TEGULA_CUDA_CALL(driver, cuDeviceGetAttribute, &value, attribute, device);
  return value;
}

/// The one that the libraries, and a program's own CUDA code, use too.
Owned<CUcontext> enter_primary_context(CUdevice device) {
  const auto release = TEGULA_CUDA_FUNCTION(driver, cuDevicePrimaryCtxRelease);
  CUcontext context = nullptr;
  TEGULA_CUDA_CALL(driver, cuDevicePrimaryCtxRetain, &context, device);
  Owned<CUcontext> owned(context, [release, device](CUcontext /*context*/) { release(device); });
  TEGULA_CUDA_CALL(driver, cuCtxSetCurrent, context);
  return owned;
}

/// The driver itself honours CUDA_VISIBLE_DEVICES.
std::vector<std::string> list_gpus() {
  blame(-1);
  const CUresult started = TEGULA_CUDA_FUNCTION(driver, cuInit)(0);
  if (started != CUDA_SUCCESS) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    fail("NVIDIA's driver says: {}{}", describe(started),
         visible == nullptr ? "" : fmt::format(" (CUDA_VISIBLE_DEVICES is '{}')", visible));
  }
  int version = 0;
  TEGULA_CUDA_CALL(driver, cuDriverGetVersion, &version);
  if (version / 1000 < CUDA_VERSION / 1000) {
    fail("NVIDIA's driver is for CUDA {}, and this build needs {} or later", version / 1000,
         CUDA_VERSION / 1000);
  }
  int count = 0;
  TEGULA_CUDA_CALL(driver, cuDeviceGetCount, &count);
  if (count == 0) fail("NVIDIA's driver finds no GPU");
  std::vector<std::string> names(static_cast<std::size_t>(count));
  int position = 0;
  for (std::string& name : names) name = model_of(device_at(position++));
  return names;
}

std::unique_ptr<Device> open_gpu(Index position, const DeviceSettings& settings) {
  return std::make_unique<Gpu>(static_cast<int>(position), settings);
}

const bool is_registered = (register_backend(DeviceKind::cuda, {list_gpus, open_gpu}), true);

}  // namespace

Gpu::Gpu(int position, const DeviceSettings& settings)
    : position_(position),
      tf32_(settings.tf32),
      device_(device_at(position)),
      context_(enter_primary_context(device_)),
      workspaces_(allocate(workspace_count * workspace_bytes),
                  [this](std::byte* address) { free(address); }) {
  if (!workspaces_) fail_in("opening the device", "out of memory");
  std::size_t available = 0;
  std::size_t total = 0;
  TEGULA_CUDA_CALL(driver, cuMemGetInfo, &available, &total);
  memory_ = static_cast<Index>(available);
}

Gpu::~Gpu() {
  TEGULA_CUDA_FUNCTION(driver, cuCtxSetCurrent)(context_.get());
  for (const Stream& each : streams_) {
    TEGULA_CUDA_FUNCTION(driver, cuStreamSynchronize)(each.handle());
  }
}

Gpu& Gpu::of(Device& device) {
  auto& gpu = static_cast<Gpu&>(device);
  gpu.enter();
  return gpu;
}

void Gpu::enter() const {
  blame(position_);
  TEGULA_CUDA_CALL(driver, cuCtxSetCurrent, context_.get());
}

Stream& Gpu::enter(Queue queue) {
  enter();
  return streams_[static_cast<std::size_t>(queue)];
}

CUstream Gpu::stream() {
  enter();
  return lanes_.stream_for_work();
}

std::byte* Gpu::claim_workspace(std::size_t which) {
  std::byte* workspace = workspaces_.get() + which * workspace_bytes;
  if (branches_) branches_->claim({workspace, workspace_bytes});
  return workspace;
}

// A graph is replayed while the lanes are idle, so its branches may use their workspaces.
std::byte* Gpu::claim_any_workspace() {
  if (branches_) return claim_workspace(captured_claims_++ % workspace_count);
  const std::optional<std::size_t> lane = lanes_.current();
  return claim_workspace(lane ? 1 + *lane : 0);
}

std::string Gpu::name() const { return model_of(device_); }

std::byte* Gpu::allocate(Index bytes) {
  enter();
  CUdeviceptr address = 0;
  const CUresult result = TEGULA_CUDA_FUNCTION(driver, cuMemAlloc)(
      &address, static_cast<std::size_t>(std::max<Index>(bytes, 1)));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  check(Library::driver, "cuMemAlloc", result);
  return std::bit_cast<std::byte*>(address);
}

// Destructors give memory back, also after a failure, so that never throws.
void Gpu::free(std::byte* address) {
  TEGULA_CUDA_FUNCTION(driver, cuCtxSetCurrent)(context_.get());
  TEGULA_CUDA_FUNCTION(driver, cuMemFree)(address_of(address));
}

std::byte* Gpu::allocate_pinned(Index bytes) {
  enter();
  void* address = nullptr;
  TEGULA_CUDA_CALL(driver, cuMemHostAlloc, &address,
                   static_cast<std::size_t>(std::max<Index>(bytes, 1)), CU_MEMHOSTALLOC_PORTABLE);
  return static_cast<std::byte*>(address);
}

void Gpu::free_pinned(std::byte* address) {
  TEGULA_CUDA_FUNCTION(driver, cuCtxSetCurrent)(context_.get());
  TEGULA_CUDA_FUNCTION(driver, cuMemFreeHost)(address);
}

void Gpu::copy(Queue queue, std::byte* to, const std::byte* from, Index bytes) {
  if (bytes == 0) return;
  CUstream handle = queue == Queue::compute ? stream() : enter(queue).handle();
  const auto size = static_cast<std::size_t>(bytes);
  if (queue == Queue::upload) {
    TEGULA_CUDA_CALL(driver, cuMemcpyHtoDAsync, address_of(to), from, size, handle);
  } else if (queue == Queue::download) {
    TEGULA_CUDA_CALL(driver, cuMemcpyDtoHAsync, to, address_of(from), size, handle);
  } else {
    TEGULA_CUDA_CALL(driver, cuMemcpyDtoDAsync, address_of(to), address_of(from), size, handle);
  }
}

CompiledKernel Gpu::compile(const KernelSource& source) {
  std::string key = source.name + '\n' + source.body;
  if (const auto found = compiled_.find(key); found != compiled_.end()) return found->second;
  enter();
  if (!compiler_) {
    compiler_.emplace(10 * attribute_of(device_, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                          attribute_of(device_, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                      default_cache_folder());
  }
  std::string image;
  while_others_go_on([&] { image = compiler_->image_of(source); });
  Function function{TEGULA_CUDA_OWNED(driver, cuModuleLoadData, cuModuleUnload, image.data())};
  TEGULA_CUDA_CALL(driver, cuModuleGetFunction, &function.entry, function.module.get(),
                   source.name.c_str());
  functions_.push_back(std::move(function));
  return compiled_[std::move(key)] = static_cast<CompiledKernel>(functions_.size() - 1);
}

Index Gpu::most_shared_bytes() const {
  return attribute_of(device_, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
}

void Gpu::launch_sharing(const KernelLaunch& launch, Index shared_bytes) {
  const auto [x, y, z] = launch.groups;
  if (x == 0 || y == 0 || z == 0) return;
  parameters_.clear();
  // The driver only reads them.
  for (std::byte* const& buffer : launch.buffers) {
    parameters_.push_back(const_cast<std::byte**>(&buffer));
  }
  for (const Word& number : launch.numbers) parameters_.push_back(const_cast<Word*>(&number));
  const auto narrow = [](Index count) {
    return static_cast<unsigned>(std::min<Index>(count, std::numeric_limits<unsigned>::max()));
  };
  CUstream handle = stream();
  Function& function = functions_.at(static_cast<std::size_t>(launch.kernel));
  if (shared_bytes > function.allowed_shared_bytes) {
    TEGULA_CUDA_CALL(driver, cuFuncSetAttribute, function.entry,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     static_cast<int>(shared_bytes));
    function.allowed_shared_bytes = shared_bytes;
  }
  TEGULA_CUDA_CALL(driver, cuLaunchKernel, function.entry, narrow(x), narrow(y), narrow(z),
                   narrow(launch.group_size), 1, 1, narrow(shared_bytes), handle,
                   parameters_.data(), nullptr);
}

void Gpu::multiply(const DeviceProduct& product) {
  if (is_thin(product)) return multiply_thin(*this, product);
  CUstream handle = stream();
  if (!products_) products_.emplace(tf32_);
  products_->multiply(product, handle, [this] { return claim_any_workspace(); });
}

void Gpu::enqueue(const DeviceKernel& kernel, const DeviceCall& call, Index scratch_bytes) {
  enter();
  if (branches_) {
    branches_->begin_task({call, {call.scratch, scratch_bytes}});
    kernel.enqueue(call);
    branches_->end_task();
    return;
  }
  // Tasks share their scratch, so those that have some would only wait for each other.
  if (scratch_bytes == 0 &&
      bytes_of(call.inputs) + bytes_of(call.outputs) >= least_bytes_for_lane) {
    lanes_.enter({call, {}}, lane_for(call));
  }
  try {
    kernel.enqueue(call);
  } catch (...) {
    lanes_.leave();
    throw;
  }
  lanes_.leave();
}

DeviceEvent Gpu::record(Queue queue) { return {queue, enter(queue).record()}; }

void Gpu::order_after(Queue queue, DeviceEvent event) {
  const Stream& other = enter(event.queue);
  if (queue == Queue::compute) return lanes_.order_after(other, event.number);
  enter(queue).order_after(other, event.number);
}

bool Gpu::has_passed(DeviceEvent event) { return enter(event.queue).has_passed(event.number); }

void Gpu::wait(DeviceEvent event) { enter(event.queue).wait(event.number); }

void Gpu::synchronize() {
  enter();
  for (Stream& each : streams_) each.synchronize();
}

// Such a failure ends the whole context, so any stream tells of it.
std::string Gpu::last_error() {
  TEGULA_CUDA_FUNCTION(driver, cuCtxSetCurrent)(context_.get());
  const CUresult result = TEGULA_CUDA_FUNCTION(driver, cuStreamQuery)(streams_.back().handle());
  return result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY ? "" : describe(result);
}

}  // namespace tegula::cuda
