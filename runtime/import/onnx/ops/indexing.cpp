#include "import/compositions/indexing.hpp"

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>
#include <tegula/sorting.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/top_k.hpp"
#include "import/onnx/ops/reading.hpp"
#include "ops/slice.hpp"

namespace tegula::import::onnx {
namespace {

Tensor gathered(const NodeCall& node) {
  Tensor indices = node.tensor(1);
  const Index axis = node.integer("axis", 0);
  if (indices.size() == 1 && node.is_constant(1)) {
    return take_known(node.tensor(0), node.integers(1), indices.shape(), axis);
  }
  return take_parts(node.tensor(0), std::move(indices), axis);
}

Combine combine_of(const NodeCall& node) {
  return static_cast<Combine>(choice(node, "reduction", {"none", "add", "mul", "max", "min"}));
}

Tensor scattered(const NodeCall& node) {
  return scatter_elements(node.tensor(0), node.tensor(1), node.tensor(2), node.integer("axis", 0),
                          combine_of(node));
}

Results top(const NodeCall& node) {
  TopK found = top_k(node.tensor(0), node.integer(either(node, "k", 1)), node.integer("axis", -1),
                     node.flag("largest", true));
  return {std::move(found.values), std::move(found.indices)};
}

Tensor hot(const NodeCall& node) {
  const std::vector<Index> depth = known_integers(astype(node.tensor(1), DType::int64));
  require_count("the depth", depth.size(), 1);
  if (depth[0] < 0) refuse("the depth {} is negative", depth[0]);
  const Tensor values = reshape(node.tensor(2), {2});
  Tensor indices = astype(node.tensor(0), DType::int64);
  if (node.version() >= 11) indices = from_start(std::move(indices), depth[0]);
  return one_hot(std::move(indices), depth[0], node.integer("axis", -1),
                 take_known(values, {1}, {}, 0), take_known(values, {0}, {}, 0));
}

Tensor reversed(const NodeCall& node) {
  Tensor x = node.tensor(0);
  const Index time = node.integer("time_axis", 0);
  const Tensor steps = along_axis(arange(x.shape(time)), time, x.ndim());
  const Tensor lengths = along_axis(node.tensor(1), node.integer("batch_axis", 1), x.ndim());
  return take_along_axis(std::move(x), where(steps < lengths, lengths - 1 - steps, steps), {time});
}

/// The row-major positions of the elements that are not zero. Their count must be known.
Tensor nonzero_positions(const Tensor& x) {
  const Index count = known_integers(count_nonzero(x)).front();
  return slice_along(argsort(reshape(logical_not(x), {x.size()})), 0, {0, count});
}

Tensor nonzero(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  Tensor positions = nonzero_positions(x);
  if (x.ndim() == 0) return zeros({0, positions.size()}, {DType::int64});
  std::vector<Tensor> coordinates(x.shape().size());
  for (Index axis = x.ndim(); axis-- > 0;) {
    coordinates[axis] = positions % x.shape(axis);
    positions = floor_divide(std::move(positions), x.shape(axis));
  }
  return stack(std::move(coordinates));
}

void list_ops(OpList& ops) {
  constexpr std::string_view varying = "specialised anew for each value that decides its shape";
  ops.add({"Gather", 1, {2, 2}, "axis"}, gathered);
  ops.add({"GatherElements", 11, {2, 2}, "axis"}, [](const NodeCall& node) {
    return gather_elements(node.tensor(0), node.tensor(1), node.integer("axis", 0));
  });
  ops.add({"GatherND", 11, {2, 2}, "batch_dims"}, [](const NodeCall& node) {
    return gather_nd(node.tensor(0), node.tensor(1), node.integer("batch_dims", 0));
  });
  ops.add({"Scatter", 9, {3, 3}, "axis"}, scattered);
  ops.add({"ScatterElements", 11, {3, 3}, "axis reduction"}, scattered);
  ops.add({"ScatterND", 11, {3, 3}, "reduction"}, [](const NodeCall& node) {
    return scatter_nd(node.tensor(0), node.tensor(1), node.tensor(2), combine_of(node));
  });
  ops.add({"TopK", 1, {1, 1}, "axis k"}, top);
  // Any order will do where `sorted` is 0.
  ops.add({"TopK", 10, {2, 2}, "axis largest sorted"}, top);
  ops.add({"OneHot", 9, {3, 3}, "axis"}, hot);
  ops.add({"ReverseSequence", 10, {2, 2}, "batch_axis time_axis"}, reversed);
  ops.add({"NonZero", 9, {1, 1}, {}, varying}, nonzero);
  ops.add({"Compress", 9, {2, 2}, "axis", varying}, [](const NodeCall& node) {
    const auto axis = node.has("axis") ? std::optional(node.integer("axis")) : std::nullopt;
    return take(node.tensor(0), nonzero_positions(node.tensor(1)), {axis});
  });
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
