#include "kernels/packed_product.hpp"

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/packed_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/axes.hpp"
#include "kernels/copies.hpp"
#include "kernels/cpu/epilogue.hpp"
#include "kernels/cpu/even_part.hpp"

// The left factor is read where it lies. A band of it stays in the second-level cache while the
// panels stream past, each of which is fetched while the one before it is in use.

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr auto lanes = static_cast<Index>(hn::MaxLanes(hn::ScalableTag<float>()));
/// A *block* of the result has up to six rows of two vectors, and stays in registers.
constexpr Index block_rows = 6;
constexpr Index block_columns = 2 * lanes;
constexpr Index most_band_terms = 384;
constexpr Index most_band_rows = 144;

/// The blocks of one band that lie above each other.
struct Strip {
  const float* a;
  Index a_stride;
  /// Where each of the two vectors of the first term lies. A term follows every `packed_columns`.
  std::array<const float*, 2> b;
  float* c;
  Index c_stride;
  Index rows;
  Index terms;
  bool adds;
  /// What the next strip will read, and how many elements to ask for with each term.
  const float* ahead;
  Index pace;
};

/// Takes the strip's first rows off it.
template <Index Rows>
HWY_INLINE void multiply_block(Strip& strip) {
  const hn::ScalableTag<float> tag;
  const Index a_stride = strip.a_stride;
  const Index c_stride = strip.c_stride;
  float* const c = strip.c;
  // NOLINTNEXTLINE(*-avoid-c-arrays): a template would drop the vectors' attributes.
  hn::Vec<decltype(tag)> sums[Rows][2];
  HWY_UNROLL(6)
  for (Index i = 0; i < Rows; ++i) {
    sums[i][0] = strip.adds ? hn::LoadU(tag, c + i * c_stride) : hn::Zero(tag);
    sums[i][1] = strip.adds ? hn::LoadU(tag, c + i * c_stride + lanes) : hn::Zero(tag);
    __builtin_prefetch(c + (i + Rows) * c_stride, 1);
  }
  const float* a = strip.a;
  const float* b = strip.b[0];
  const Index second = block_columns > packed_columns ? strip.b[1] - b : lanes;
  const float* ahead = strip.ahead;
  const Index pace = strip.pace;
  HWY_UNROLL(4)
  for (const float* end = a + strip.terms; a != end; ++a, b += packed_columns, ahead += pace) {
    __builtin_prefetch(ahead, 0, 2);
    const auto left = hn::LoadU(tag, b);
    const auto right = hn::LoadU(tag, b + second);
    HWY_UNROLL(6)
    for (Index i = 0; i < Rows; ++i) {
      const auto factor = hn::Set(tag, a[i * a_stride]);
      sums[i][0] = hn::MulAdd(factor, left, sums[i][0]);
      sums[i][1] = hn::MulAdd(factor, right, sums[i][1]);
    }
  }
  HWY_UNROLL(6)
  for (Index i = 0; i < Rows; ++i) {
    hn::StoreU(sums[i][0], tag, c + i * c_stride);
    hn::StoreU(sums[i][1], tag, c + i * c_stride + lanes);
  }
  strip.a += Rows * a_stride;
  strip.c += Rows * c_stride;
  strip.rows -= Rows;
  strip.ahead = ahead;
}

HWY_NOINLINE HWY_FLATTEN void multiply_strip(Strip strip) {
  // Fewer than four rows leave the multipliers waiting, so eight go as two fours.
  while (strip.rows >= block_rows && strip.rows != 8) multiply_block<block_rows>(strip);
  while (strip.rows >= 4) multiply_block<4>(strip);
  if (strip.rows >= 2) multiply_block<2>(strip);
  if (strip.rows == 1) multiply_block<1>(strip);
}

class Multiplier {
 public:
  Multiplier(const TimesPacked& how, const KernelCall& call)
      : how_(how),
        a_(call.input<float>(0) + how.terms.first),
        b_(call.input<float>(1)),
        c_(call.output<float>() + how.columns.first) {}

  void run() const {
    const Index terms = even_part(how_.terms.count, most_band_terms);
    const Index rows = round_up(even_part(how_.rows, most_band_rows), block_rows);
    for (Index row = 0; row < how_.rows; row += rows) {
      for (Index term = 0; term < how_.terms.count; term += terms) {
        multiply_band(row, std::min(rows, how_.rows - row), term,
                      std::min(terms, how_.terms.count - term));
      }
    }
  }

