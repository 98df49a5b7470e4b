#include "kernels/cpu/orthogonal/tall_triangle.hpp"

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/orthogonal/tall_triangle.cpp"
#include <hwy/foreach_target.h>

#include <array>
#include <cmath>
#include <limits>

#include "base/axes.hpp"
#include "kernels/cpu/panels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

using blas::View;

/// R so far, and a chunk of rows below it that reflections turn into zeros. Column j's reflection
/// is I − weight·u·uᵀ, where u is `head` in row j of R and the chunk's column below.
template <class T>
class Absorber {
 public:
  explicit Absorber(Index columns)
      : panels_(ceil_div(columns, width)),
        chunk_(panels_ * chunk_rows),
        r_(panels_ * panels_ * width) {
    r_.clear();
  }

  bool absorb(View<T> piece) {
    for (Index first = 0; first < piece.rows; first += chunk_rows) {
      rows_ = std::min(chunk_rows, piece.rows - first);
      pack(piece.row_range(first, first + rows_));
      for (Index panel = 0; panel < panels_; ++panel) {
        if (!factor(panel)) return false;
        for (Index later = panel + 1; later < panels_; ++later) reflect(panel, later);
      }
    }
    return true;
  }

  T at(Index row, Index column) const { return r_row(row, column / width)[column % width]; }

 private:
  static constexpr Index width = panel_width<T>;
  /// Two panels stay in the first-level cache.
  static constexpr Index chunk_rows = std::min<Index>(192, 12288 / (width * Index{sizeof(T)}));
  static constexpr hn::ScalableTag<T> tag{};
  using Row = std::array<T, width>;

  T* chunk(Index panel) const { return chunk_.row(panel * chunk_rows); }
  T* r_row(Index row, Index panel) const { return r_.row(panel * panels_ * width + row); }

  void pack(View<T> from) {
    const Index whole = from.column_stride == 1 ? from.columns / width : 0;
    for (Index i = 0; i < rows_; ++i) {
      for (Index panel = 0; panel < whole; ++panel) {
        std::copy_n(&from(i, panel * width), width, chunk(panel) + i * width);
      }
      for (Index j = whole * width; j < panels_ * width; ++j) {
        chunk(j / width)[i * width + j % width] = j < from.columns ? from(i, j) : T{};
      }
    }
  }

  /// The products of one column of a panel with all its columns.
  HWY_INLINE void multiply_column(const T* v, Index column, T* products) const {
    constexpr Index chains = 4;
    hn::Vec<decltype(tag)> sums[2 * chains];
    for (auto& sum : sums) sum = hn::Zero(tag);
    const auto add = [&](const T* row, Index chain) HWY_ATTR {
      const auto factor = hn::Set(tag, row[column]);
      sums[2 * chain] = hn::MulAdd(factor, hn::Load(tag, row), sums[2 * chain]);
      sums[2 * chain + 1] = hn::MulAdd(factor, hn::Load(tag, row + lanes<T>), sums[2 * chain + 1]);
    };
    Index i = 0;
    for (; i + chains <= rows_; i += chains) {
      HWY_UNROLL(4)
      for (Index chain = 0; chain < chains; ++chain) add(v + (i + chain) * width, chain);
    }
    for (; i < rows_; ++i) add(v + i * width, 0);
    hn::StoreU(sums[0] + sums[2] + (sums[4] + sums[6]), tag, products);
    hn::StoreU(sums[1] + sums[3] + (sums[5] + sums[7]), tag, products + lanes<T>);
  }

  bool is_zero(const T* v, Index column) const {
    for (Index i = 0; i < rows_; ++i) {
      if (v[i * width + column] != 0) return false;
    }
    return true;
  }

