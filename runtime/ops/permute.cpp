#include "ops/permute.hpp"

#include <numeric>

#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/assembly.hpp"
#include "ops/layout.hpp"

namespace tegula {
namespace {

Tile tile_permutation(TaskBuilder& tasks, Index tile) {
  const auto axes = tasks.step().unpacked<WordSpan>();
  const Grid& from = tasks.operand(0).grid;
  const Coords coords = tasks.step().grid.coords_of(tile);
  Coords source_coords(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) source_coords[axes[axis]] = coords[axis];
  const Index source_tile = from.index_of(source_coords);

  const Coords lengths = tasks.step().grid.lengths_of(tile);
  const Coords source_strides = dense_strides(from.lengths_of(source_tile));
  Coords strides;
  Coords long_axes;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    strides.push_back(source_strides[axes[axis]]);
    if (lengths[axis] > 1) long_axes.push_back(axes[axis]);
  }
  Tile source = tasks.input(0, source_tile);
  // Moving axes of length 1 leaves the bytes as they are.
  if (std::is_sorted(long_axes.begin(), long_axes.end())) return source;
  return extract(tasks, source, 0, strides, lengths);
}

const Op permutation_op{"permute_dims", OpKind::view, tile_permutation};

/// Whether `node` is a permutation that remembers its input, and `order` is its inverse.
bool undoes(const Words& order, const Node& node) {
  if (node.step->op != &permutation_op || !node.is_recipe()) return false;
  const auto earlier = node.step->unpacked<WordSpan>();
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    if (earlier[static_cast<std::size_t>(order[axis])] != static_cast<Word>(axis)) return false;
  }
  return true;
}

std::vector<Index> axes_in_order(const Tensor& x) {
  std::vector<Index> axes(x.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

const Op& permute_op() { return permutation_op; }

Tensor permute_dims(Tensor x, const std::vector<Index>& axes) {
  const Call call("permute_dims", x, axes);
  require_elements("permute_dims", x);
  if (std::ssize(axes) != x.ndim()) {
    refuse("permute_dims: axes {} do not name each axis of shape {} once", to_string(axes),
           to_string(x.shape()));
  }
  Words order;
  Shape shape;
  Shape tile;
  for (const std::size_t axis : distinct_axes("permute_dims", axes, axes.size())) {
    order.push_back(static_cast<Word>(axis));
    shape.push_back(x.shape()[axis]);
    tile.push_back(x.tile_shape()[axis]);
  }
  if (std::is_sorted(order.begin(), order.end())) return call.returns(std::move(x));
  if (const Node& node = *TensorAccess::node(x); undoes(order, node)) {
    return call.returns(TensorAccess::wrap(node.inputs[0]));
  }
  Step step{&permutation_op, x.dtype(), Grid(shape, tile), {packed(WordSpan(order))}};
  return call.returns(make_node(std::move(step), std::move(x)));
}

Tensor transpose(Tensor x) {
  const Call call("transpose", x);
  require_elements("transpose", x);
  std::vector<Index> axes = axes_in_order(x);
  std::reverse(axes.begin(), axes.end());
  return call.returns(permute_dims(std::move(x), axes));
}

Tensor Tensor::T() const& { return transpose(*this); }

Tensor Tensor::T() && { return transpose(std::move(*this)); }

Tensor matrix_transpose(Tensor x) {
  const Call call("matrix_transpose", x);
  require_elements("matrix_transpose", x, 2);
  return call.returns(moveaxis(std::move(x), {-1}, {-2}));
}

Tensor moveaxis(Tensor x, const std::vector<Index>& source, const std::vector<Index>& destination) {
  const Call call("moveaxis", x, source, destination);
  require_elements("moveaxis", x);
  if (source.size() != destination.size()) {
    refuse("moveaxis: source {} and destination {} differ in length", to_string(source),
           to_string(destination));
  }
  const auto from = distinct_axes("moveaxis", source, x.shape().size());
  const auto to = distinct_axes("moveaxis", destination, x.shape().size());
  constexpr Index open = -1;
  std::vector<Index> staying = axes_in_order(x);
  std::vector<Index> axes(staying.size(), open);
  for (std::size_t i = 0; i < from.size(); ++i) {
    axes[to[i]] = static_cast<Index>(from[i]);
    std::erase(staying, axes[to[i]]);
  }
  auto next = staying.begin();
  for (Index& axis : axes) {
    if (axis == open) axis = *next++;
  }
  return call.returns(permute_dims(std::move(x), axes));
}

}  // namespace tegula
