#pragma once

#include <cublasLt.h>

#include <array>
#include <map>

#include "kernels/cuda/owned.hpp"
#include "kernels/device.hpp"

namespace tegula::cuda {

/// What NVIDIA advises for Hopper. It has a say in the choice of algorithms, and so in the bits.
constexpr std::size_t workspace_bytes = std::size_t{32} << 20;

cudaDataType_t cuda_type(DType dtype);

/// A factor in the type in which a product of `dtype` adds up.
class Factor {
 public:
  Factor(DType dtype, double value)
      : is_wide_(dtype == DType::float64), wide_(value), narrow_(static_cast<float>(value)) {}
  const void* address() const { return is_wide_ ? static_cast<const void*>(&wide_) : &narrow_; }

 private:
  bool is_wide_;
  double wide_;
  float narrow_;
};

/// Products by cuBLASLt. The algorithm follows from the shapes, never from a timing.
class Products {
 public:
  explicit Products(bool tf32);

  /// Calls `workspace` only if the algorithm needs one.
  void multiply(const DeviceProduct& product, CUstream stream,
                const std::function<std::byte*()>& workspace);

 private:
  struct Plan {
    Owned<cublasLtMatmulDesc_t> operation;
    /// Of B, A and C: cuBLAS is column-major, so it computes Cᵀ = Bᵀ·Aᵀ.
    std::array<Owned<cublasLtMatrixLayout_t>, 3> layouts;
    cublasLtMatmulAlgo_t algorithm{};
    bool needs_workspace = false;
  };

  Plan make_plan(const DeviceProduct& product) const;

  bool tf32_;
  Owned<cublasLtHandle_t> handle_;
  std::map<std::array<Index, 18>, Plan> plans_;
};

}  // namespace tegula::cuda
