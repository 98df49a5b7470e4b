#include "kernels/lu.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/cuda/exchanges.hpp"
#include "kernels/cuda/factoring.hpp"

namespace tegula::cuda {
namespace {

constexpr Index index_bytes = sizeof(Index);

// `order` gets the row that ends up at each place, and then the sign of the exchanges. The first
// `count` of them are the winners, which get their `numbers`, or else count from `first_row`.
const OwnKernel order_kernel{"order_rows", R"(
KERNEL order_rows(i64* order, i64* winners, const i64* swaps, const i64* numbers, i64 rows,
                  i64 count, i64 first_row) {
  for (i64 i = LOCAL_ID; i < rows; i += GROUP_SIZE) order[i] = i;
  BARRIER();
  if (LOCAL_ID == 0) {
    i64 sign = 1;
    for (i64 i = 0; i < count; ++i) {
      const i64 other = swaps[i] - 1, own = order[i];
      // A column of NaNs has no largest element.
      if (other <= i || other >= rows) continue;
      order[i] = order[other];
      order[other] = own;
      sign = -sign;
    }
    order[rows] = sign;
  }
  BARRIER();
  for (i64 i = LOCAL_ID; i < count; i += GROUP_SIZE) {
    winners[i] = first_row < 0 ? numbers[order[i]] : first_row + order[i];
  }
})"};

// Also replaces zeros on the diagonal by ones, and then gives the sign 0.
const OwnKernel pivots_kernel{"write_pivots", R"(
KERNEL write_pivots(i64* pivots, T* diagonal, const i64* winners, i64 count, i64 stride, i64 top) {
  i64* sources = pivots + 1;
  i64* targets = sources + top;
  for (i64 i = LOCAL_ID; i < top; i += GROUP_SIZE) sources[i] = targets[i] = i;
  bool has_zero = false;
  for (i64 i = LOCAL_ID; i < count; i += GROUP_SIZE) {
    if (diagonal[i * stride] != 0) continue;
    diagonal[i * stride] = 1;
    has_zero = true;
  }
  i64 sign = __syncthreads_or(has_zero) ? 0 : 1;
  if (LOCAL_ID != 0) return;
  for (i64 row = 0; row < count; ++row) {
    const i64 winner = winners[row], displaced = sources[row];
    const i64 place = winner < top ? targets[winner] : winner;
    if (place == row) continue;
    sources[row] = winner;
    targets[displaced] = place;
    if (place < top) sources[place] = displaced;
    if (winner < top) targets[winner] = row;
    sign = -sign;
  }
  *pivots = sign;
})"};

// Gives a `PivotProduct` in `result`, or the determinant if there is room for its sign too.
const OwnKernel product_kernel{"multiply_pivots", R"(
struct Product { double fraction; i64 exponent; };
KERNEL multiply_pivots(void* result, T* result_sign, T* logarithm, const Product* before,
                       const i64* sign, const T* diagonal, i64 count, i64 stride) {
  if (LOCAL_ID != 0) return;
  Product product = before ? *before : Product{1, 0};
  product.fraction *= *sign;
  for (i64 i = 0; i < count; ++i) {
    int own = 0, carried = 0;
    product.fraction = frexp(product.fraction * frexp((double)diagonal[i * stride], &own), &carried);
    product.exponent += own + carried;
  }
  if (!result_sign) {
    *(Product*)result = product;
    return;
  }
  const double fraction = product.fraction == 0 ? 0.0 : product.fraction, size = fabs(fraction);
  const double value = ldexp(fraction, (int)max(-4096ll, min(product.exponent, 4096ll)));
  const bool is_normal = isfinite(value) && fabs(value) >= 0x1p-1022;
  *(T*)result = value;
  *result_sign = size > 0 ? copysign(1.0, fraction) : fraction;
  *logarithm = is_normal ? log(fabs(value)) : log(size) + product.exponent * 0.6931471805599453;
})"};

void multiply_pivots(const DeviceCall& call, const View& factors, std::byte* sign,
                     std::byte* before) {
  const bool is_last = call.outputs.size() > 1;
  const View pivots = factors.diagonal();
  product_kernel.launch(call.device, factors.dtype, 1,
                        {call.outputs[0].data, is_last ? call.outputs[1].data : nullptr,
                         is_last ? call.outputs[2].data : nullptr, before, sign, pivots.data()},
                        {pivots.rows(), pivots.frame.row_stride});
}

void split_factors(Device& device, const View& both, bool upper, TileBytes output) {
  const Index pivots = std::min(both.rows(), both.columns());
  copy_triangle(device,
                View::row_major(output.data, both.dtype, upper ? pivots : both.rows(),
                                upper ? both.columns() : pivots),
                both, upper);
}

/// Partial pivoting on a matrix in the scratch.
class Panel {
 public:
  Panel(Device& device, DType dtype, Index rows, Index columns)
      : dtype_(dtype),
        rows_(rows),
        columns_(columns),
        matrix_(layout_.add(rows * columns * size_of(dtype))),
        order_(layout_.add((rows + 1) * index_bytes)),
        numbers_(layout_.add(rows * index_bytes)),
        winners_(layout_.add(count() * index_bytes)),
        factoring_(device, Factoring::Method::lu, dtype, rows, columns, layout_) {}

  Index scratch() const { return layout_.bytes(); }

 protected:
  Index count() const { return std::min(rows_, columns_); }
  View matrix(const DeviceCall& call) const {
    return View::column_major(call.scratch + matrix_, dtype_, rows_, columns_);
  }
  std::byte* order(const DeviceCall& call) const { return call.scratch + order_; }
  std::byte* sign(const DeviceCall& call) const { return order(call) + rows_ * index_bytes; }
  std::byte* numbers(const DeviceCall& call) const { return call.scratch + numbers_; }
  std::byte* winners(const DeviceCall& call) const { return call.scratch + winners_; }

