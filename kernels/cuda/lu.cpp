#include "kernels/lu.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/cuda/factoring.hpp"
#include "kernels/gpu/exchanges.hpp"

namespace tegula::cuda {
namespace {

using gpu::RowExchange;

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

const WorkEntry<ChoosePivots, Match> match_entry({.explain = explain_pivot});
const WorkEntry<WholeLu, Whole> whole_entry({.explain = explain_pivot});

}  // namespace
}  // namespace tegula::cuda
