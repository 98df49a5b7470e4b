#pragma once

#include <cublas_v2.h>
#include <cudnn.h>
#include <cusolverDn.h>

#include <optional>
#include <unordered_map>

#include "kernels/cuda/branches.hpp"
#include "kernels/cuda/compiler.hpp"
#include "kernels/cuda/lanes.hpp"
#include "kernels/cuda/products.hpp"
#include "kernels/cuda/stream.hpp"
#include "kernels/device_backend.hpp"
#include "kernels/overlap.hpp"

namespace tegula::cuda {

inline CUdeviceptr address_of(const std::byte* data) { return reinterpret_cast<CUdeviceptr>(data); }

/// An NVIDIA GPU, through the driver's interface.
class Gpu final : public OverlappingDevice {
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
  void launch(const KernelLaunch& launch) override { launch_sharing(launch, 0); }
  void multiply(const DeviceProduct& product) override;
  void enqueue(const DeviceKernel& kernel, const DeviceCall& call, Index scratch_bytes) override;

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
  /// The most that `launch_sharing` can give.
  Index most_shared_bytes() const;
  /// Gives each group so many bytes for the kernel's `extern SHARED` array.
  void launch_sharing(const KernelLaunch& launch, Index shared_bytes);
  /// These work in the compute queue. Each is made when it is first needed.
  cublasHandle_t blas();
  cusolverDnHandle_t solver();
  cusolverDnParams_t solver_options();
  cudnnHandle_t dnn();
  /// The same handles for questions, which leave the compute queue alone.
  cusolverDnHandle_t solver_for_sizes();
  cudnnHandle_t dnn_for_sizes();
  /// For cuSOLVER. It stays valid as long as queued work may use it.
  std::byte* host_workspace(std::size_t bytes);

 private:
  struct Function {
    Owned<CUmodule> module;
    CUfunction entry = nullptr;
    Index allowed_shared_bytes = 0;
  };

  /// Any thread may call, and it may have used another GPU since.
  void enter() const;
  Stream& enter(Queue queue);
  /// Where the compute queue's next work goes.
  CUstream stream();
  /// For the task at hand. The first is the main stream's, and the others are the lanes'.
  std::byte* claim_workspace(std::size_t which);
  std::byte* claim_any_workspace();
  /// The handles of cuBLAS, cuSOLVER and cuDNN keep to the main stream, and to its workspace.
  void turn_to_libraries();

  int position_;
  bool tf32_;
  CUdevice device_;
  /// Before all that lives in it.
  Owned<CUcontext> context_;
  std::array<Stream, 3> streams_;
  Lanes lanes_{streams_.front()};
  /// While work is captured.
  std::optional<Branches> branches_;
  std::shared_ptr<std::byte> workspaces_;
  std::size_t captured_claims_ = 0;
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
