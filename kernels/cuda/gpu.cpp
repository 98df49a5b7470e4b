#include "kernels/cuda/gpu.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"

namespace tegula::cuda {
namespace {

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
      workspace_(allocate(workspace_bytes), [this](std::byte* address) { free(address); }) {
  if (!workspace_) fail_in("opening the device", "out of memory");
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
  CUstream handle = enter(queue).handle();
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

void Gpu::launch(const KernelLaunch& launch) {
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
  TEGULA_CUDA_CALL(driver, cuLaunchKernel,
                   functions_.at(static_cast<std::size_t>(launch.kernel)).entry, narrow(x),
                   narrow(y), narrow(z), narrow(launch.group_size), 1, 1, 0, handle,
                   parameters_.data(), nullptr);
}

void Gpu::multiply(const DeviceProduct& product) {
  CUstream handle = stream();
  if (!products_) products_.emplace(handle, workspace_.get(), tf32_);
  products_->multiply(product);
}

DeviceEvent Gpu::record(Queue queue) { return {queue, enter(queue).record()}; }

void Gpu::order_after(Queue queue, DeviceEvent event) {
  enter(queue).order_after(streams_[static_cast<std::size_t>(event.queue)], event.number);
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

cublasHandle_t Gpu::blas() {
  if (blas_) return blas_.get();
  auto made = TEGULA_CUDA_OWNED(cublas, cublasCreate, cublasDestroy);
  TEGULA_CUDA_CALL(cublas, cublasSetStream, made.get(), stream());
  TEGULA_CUDA_CALL(cublas, cublasSetWorkspace, made.get(), workspace_.get(), workspace_bytes);
  TEGULA_CUDA_CALL(cublas, cublasSetAtomicsMode, made.get(), CUBLAS_ATOMICS_NOT_ALLOWED);
  TEGULA_CUDA_CALL(cublas, cublasSetMathMode, made.get(),
                   tf32_ ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
  blas_ = std::move(made);
  return blas_.get();
}

cusolverDnHandle_t Gpu::solver() {
  if (solver_) return solver_.get();
  auto made = TEGULA_CUDA_OWNED(cusolver, cusolverDnCreate, cusolverDnDestroy);
  TEGULA_CUDA_CALL(cusolver, cusolverDnSetStream, made.get(), stream());
  TEGULA_CUDA_CALL(cusolver, cusolverDnSetDeterministicMode, made.get(),
                   CUSOLVER_DETERMINISTIC_RESULTS);
  solver_ = std::move(made);
  return solver_.get();
}

cusolverDnParams_t Gpu::solver_options() {
  if (!solver_options_) {
    solver_options_ = TEGULA_CUDA_OWNED(cusolver, cusolverDnCreateParams, cusolverDnDestroyParams);
  }
  return solver_options_.get();
}

cudnnHandle_t Gpu::dnn() {
  if (dnn_) return dnn_.get();
  auto made = TEGULA_CUDA_OWNED(cudnn, cudnnCreate, cudnnDestroy);
  TEGULA_CUDA_CALL(cudnn, cudnnSetStream, made.get(), stream());
  dnn_ = std::move(made);
  return dnn_.get();
}

std::byte* Gpu::host_workspace(std::size_t bytes) {
  if (host_workspaces_.empty() || host_workspaces_.back().size() < bytes) {
    host_workspaces_.emplace_back(2 * bytes);
  }
  return host_workspaces_.back().data();
}

}  // namespace tegula::cuda
