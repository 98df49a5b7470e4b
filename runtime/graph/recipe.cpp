#include "graph/recipe.hpp"

#include <algorithm>

namespace tegula {
namespace {

constexpr int longest_recipe = 16;
/// Steps that each read several tiles multiply, so length alone would not bound the work.
constexpr double most_passes = 24;

class NodeView final : public StepView {
 public:
  explicit NodeView(const Node& node) : node_(node) {}

  const Step& step() const override { return *node_.step; }
  std::size_t operand_count() const override { return node_.inputs.size(); }
  const Step& operand(std::size_t index) const override { return *node_.inputs[index]->step; }

 private:
  const Node& node_;
};

/// How many elements of an operand's tiles are read for each element of the node.
double fan_in(const Node& node, std::size_t operand) {
  const Grid& grid = node.inputs[operand]->step->grid;
  if (grid.tile_count() == 1 && node.step->grid.tile_count() == 1) return 1;
  const Index reads = node.step->op->reads(NodeView(node), operand, grid.tile_count() / 2);
  // A tile that is read for many of the node's stays in the cache while that lasts.
  constexpr Index most_reads = 4;
  const double share = static_cast<double>(grid.elements()) /
                       static_cast<double>(std::max<Index>(1, node.step->grid.elements()));
  return static_cast<double>(std::min(reads, most_reads)) * std::min(share, 1.0);
}

}  // namespace

Recipe recipe_of(const Node& node) {
  const Step& step = *node.step;
  if (step.op->kind == OpKind::compute && !step.is_cheap) return {};
  Recipe recipe{1, 1};
  Index remembered_bytes = 0;
  for (std::size_t operand = 0; operand < node.inputs.size(); ++operand) {
    const Node& input = *node.inputs[operand];
    if (input.is_recipe()) {
      recipe.length = std::max(recipe.length, input.recipe.length + 1);
      recipe.passes += input.recipe.passes * fan_in(node, operand);
    } else {
      remembered_bytes += input.step->bytes();
    }
  }
  if (recipe.length > longest_recipe) return {};
  const bool is_worth_it = recipe.passes <= most_passes && is_small_beside(remembered_bytes, step);
  return is_worth_it || step.op->kind == OpKind::view ? recipe : Recipe{};
}

}  // namespace tegula
