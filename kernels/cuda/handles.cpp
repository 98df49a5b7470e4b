// The handles of cuBLAS, cuSOLVER and cuDNN.

#include "kernels/cuda/gpu.hpp"

namespace tegula::cuda {

void Gpu::turn_to_libraries() {
  lanes_.leave();
  claim_workspace(0);
  stream();
}

cublasHandle_t Gpu::blas() {
  turn_to_libraries();
  if (blas_) return blas_.get();
  auto made = TEGULA_CUDA_OWNED(cublas, cublasCreate, cublasDestroy);
  TEGULA_CUDA_CALL(cublas, cublasSetStream, made.get(), streams_.front().handle());
  TEGULA_CUDA_CALL(cublas, cublasSetWorkspace, made.get(), workspaces_.get(), workspace_bytes);
  TEGULA_CUDA_CALL(cublas, cublasSetAtomicsMode, made.get(), CUBLAS_ATOMICS_NOT_ALLOWED);
  TEGULA_CUDA_CALL(cublas, cublasSetMathMode, made.get(),
                   tf32_ ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
  blas_ = std::move(made);
  return blas_.get();
}

cusolverDnHandle_t Gpu::solver() {
  turn_to_libraries();
  return solver_for_sizes();
}

cusolverDnHandle_t Gpu::solver_for_sizes() {
  if (solver_) return solver_.get();
  auto made = TEGULA_CUDA_OWNED(cusolver, cusolverDnCreate, cusolverDnDestroy);
  TEGULA_CUDA_CALL(cusolver, cusolverDnSetStream, made.get(), streams_.front().handle());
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
  turn_to_libraries();
  return dnn_for_sizes();
}

cudnnHandle_t Gpu::dnn_for_sizes() {
  if (dnn_) return dnn_.get();
  auto made = TEGULA_CUDA_OWNED(cudnn, cudnnCreate, cudnnDestroy);
  TEGULA_CUDA_CALL(cudnn, cudnnSetStream, made.get(), streams_.front().handle());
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