  void factor(const DeviceCall& call, Index first_row) const {
    factoring_.enqueue(call, matrix(call).data());
    order_kernel.launch(call.device, DType::float32, 1,
                        {order(call), winners(call), factoring_.extras(call), numbers(call)},
                        {rows_, count(), first_row});
  }

 private:
  DType dtype_;
  Index rows_;
  Index columns_;
  ScratchLayout layout_;
  Index matrix_;
  Index order_;
  Index numbers_;
  Index winners_;
  Factoring factoring_;
};

class Match : public Panel {
 public:
  Match(Device& device, const ChoosePivots& match)
      : Panel(device, match.dtype, std::reduce(match.heights.begin(), match.heights.end()),
              match.width),
        match_(match),
        row_bytes_(match.width * size_of(match.dtype)) {}

  void enqueue(const DeviceCall& call) const {
    for_each_entrant(call, [&](TileBytes rows, Index first, Index height) {
      copy(call.device, matrix(call).row_part(first, height), view_of(rows));
      if (match_.first_row >= 0) return;
      call.device.copy(Queue::compute, numbers(call) + first * index_bytes,
                       rows.data - height * index_bytes, height * index_bytes);
    });
    factor(call, match_.first_row);
    if (match_.round == ChoosePivots::Round::heat) {
      write_candidates(call);
    } else {
      write_factors(call);
    }
  }

 private:
  View view_of(TileBytes rows) const {
    return View::row_major(rows.data, match_.dtype, rows.size / row_bytes_, match_.width);
  }

  /// Calls `body` with each input's elements, its first row in the match, and its height.
  void for_each_entrant(const DeviceCall& call, const auto& body) const {
    Index first = 0;
    auto input = call.inputs.begin();
    for (const Index height : match_.heights) {
      std::byte* rows = input++->data + (match_.first_row < 0 ? height * index_bytes : 0);
      body(TileBytes{rows, height * row_bytes_}, first, height);
      first += height;
    }
  }

  void write_candidates(const DeviceCall& call) const {
    std::byte* output = call.outputs[0].data;
    call.device.copy(Queue::compute, output, winners(call), count() * index_bytes);
    const TileBytes chosen{output + count() * index_bytes, count() * row_bytes_};
    for_each_entrant(call, [&](TileBytes rows, Index first, Index /*height*/) {
      RowExchange{chosen, rows, order(call), first, row_bytes_}.gather(call.device);
    });
  }

  void write_factors(const DeviceCall& call) const {
    const View factors = matrix(call);
    const View diagonal = factors.diagonal();
    if (!match_.allows_singular) require_nonzero_pivots(call, factors, match_.first_pivot);
    pivots_kernel.launch(call.device, match_.dtype, 1,
                         {call.outputs.back().data, diagonal.data(), winners(call)},
                         {count(), diagonal.frame.row_stride, match_.top_rows});
    Index first = 0;
    for (const TileBytes tile : call.outputs.first(call.outputs.size() - 1)) {
      const View part = view_of(tile);
      copy(call.device, part, factors.row_part(first, part.rows()));
      first += part.rows();
    }
  }

  ChoosePivots match_;
  Index row_bytes_;
};

class Whole : public Panel {
 public:
  Whole(Device& device, const WholeLu& job)
      : Panel(device, job.dtype, job.rows, job.columns), job_(job) {}

  void enqueue(const DeviceCall& call) const {
    const View factors = matrix(call);
    copy(call.device, factors,
         View::row_major(call.inputs[0].data, job_.dtype, job_.rows, job_.columns));
    factor(call, 0);
    if (job_.result == WholeLu::Result::determinant) {
      return multiply_pivots(call, factors, sign(call), nullptr);
    }
    require_nonzero_pivots(call, factors, 0);
    if (job_.result == WholeLu::Result::factors) {
      call.device.copy(Queue::compute, call.outputs[0].data, order(call), job_.rows * index_bytes);
      split_factors(call.device, factors, false, call.outputs[1]);
      split_factors(call.device, factors, true, call.outputs[2]);
    } else if (job_.rows > 0) {
      const Index row_bytes = call.inputs[1].size / job_.rows;
      RowExchange{call.outputs[0], call.inputs[1], order(call), 0, row_bytes}.gather(call.device);
      const View x = View::row_major(call.outputs[0].data, job_.dtype, job_.rows,
                                     row_bytes / size_of(job_.dtype));
      substitute(call.device, {.matrix = factors, .unit_diagonal = true}, x);
      substitute(call.device, {.matrix = factors, .upper = true}, x);
    }
  }

 private:
  WholeLu job_;
};

void split_tile(const SplitFactors& split, const DeviceCall& call) {
  split_factors(call.device,
                View::row_major(call.inputs[0].data, split.dtype, split.rows, split.columns),
                split.upper, call.outputs[0]);
}

void multiply_top(const MultiplyPivots& top, const DeviceCall& call) {
  multiply_pivots(call, View::row_major(call.inputs[0].data, top.dtype, top.side, top.side),
                  call.inputs[1].data, call.inputs.size() > 2 ? call.inputs[2].data : nullptr);
}

const WorkEntry<ChoosePivots, Match> match_entry({.explain = explain_pivot});
const WorkEntry<WholeLu, Whole> whole_entry({.explain = explain_pivot});
const FunctionEntry<SplitFactors, split_tile> split_entry;
const FunctionEntry<MultiplyPivots, multiply_top> multiply_entry;

}  // namespace
}  // namespace tegula::cuda
