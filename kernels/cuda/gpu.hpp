#pragma once

#include <cublas_v2.h>
#include <cudnn.h>
#include <cusolverDn.h>

#include <optional>
#include <unordered_map>

#include "kernels/cuda/compiler.hpp"
#include "kernels/cuda/products.hpp"
#include "kernels/cuda/stream.hpp"
#include "kernels/device_backend.hpp"

namespace tegula::cuda {

inline CUdeviceptr address_of(const std::byte* data) { return reinterpret_cast<CUdeviceptr>(data); }

/// An NVIDIA GPU, through the driver's interface.
class Gpu final : public Device {
 public:
  Gpu(int position, const DeviceSettings& settings);
  ~Gpu() override;

  /// Also makes its context current, so that the libraries can be called.
  static Gpu& of(Device& device);

  DeviceKind kind() const override { return DeviceKind::cuda; }
  std::string name() const override;
  Index memory() const override { return memory_; }

  std::byte* allocate(Index bytes) override;
  void free(std::byte* address) override;
  std::byte* allocate_pinned(Index bytes) override;
  void free_pinned(std::byte* address) override;

  void copy(Queue queue, std::byte* to, const std::byte* from, Index bytes) override;
  CompiledKernel compile(const KernelSource& source) override;
  void launch(const KernelLaunch& launch) override;
  void multiply(const DeviceProduct& product) override;

  DeviceEvent record(Queue queue) override;
  void order_after(Queue queue, DeviceEvent event) override;
  bool has_passed(DeviceEvent event) override;
  void wait(DeviceEvent event) override;
  void synchronize() override;
  std::string last_error() override;

  void copy_each(std::span<const DeviceCopy> copies) override;
  bool can_capture() const override { return true; }
  std::optional<CapturedWork> capture(const std::function<void()>& enqueue) override;
  void replay(CapturedWork work) override;
  void forget(CapturedWork work) noexcept override;

  bool allows_tf32() const { return tf32_; }
  /// The compute queue, in which the following all work. Each is made when it is first needed.
  CUstream stream() { return enter(Queue::compute).handle(); }
  cublasHandle_t blas();
  cusolverDnHandle_t solver();
  cusolverDnParams_t solver_options();
  cudnnHandle_t dnn();
  /// For cuSOLVER. It stays valid as long as queued work may use it.
  std::byte* host_workspace(std::size_t bytes);

 private:
  struct Function {
    Owned<CUmodule> module;
    CUfunction entry = nullptr;
  };

  /// Any thread may call, and it may have used another GPU since.
  void enter() const;
  Stream& enter(Queue queue);

  int position_;
  bool tf32_;
  CUdevice device_;
  /// Before all that lives in it.
  Owned<CUcontext> context_;
  std::array<Stream, 3> streams_;
  std::shared_ptr<std::byte> workspace_;
  Index memory_ = 0;

  std::optional<Compiler> compiler_;
  std::unordered_map<std::string, CompiledKernel> compiled_;
  std::vector<Function> functions_;
  std::vector<void*> parameters_;

  std::optional<Products> products_;
  Owned<cublasHandle_t> blas_;
  Owned<cusolverDnHandle_t> solver_;
  Owned<cusolverDnParams_t> solver_options_;
  Owned<cudnnHandle_t> dnn_;
  std::vector<std::vector<std::byte>> host_workspaces_;

  CUfunction copier_ = nullptr;
  std::unordered_map<CapturedWork, Owned<CUgraphExec>> graphs_;
};

}  // namespace tegula::cuda
