#include "kernels/cpu/orthogonal/doubles.hpp"

#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "kernels/cpu/orthogonal/frames.hpp"

namespace tegula {
namespace {

template <class From, class To>
void convert(blas::View<From> from, blas::View<To> to) {
  for (Index row = 0; row < from.rows; ++row) {
    for (Index column = 0; column < from.columns; ++column) {
      to(row, column) = static_cast<To>(from(row, column));
    }
  }
}

Frame diagonal_of(const Band& band, Index below) {
  const Frame whole = band.frame();
  return {0, whole.offset + below, band.order, 1, whole.column_stride + 1, 1};
}

}  // namespace

Doubles::Doubles(Index rows, Index columns)
    : rows_(rows), columns_(columns), elements_(static_cast<std::size_t>(rows * columns)) {}

Doubles::Doubles(DType dtype, TileBytes tile, const Frame& frame)
    : Doubles(frame.rows, frame.columns) {
  blas::with_real_type(dtype,
                       [&](auto zero) { convert(view_in<decltype(zero)>(tile, frame), view()); });
}

bool Doubles::is_finite() const {
  return std::all_of(elements_.begin(), elements_.end(), [](double x) { return std::isfinite(x); });
}

Diagonals::Diagonals(const Band& band, TileBytes tile)
    : main(band.dtype, tile, diagonal_of(band, 0)), below(band.dtype, tile, diagonal_of(band, 1)) {}

void write_tile(blas::View<double> matrix, DType dtype, TileBytes tile) {
  blas::with_real_type(dtype, [&](auto zero) {
    convert(matrix, blas::view_of<decltype(zero)>(tile, matrix.rows, matrix.columns));
  });
}

void fill_outputs_with_nan(DType dtype, const KernelCall& call) {
  blas::with_real_type(dtype, [&](auto zero) {
    using T = decltype(zero);
    for (const TileBytes& output : call.outputs) {
      blas::fill(blas::view_of<T>(output, 1, output.size / Index{sizeof(T)}),
                 std::numeric_limits<T>::quiet_NaN());
    }
  });
}

void check_lapack(int info, std::string_view routine) {
  if (info > 0) fail("the iteration did not converge (LAPACK's {} gave {})", routine, info);
  if (info < 0) fail("LAPACK's {} failed with code {}", routine, info);
}

}  // namespace tegula
