#include "launcher/infer_rows.hpp"

#include <tegula/indexing.hpp>

#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "ops/files/picked_rows.hpp"
#include "ops/map.hpp"

namespace tegula::launcher {
namespace {

/// Whether it comes from a plain binary file, through casts at most.
bool can_be_cut_freely(const Tensor& x) {
  const Node& node = *TensorAccess::node(x);
  const bool is_cast = node.step->op == &map_op() && node.inputs.size() == 1;
  return is_cast ? can_be_cut_freely(TensorAccess::wrap(node.inputs[0])) : can_pick_rows(x);
}

/// A recipe as new nodes, which share no cached tiles with it.
Tensor made_anew(const NodePtr& node, const Shape& tile) {
  if (!node->is_recipe()) return TensorAccess::wrap(node);
  std::vector<Tensor> inputs;
  inputs.reserve(node->inputs.size());
  for (const NodePtr& input : node->inputs) inputs.push_back(made_anew(input, tile));
  Step step = *node->step;
  if (!tile.empty()) step.grid = Grid(step.grid.shape(), tile);
  return make_node(std::move(step), std::move(inputs));
}

}  // namespace

RowReader::RowReader(Tensor input, const Shape& tile) : input_(std::move(input)) {
  const bool is_worth_a_read = element_count(tile) * size_of(input_.dtype()) >= 64 * kibibyte;
  if (is_worth_a_read && can_be_cut_freely(input_)) tile_ = tile;
}

Tensor RowReader::read(Index first, Index end) {
  if (first >= renew_at_) {
    copy_ = made_anew(TensorAccess::node(input_), tile_);
    renew_at_ = first + copy_.tile_shape()[0];
  }
  return slice(copy_, {{first, end}});
}

}  // namespace tegula::launcher