 private:
  const float* element(Index term, Index column) const {
    const Index first = column / packed_columns * packed_columns;
    const Index width = std::min(packed_columns, how_.columns.count - first);
    return b_ + first * how_.terms.count + term * width + (column - first);
  }

  void multiply_band(Index row, Index rows, Index term, Index terms) const {
    constexpr Index step = std::max(block_columns, packed_columns);
    const Index whole = how_.columns.count / packed_columns * packed_columns;
    Strip strip{.a = a_ + row * how_.terms.of + term,
                .a_stride = how_.terms.of,
                .b = {},
                .c = nullptr,
                .c_stride = how_.columns.of,
                .rows = rows,
                .terms = terms,
                .adds = how_.terms.first + term > 0,
                .ahead = nullptr,
                .pace = ceil_div(step, ceil_div(rows, block_rows))};
    for (Index column = 0; column < how_.columns.count; column += block_columns) {
      strip.c = c_ + row * how_.columns.of + column;
      if (column + block_columns > whole) {
        multiply_edge(strip, term, column);
        continue;
      }
      strip.b = {element(term, column), element(term, column + lanes)};
      strip.ahead = column + step < whole ? element(term, column + step) : element(term + terms, 0);
      multiply_strip(strip);
    }
  }

  /// For columns that do not fill a block, or lie in a narrow panel: works on padded copies.
  void multiply_edge(Strip strip, Index term, Index column) const {
    constexpr Index panel = most_band_terms * packed_columns;
    constexpr Index panels = block_columns > packed_columns ? 2 : 1;
    const Index count = std::min(block_columns, how_.columns.count - column);
    std::array<float, panels * panel> b;
    for (Index first = 0; first < block_columns; first += packed_columns) {
      float* to = b.data() + first * most_band_terms;
      std::fill_n(to, strip.terms * packed_columns, 0.0F);
      for (Index i = 0; i < strip.terms && first < count; ++i) {
        std::copy_n(element(term + i, column + first), std::min(packed_columns, count - first),
                    to + i * packed_columns);
      }
    }
    std::array<float, most_band_rows * block_columns> c{};
    float* const result = std::exchange(strip.c, c.data());
    const Index stride = std::exchange(strip.c_stride, block_columns);
    for (Index i = 0; strip.adds && i < strip.rows; ++i) {
      std::copy_n(result + i * stride, count, c.data() + i * block_columns);
    }
    strip.b = {b.data(), b.data() + (panels - 1) * panel};
    strip.ahead = b.data();
    strip.pace = 0;
    multiply_strip(strip);
    for (Index i = 0; i < strip.rows; ++i) {
      std::copy_n(c.data() + i * block_columns, count, result + i * stride);
    }
  }

  const TimesPacked& how_;
  const float* a_;
  const float* b_;
  float* c_;
};

void times_packed(const TimesPacked& how, const KernelCall& call) { Multiplier(how, call).run(); }

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
namespace {

HWY_EXPORT(times_packed);

void run_times_packed(const TimesPacked& how, const KernelCall& call) {
  if (how.continues()) resume_output(call, 2);
  HWY_DYNAMIC_DISPATCH(times_packed)(how, call);
  run_epilogue(how.epilogue, call, how.continues() ? 3 : 2);
}

void run_pack(const PackFactor& how, const KernelCall& call) {
  const Index term_stride = how.transposed ? 1 : how.columns;
  const Index column_stride = how.transposed ? how.terms : 1;
  auto* to = call.output<float>();
  for (Index first = 0; first < how.columns; first += packed_columns) {
    const Index width = std::min(packed_columns, how.columns - first);
    for (Index term = 0; term < how.terms; ++term) {
      const float* from = call.input<float>(0) + term * term_stride + first * column_stride;
      for (Index column = 0; column < width; ++column) *to++ = from[column * column_stride];
    }
  }
}

const KernelEntry<TimesPacked, run_times_packed> times_packed_entry;
const KernelEntry<PackFactor, run_pack> pack_entry;

}  // namespace
}  // namespace tegula
#endif
