#include "kernels/cuda/matrices.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/cuda/tile_kernel.hpp"

namespace tegula::cuda {
namespace {

constexpr Index square_side = 32;

// A group takes a square through shared memory, so that both sides go in the order of storage.
// `how` and `part` are a `Merge` and a `Part`. With no `from`, its elements are `value`.
const OwnKernel merge_kernel{"merge_matrix", R"(
FUNCTION bool is_in(i64 part, i64 i, i64 j) {
  return part == 0 || (part == 1 ? j >= i : part == 2 ? j > i : j < i);
}
KERNEL merge_matrix(T* to, const T* from, i64 rows, i64 columns, i64 to_row, i64 to_column,
                    i64 from_row, i64 from_column, i64 how, i64 part, i64 value) {
  SHARED T square[32][33];
  const i64 across = (columns + 31) / 32, top = GROUP_X / across * 32, left = GROUP_X % across * 32;
  const int fast = LOCAL_ID % 32;
  for (int slow = LOCAL_ID / 32; from && slow < 32; slow += 8) {
    const int r = from_row == 1 ? fast : slow, c = from_row == 1 ? slow : fast;
    const i64 i = top + r, j = left + c;
    if (i < rows && j < columns && is_in(part, i, j)) {
      square[r][c] = from[i * from_row + j * from_column];
    }
  }
  BARRIER();
  for (int slow = LOCAL_ID / 32; slow < 32; slow += 8) {
    const int r = to_row == 1 ? fast : slow, c = to_row == 1 ? slow : fast;
    const i64 i = top + r, j = left + c;
    if (i >= rows || j >= columns || !is_in(part, i, j)) continue;
    const T x = from ? square[r][c] : (T)double_from_bits(value);
    T& y = to[i * to_row + j * to_column];
    y = how == 0 ? x : how == 1 ? y + x : y * x;
  }
})"};

void launch_merge(Device& device, const View& to, const View& from, Merge how, Part part,
                  double value) {
  merge_kernel.launch(device, to.dtype,
                      ceil_div(to.rows(), square_side) * ceil_div(to.columns(), square_side),
                      {to.data(), from.data()},
                      {to.rows(), to.columns(), to.frame.row_stride, to.frame.column_stride,
                       from.frame.row_stride, from.frame.column_stride, static_cast<Word>(how),
                       static_cast<Word>(part), std::bit_cast<Word>(value)});
}

/// As it is stored: a row-major matrix, or the transpose of one.
DeviceProduct::Matrix stored(const View& view) {
  const Frame& frame = view.frame;
  const bool is_row_major = frame.column_stride == 1 && frame.row_stride >= frame.columns;
  const Frame rows = is_row_major ? frame : frame.transposed();
  return {view.data(), std::max(rows.row_stride, rows.columns), 0, !is_row_major};
}

/// Calls whichever of the two functions is for `dtype`, through `call(function, zero)`.
void call_for(DType dtype, const char* name, auto for_double, auto for_float, const auto& call) {
  check(Library::cublas, name,
        dtype == DType::float64 ? call(for_double, double{}) : call(for_float, float{}));
}

}  // namespace

View View::in(const KernelCall& call, DType type, const Frame& frame) {
  const auto tiles = frame.slot < 0 ? call.outputs : call.inputs;
  return {tiles[static_cast<std::size_t>(std::max(frame.slot, ~frame.slot))].data, type, frame};
}

View View::diagonal() const {
  const Index step = frame.row_stride + frame.column_stride;
  return {tile, dtype, {0, frame.offset, std::min(rows(), columns()), 1, step, 1}};
}

void merge(Device& device, const View& to, const View& from, Merge how, Part part) {
  launch_merge(device, to, from, how, part, 0);
}

void fill(Device& device, const View& to, double value, Part part) {
  launch_merge(device, to, {}, Merge::replace, part, value);
}

void copy_triangle(Device& device, const View& to, const View& both, bool upper) {
  if (to.data() != both.data()) copy(device, to, both);
  fill(device, to, 0, upper ? Part::strictly_lower : Part::strictly_upper);
  if (!upper) fill(device, to.diagonal(), 1);
}

void multiply(Device& device, double alpha, const View& a, const View& b, double beta,
              const View& c) {
  const bool turns = stored(c).transposed;
  const View result = turns ? c.transposed() : c;
  DeviceProduct::Matrix target = stored(result);
  target.transposed = false;
  device.multiply({.dtype = c.dtype,
                   .m = result.rows(),
                   .n = result.columns(),
                   .k = a.columns(),
                   .alpha = alpha,
                   .beta = beta,
                   .a = stored(turns ? b.transposed() : a),
                   .b = stored(turns ? a.transposed() : b),
                   .c = target});
}

// cuBLAS is column-major, so it sees the transpose of what is row-major.

void add_lower_product(Device& device, double alpha, const View& a, const View& b, const View& c) {
  const Index side = c.rows();
  const Index depth = a.columns();
  if (side == 0 || depth == 0) return;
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

void substitute(Device& device, const Triangle& triangle, const View& b) {
  if (b.frame.elements() == 0) return;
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

}  // namespace tegula::cuda
