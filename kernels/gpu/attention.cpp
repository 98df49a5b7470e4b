#include "kernels/attention.hpp"

#include <algorithm>

#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/product.hpp"
#include "kernels/gpu/rows.hpp"

// Attention as stacked products around a softmax, for a block of queries at a time.

namespace tegula::gpu {
namespace {

/// Turns scores into weights. For a gradient, it also turns the weights' gradient into that of the
/// scores.
constexpr std::string_view softmax = R"(
const i64 query = first_query + row % queries;
const i64 seen = is_causal ? query + 1 : width;
const i64 mask_origin = mask_offset(row / queries) + query * query_stride;
T peak = MINUS_INFINITY, total = 0, expected = 0;
EACH(j) {
  T score = j < seen ? weights[origin + j] : MINUS_INFINITY;
  if (has_mask && j < seen) weights[origin + j] = score += mask[mask_origin + j * key_stride];
  peak = fmax(peak, score);
}
peak = row_peak(peak);
if (peak == MINUS_INFINITY) peak = 0;
EACH(j) total += weights[origin + j] = j < seen ? exp(weights[origin + j] - peak) : 0;
total = row_sum(total);
const T share = total == 0 ? 0 : 1 / total;
EACH(j) {
  const T weight = weights[origin + j] *= share;
  if (IS_GRADIENT && j < seen) expected = fma(weight, slopes[origin + j], expected);
}
#if IS_GRADIENT
expected = row_sum(expected);
EACH(j) slopes[origin + j] = j < seen ? weights[origin + j] * (slopes[origin + j] - expected) : 0;
#endif)";

/// How many queries have their scores at once.
Index block_of(const Attention& how) {
  constexpr Index most_scores = Index{1} << 25;
  const Index per_query = std::max<Index>(1, count_of(how.stack) * how.keys);
  return std::max<Index>(1, std::min(how.queries, most_scores / per_query));
}

struct ScoreRoom {
  ScoreRoom(const Attention& how, std::byte* start) : scratch(start) {
    const Index bytes = count_of(how.stack) * block_of(how) * how.keys * size_of(how.dtype);
    weights = scratch.take(bytes);
    slopes = how.is_gradient ? scratch.take(bytes) : nullptr;
  }

  ScratchParts scratch;
  std::byte* weights;
  std::byte* slopes;
};

/// A matrix for each sample and head.
struct Stack {
  DeviceProduct::Matrix first_head;
  Index head_stride;
  Index rows;
  Index columns;

  Stack transposed() const {
    Stack other{first_head, head_stride, columns, rows};
    other.first_head.transposed = true;
    return other;
  }
};

class Attender {
 public:
  Attender(const Attention& how, const DeviceCall& call)
      : how_(how),
        call_(call),
        room_(how, call.scratch),
        heads_(how.scoring.interleaves_heads ? how.stack.back() : 1) {}

  void run() {
    const Stack keys = whole(call_.inputs[1], how_.width);
    const Stack values = whole(call_.inputs[2], how_.value_width);
    const double scale = how_.scoring.scale;
    for (; first_ < how_.queries; first_ += count_) {
      count_ = std::min(block_of(how_), how_.queries - first_);
      const Stack queries = block(call_.inputs[0], how_.width);
      const Stack weights = scores(room_.weights);
      multiply_stacks(scale, queries, keys.transposed(), 0, weights);
      if (!how_.is_gradient) {
        weigh();
        multiply_stacks(1, weights, values, 0, block(call_.outputs[0], how_.value_width));
        continue;
      }
      const Stack gradient = block(call_.inputs.back(), how_.value_width);
      const Stack slopes = scores(room_.slopes);
      const double kept = first_ == 0 ? 0 : 1;
      multiply_stacks(1, gradient, values.transposed(), 0, slopes);
      weigh();
      multiply_stacks(scale, slopes, keys, 0, block(call_.outputs[0], how_.width));
      multiply_stacks(scale, slopes.transposed(), queries, kept,
                      whole(call_.outputs[1], how_.width));
      multiply_stacks(1, weights.transposed(), gradient, kept,
                      whole(call_.outputs[2], how_.value_width));
    }
  }

 private:
  Stack whole(TileBytes tile, Index width) const {
    return {{tile.data, heads_ * width, how_.keys * heads_ * width}, width, how_.keys, width};
  }
  Stack block(TileBytes tile, Index width) const {
    const Index row = heads_ * width;
    return {{tile.data + first_ * row * size_of(how_.dtype), row, how_.queries * row},
            width,
            count_,
            width};
  }
  Stack scores(std::byte* data) const {
    return {{data, how_.keys, heads_ * count_ * how_.keys}, count_ * how_.keys, count_, how_.keys};
  }

  /// Interleaved heads are not evenly spaced among the samples, so each has a product of its own.
  void multiply_stacks(double alpha, const Stack& a, const Stack& b, double beta,
                       const Stack& c) const {
    for (Index head = 0; head < heads_; ++head) {
      const auto own = [&](const Stack& stack) {
        DeviceProduct::Matrix matrix = stack.first_head;
        matrix.data += head * stack.head_stride * size_of(how_.dtype);
        return matrix;
      };
      multiply(call_.device, {.dtype = how_.dtype,
                              .m = c.rows,
                              .n = c.columns,
                              .k = a.columns,
                              .stack = count_of(how_.stack) / heads_,
                              .alpha = alpha,
                              .beta = beta,
                              .a = own(a),
                              .b = own(b),
                              .c = own(c)});
    }
  }

  void weigh() const {
    const WordSpan strides = how_.mask_strides;
    const bool has_mask = !strides.empty();
    Launch launch(call_.device, "attention_weights", count_of(how_.stack) * count_ * how_.keys);
    launch.define(how_.is_gradient ? "#define IS_GRADIENT 1" : "#define IS_GRADIENT 0")
        .buffer("weights", "T", room_.weights)
        .buffer("slopes", "T", room_.slopes)
        .buffer("mask", "T", has_mask ? call_.inputs[3].data : nullptr)
        .offsets("mask_offset", has_mask ? axes_of(how_.stack, strides) : Axes{})
        .number("has_mask", has_mask ? 1 : 0)
        .number("query_stride", has_mask ? strides[how_.stack.size()] : 0)
        .number("key_stride", has_mask ? strides.back() : 0)
        .number("is_causal", how_.scoring.is_causal ? 1 : 0)
        .number("first_query", first_)
        .number("queries", count_);
    for_each_row(launch, {how_.dtype, count_of(how_.stack) * count_, how_.keys}, softmax);
  }

  const Attention& how_;
  const DeviceCall& call_;
  ScoreRoom room_;
  Index heads_;
  /// The block of queries at hand.
  Index first_ = 0;
  Index count_ = 0;
};

Index attention_scratch(Device& /*device*/, const Attention& how) {
  return ScoreRoom(how, nullptr).scratch.size();
}

void enqueue_attention(const Attention& how, const DeviceCall& call) {
  if (count_of(how.stack) * how.queries > 0) return Attender(how, call).run();
  for (const TileBytes& output : call.outputs) fill_zeros(call.device, output);
}

const Entry<Attention, enqueue_attention, attention_scratch> entry;

}  // namespace
}  // namespace tegula::gpu
