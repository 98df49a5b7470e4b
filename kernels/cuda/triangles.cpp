#include "kernels/gpu/triangles.hpp"

#include "base/fail.hpp"
#include "kernels/cuda/gpu.hpp"

namespace tegula::cuda {
namespace {

using gpu::View;

/// Calls whichever of the two functions is for `dtype`, through `call(function, zero)`.
void call_for(DType dtype, const char* name, auto for_double, auto for_float, const auto& call) {
  check(Library::cublas, name,
        dtype == DType::float64 ? call(for_double, double{}) : call(for_float, float{}));
}

// cuBLAS is column-major, so it sees the transpose of what is row-major.

void add_by_syrkx(Device& device, double alpha, const View& a, const View& b, const View& c) {
  const Index side = c.rows();
  const Index depth = a.columns();
  const auto left = stored(a);
  const auto right = stored(b.transposed());
  const auto sum = stored(c);
  ensure(left.transposed == right.transposed && side == c.columns(),
         "a symmetric product is square, and its factors are stored alike");
  const cublasFillMode_t half = sum.transposed ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  const cublasOperation_t operation = left.transposed ? CUBLAS_OP_N : CUBLAS_OP_T;
  cublasHandle_t blas = Gpu::of(device).blas();
  call_for(c.dtype, "syrkx", TEGULA_CUDA_FUNCTION(cublas, cublasDsyrkx_64),
           TEGULA_CUDA_FUNCTION(cublas, cublasSsyrkx_64), [&](auto syrkx, auto zero) {
             using T = decltype(zero);
             const auto factor = static_cast<T>(alpha);
             const T one = 1;
             return syrkx(blas, half, operation, side, depth, &factor,
                          reinterpret_cast<T*>(left.data), left.row_stride,
                          reinterpret_cast<T*>(right.data), right.row_stride, &one,
                          reinterpret_cast<T*>(sum.data), sum.row_stride);
           });
}

void substitute_by_trsm(Device& device, const gpu::Triangle& triangle, const View& b) {
  const auto t = stored(triangle.matrix);
  const auto x = stored(b);
  const View seen = x.transposed ? b : b.transposed();
  cublasHandle_t blas = Gpu::of(device).blas();
  call_for(b.dtype, "trsm", TEGULA_CUDA_FUNCTION(cublas, cublasDtrsm_64),
           TEGULA_CUDA_FUNCTION(cublas, cublasStrsm_64), [&](auto trsm, auto zero) {
             using T = decltype(zero);
             const T one = 1;
             return trsm(
                 blas, x.transposed ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
                 triangle.upper == t.transposed ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
                 t.transposed == x.transposed ? CUBLAS_OP_N : CUBLAS_OP_T,
                 triangle.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, seen.rows(),
                 seen.columns(), &one, reinterpret_cast<T*>(t.data), t.row_stride,
                 reinterpret_cast<T*>(x.data), x.row_stride);
           });
}

const gpu::TriangleLibrary library(DeviceKind::cuda, add_by_syrkx, substitute_by_trsm);

}  // namespace
}  // namespace tegula::cuda
