#include "kernels/lu.hpp"

#include <cmath>
#include <numbers>

#include "kernels/cpu/lu_panel.hpp"
#include "kernels/cpu/row_exchanges.hpp"
#include "kernels/cpu/triangular.hpp"

namespace tegula {
namespace {

using namespace blas;

/// The rows that enter one match.
template <class T>
struct Entrants {
  Entrants(const ChoosePivots& match, const KernelCall& call) {
    for (std::size_t i = 0; i < match.heights.size(); ++i) {
      const Index height = match.heights[i];
      TileBytes tile = call.inputs[i];
      for (Index row = 0; row < height; ++row) {
        numbers.push_back(match.first_row < 0 ? call.input<Index>(i)[row]
                                              : match.first_row + std::ssize(numbers));
      }
      if (match.first_row < 0) tile.data += height * Index{sizeof(Index)};
      blocks.push_back(view_of<T>(tile, height, match.width));
    }
  }

  View<T> row(Index position) const {
    auto block = blocks.begin();
    for (; position >= block->rows; ++block) position -= block->rows;
    return block->row_range(position, position + 1);
  }

  std::vector<View<T>> blocks;
  /// Each row's number in the panel.
  std::vector<Index> numbers;
};

/// Whether there were any.
template <class T>
bool replace_zero_pivots(View<T> factors) {
  bool found = false;
  for (Index i = 0; i < std::min(factors.rows, factors.columns); ++i) {
    if (factors(i, i) != 0) continue;
    factors(i, i) = 1;
    found = true;
  }
  return found;
}

template <class T>
void choose_pivots(const ChoosePivots& match, const KernelCall& call) {
  const Entrants<T> entrants(match, call);
  LuPanel<T> panel(std::ssize(entrants.numbers), match.width);
  const View<T> matrix = panel.matrix();
  Index first = 0;
  for (const View<T>& block : entrants.blocks) {
    copy(block, matrix.row_range(first, first + block.rows));
    first += block.rows;
  }
  panel.factor();
  const Index count = std::min(matrix.rows, matrix.columns);
  std::vector<Index> winners(count);
  for (Index i = 0; i < count; ++i) winners[i] = entrants.numbers[panel.order()[i]];

  if (match.round == ChoosePivots::Round::heat) {
    auto* rows = reinterpret_cast<T*>(std::copy_n(winners.data(), count, call.output<Index>()));
    for (Index i = 0; i < count; ++i) {
      std::copy_n(entrants.row(panel.order()[i]).data, match.width, rows + i * match.width);
    }
    return;
  }
  if (!match.allows_singular) require_pivots(matrix, match.first_pivot);
  write_pivots(call.outputs.back(), winners, replace_zero_pivots(matrix));
  first = 0;
  for (const TileBytes tile : call.outputs.first(call.outputs.size() - 1)) {
    const Index height = tile.size / match.width / Index{sizeof(T)};
    copy(matrix.row_range(first, first + height), view_of<T>(tile, height, match.width));
    first += height;
  }
}

template <class T>
void split_factors(View<T> both, bool upper, TileBytes output) {
  const Index pivots = std::min(both.rows, both.columns);
  const View<T> factor =
      upper ? view_of<T>(output, pivots, both.columns) : view_of<T>(output, both.rows, pivots);
  for (Index i = 0; i < factor.rows; ++i) {
    for (Index j = 0; j < factor.columns; ++j) {
      factor(i, j) = (j >= i) == upper ? both(i, j) : static_cast<T>(i == j);
    }
  }
}

template <class T>
PivotProduct times_pivots(PivotProduct product, View<T> factors, Index sign) {
  product.fraction *= static_cast<double>(sign);
  for (Index i = 0; i < factors.rows; ++i) {
    int own = 0;
    int carried = 0;
    product.fraction =
        std::frexp(product.fraction * std::frexp(double{factors(i, i)}, &own), &carried);
    product.exponent += own + carried;
  }
  return product;
}

template <class T>
void write_determinant(PivotProduct product, const KernelCall& call) {
  constexpr Index out_of_range = 1 << 12;
  // Adding zero drops the sign of a zero.
  const double fraction = product.fraction + 0.0;
  const double size = std::abs(fraction);
  const auto exponent = static_cast<int>(std::clamp(product.exponent, -out_of_range, out_of_range));
  const double value = std::ldexp(fraction, exponent);
  *call.output<T>(0) = static_cast<T>(value);
  *call.output<T>(1) = static_cast<T>(size > 0 ? std::copysign(1.0, fraction) : fraction);
  *call.output<T>(2) =
      static_cast<T>(std::isnormal(value) ? std::log(std::abs(value))
                                          : std::log(size) + static_cast<double>(product.exponent) *
                                                                 std::numbers::ln2);
}

template <class T>
void whole_lu(const WholeLu& job, const KernelCall& call) {
  LuPanel<T> panel(job.rows, job.columns);
  const View<T> matrix = panel.matrix();
  copy(view_of<T>(call.inputs[0], job.rows, job.columns), matrix);
  panel.factor();
  if (job.result == WholeLu::Result::determinant) {
    return write_determinant<T>(times_pivots({}, matrix, panel.sign()), call);
  }
  require_pivots(matrix, 0);
  if (job.result == WholeLu::Result::factors) {
    std::copy(panel.order().begin(), panel.order().end(), call.output<Index>(0));
    split_factors(matrix, false, call.outputs[1]);
    split_factors(matrix, true, call.outputs[2]);
  } else if (job.rows > 0) {
    const Index width = call.inputs[1].size / job.rows / Index{sizeof(T)};
    const View<T> x = view_of<T>(call.outputs[0], job.rows, width);
    for (Index i = 0; i < job.rows; ++i) {
      std::copy_n(call.input<T>(1) + panel.order()[i] * width, width, x.data + i * width);
    }
    substitute(Triangle::lower, Diagonal::unit, matrix, x);
    substitute(Triangle::upper, Diagonal::stored, matrix, x);
  }
}

void run_choose(const ChoosePivots& match, const KernelCall& call) {
  with_real_type(match.dtype, [&](auto zero) { choose_pivots<decltype(zero)>(match, call); });
}

void run_split(const SplitFactors& split, const KernelCall& call) {
  with_real_type(split.dtype, [&](auto zero) {
    split_factors(view_of<decltype(zero)>(call.inputs[0], split.rows, split.columns), split.upper,
                  call.outputs[0]);
  });
}

void run_multiply(const MultiplyPivots& top, const KernelCall& call) {
  with_real_type(top.dtype, [&](auto zero) {
    using T = decltype(zero);
    const PivotProduct product = times_pivots(
        call.inputs.size() > 2 ? *call.input<PivotProduct>(2) : PivotProduct{},
        view_of<T>(call.inputs[0], top.side, top.side), sign_of_pivots(call.inputs[1]));
    if (call.outputs.size() == 1) {
      *call.output<PivotProduct>() = product;
    } else {
      write_determinant<T>(product, call);
    }
  });
}

void run_whole(const WholeLu& job, const KernelCall& call) {
  with_real_type(job.dtype, [&](auto zero) { whole_lu<decltype(zero)>(job, call); });
}

const KernelEntry<ChoosePivots, run_choose> choose_entry;
const KernelEntry<SplitFactors, run_split> split_entry;
const KernelEntry<MultiplyPivots, run_multiply> multiply_entry;
const KernelEntry<WholeLu, run_whole> whole_entry;

}  // namespace
}  // namespace tegula