  HWY_NOINLINE bool factor(Index panel) {
    using Limits = std::numeric_limits<T>;
    constexpr T least = Limits::min() / (Limits::epsilon() * Limits::epsilon());
    constexpr T most = Limits::max() * Limits::epsilon();
    T* const v = chunk(panel);
    for (Index j = 0; j < width; ++j) {
      Row& products = products_[j];
      multiply_column(v, j, products.data());
      heads_[j] = weights_[j] = 0;
      if (products[j] == 0 && is_zero(v, j)) continue;
      T* const r = r_row(panel * width + j, panel);
      const T square = r[j] * r[j] + products[j];
      if (!(square >= least && square <= most)) return false;
      const T diagonal = -std::copysign(std::sqrt(square), r[j]);
      heads_[j] = r[j] - diagonal;
      weights_[j] = -1 / (diagonal * heads_[j]);
      r[j] = diagonal;
      Row shares{};
      for (Index k = j + 1; k < width; ++k) {
        shares[k] = weights_[j] * (heads_[j] * r[k] + products[k]);
        r[k] -= shares[k] * heads_[j];
      }
      const auto left = hn::LoadU(tag, shares.data());
      const auto right = hn::LoadU(tag, shares.data() + lanes<T>);
      for (T *row = v, *end = v + rows_ * width; j + 1 < width && row != end; row += width) {
        const auto factor = hn::Set(tag, row[j]);
        hn::Store(hn::NegMulAdd(factor, left, hn::Load(tag, row)), tag, row);
        hn::Store(hn::NegMulAdd(factor, right, hn::Load(tag, row + lanes<T>)), tag, row + lanes<T>);
      }
    }
    return true;
  }

  /// Applies all reflections of `panel` to a later one, by two products.
  HWY_NOINLINE void reflect(Index panel, Index later) {
    const View<T> v{chunk(panel), rows_, width, width, 1};
    HWY_ALIGN std::array<T, width * width> steps;
    multiply_rows<4>(v.transposed(), chunk(later), steps.data(), false);
    for (Index half = 0; half < width; half += lanes<T>) {
      for (Index j = 0; j < width; ++j) {
        T* const r = r_row(panel * width + j, later) + half;
        const auto head = hn::Set(tag, heads_[j]);
        auto sum = hn::MulAdd(head, hn::Load(tag, r), hn::Load(tag, &steps[j * width + half]));
        for (Index k = 0; k < j; ++k) {
          sum = hn::MulAdd(hn::Set(tag, products_[j][k]), hn::Load(tag, &steps[k * width + half]),
                           sum);
        }
        const auto step = sum * hn::Set(tag, -weights_[j]);
        hn::Store(step, tag, &steps[j * width + half]);
        hn::Store(hn::MulAdd(head, step, hn::Load(tag, r)), tag, r);
      }
    }
    multiply_rows<6>(v, steps.data(), chunk(later), true);
  }

  Index panels_;
  Index rows_ = 0;
  Panel<T> chunk_;
  Panel<T> r_;
  /// Of the panel that was factored last.
  Row heads_{};
  Row weights_{};
  std::array<Row, width> products_{};
};

template <class T>
bool triangle_of(std::span<const View<T>> pieces, View<T> r) {
  Absorber<T> absorber(r.columns);
  for (const View<T>& piece : pieces) {
    if (!absorber.absorb(piece)) return false;
  }
  for (Index i = 0; i < r.rows; ++i) {
    for (Index j = 0; j < r.columns; ++j) {
      r(i, j) = absorber.at(i, j);
      if (!std::isfinite(r(i, j))) return false;
    }
  }
  return true;
}

bool triangle_of_floats(std::span<const View<float>> pieces, View<float> r) {
  return triangle_of(pieces, r);
}

bool triangle_of_doubles(std::span<const View<double>> pieces, View<double> r) {
  return triangle_of(pieces, r);
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {

HWY_EXPORT(triangle_of_floats);
HWY_EXPORT(triangle_of_doubles);

bool tall_triangle(std::span<const blas::View<float>> pieces, blas::View<float> r) {
  return HWY_DYNAMIC_DISPATCH(triangle_of_floats)(pieces, r);
}

bool tall_triangle(std::span<const blas::View<double>> pieces, blas::View<double> r) {
  return HWY_DYNAMIC_DISPATCH(triangle_of_doubles)(pieces, r);
}

}  // namespace tegula
#endif
