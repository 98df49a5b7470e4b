#include "kernels/cuda/products.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace tegula::cuda {
namespace {

using Matrix = DeviceProduct::Matrix;

/// Up to the 16 bytes that every tile has, so that where a tile lies cannot change the bits.
std::uint32_t alignment_of(const Matrix& matrix) {
  const auto address = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(matrix.data));
  return std::uint32_t{1} << std::countr_zero(address | 16U);
}

Owned<cublasLtMatrixLayout_t> layout_of(const Matrix& matrix, DType dtype, Index rows,
                                        Index columns, Index stack) {
  if (matrix.transposed) std::swap(rows, columns);
  auto layout =
      TEGULA_CUDA_OWNED(cublas_lt, cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy,
                        cuda_type(dtype), columns, rows, std::max(matrix.row_stride, columns));
  const auto set = [&layout](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    TEGULA_CUDA_CALL(cublas_lt, cublasLtMatrixLayoutSetAttribute, layout.get(), attribute, &value,
                     sizeof(value));
  };
  if (stack > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(stack));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.stack_stride);
  }
  return layout;
}

}  // namespace

cudaDataType_t cuda_type(DType dtype) {
  ensure(is_floating(dtype), "NVIDIA's libraries are given floating-point numbers");
  if (dtype == DType::float16) return CUDA_R_16F;
  if (dtype == DType::bfloat16) return CUDA_R_16BF;
  return dtype == DType::float32 ? CUDA_R_32F : CUDA_R_64F;
}

Products::Products(bool tf32)
    : tf32_(tf32), handle_(TEGULA_CUDA_OWNED(cublas_lt, cublasLtCreate, cublasLtDestroy)) {}

void Products::multiply(const DeviceProduct& product, CUstream stream,
                        const std::function<std::byte*()>& workspace) {
  const auto& [dtype, widens, m, n, k, stack, alpha, beta, a, b, c, unused_scratch] = product;
  if (m == 0 || n == 0 || stack == 0 || (k == 0 && beta == 1)) return;
  const std::array<Index, 18> key{static_cast<Index>(dtype),
                                  widens,
                                  m,
                                  n,
                                  k,
                                  stack,
                                  a.row_stride,
                                  a.stack_stride,
                                  a.transposed,
                                  alignment_of(a),
                                  b.row_stride,
                                  b.stack_stride,
                                  b.transposed,
                                  alignment_of(b),
                                  c.row_stride,
                                  c.stack_stride,
                                  c.transposed,
                                  alignment_of(c)};
  auto found = plans_.find(key);
  if (found == plans_.end()) {
    constexpr std::size_t most_plans = 4096;
    if (plans_.size() == most_plans) plans_.clear();
    found = plans_.emplace(key, make_plan(product)).first;
  }
  const Plan& plan = found->second;
  TEGULA_CUDA_CALL(cublas_lt, cublasLtMatmul, handle_.get(), plan.operation.get(),
                   Factor(dtype, alpha).address(), b.data, plan.layouts[0].get(), a.data,
                   plan.layouts[1].get(), Factor(dtype, beta).address(), c.data,
                   plan.layouts[2].get(), c.data, plan.layouts[2].get(), &plan.algorithm,
                   plan.needs_workspace ? workspace() : nullptr,
                   plan.needs_workspace ? workspace_bytes : 0, stream);
}

Products::Plan Products::make_plan(const DeviceProduct& product) const {
  const auto& [dtype, widens, m, n, k, stack, alpha, beta, a, b, c, unused_scratch] = product;
  ensure(!c.transposed, "a product's result is row-major");
  const DType sum_type = dtype == DType::float64 ? dtype : DType::float32;
  const cublasComputeType_t arithmetic = dtype == DType::float64 ? CUBLAS_COMPUTE_64F
                                         : dtype == DType::float32 && tf32_
                                             ? CUBLAS_COMPUTE_32F_FAST_TF32
                                             : CUBLAS_COMPUTE_32F;
  Plan plan{TEGULA_CUDA_OWNED(cublas_lt, cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy,
                              arithmetic, cuda_type(sum_type)),
            {layout_of(b, dtype, k, n, stack), layout_of(a, dtype, m, k, stack),
             layout_of(c, widens ? sum_type : dtype, m, n, stack)}};
  const auto orient = [&plan](cublasLtMatmulDescAttributes_t attribute, const Matrix& matrix) {
    const cublasOperation_t operation = matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    TEGULA_CUDA_CALL(cublas_lt, cublasLtMatmulDescSetAttribute, plan.operation.get(), attribute,
                     &operation, sizeof(operation));
  };
  orient(CUBLASLT_MATMUL_DESC_TRANSA, b);
  orient(CUBLASLT_MATMUL_DESC_TRANSB, a);

  const auto wishes =
      TEGULA_CUDA_OWNED(cublas_lt, cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  const auto wish = [&wishes](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    TEGULA_CUDA_CALL(cublas_lt, cublasLtMatmulPreferenceSetAttribute, wishes.get(), attribute,
                     &value, sizeof(value));
  };
  wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  // The parts of a split sum are then added in a fixed order, and are not rounded to 16 bits.
  // Left to itself, cuBLAS would split even sums that are too short to gain by it.
  constexpr Index longest_unsplit = 64;
  wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
       std::uint32_t{k > longest_unsplit ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                         : CUBLASLT_REDUCTION_SCHEME_NONE});
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(b));
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(a));
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(c));
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(c));
  cublasLtMatmulHeuristicResult_t best{};
  int count = 0;
  TEGULA_CUDA_CALL(cublas_lt, cublasLtMatmulAlgoGetHeuristic, handle_.get(), plan.operation.get(),
                   plan.layouts[0].get(), plan.layouts[1].get(), plan.layouts[2].get(),
                   plan.layouts[2].get(), wishes.get(), 1, &best, &count);
  if (count == 0) {
    fail_in(fmt::format("a product of ({}, {}) and ({}, {}) in {}", m, k, k, n, name_of(dtype)),
            "cuBLAS has no algorithm for it");
  }
  plan.algorithm = best.algo;
  plan.needs_workspace = best.workspaceSize > 0;
  return plan;
}

}  // namespace tegula::cuda
