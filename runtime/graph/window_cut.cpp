#include "graph/window_cut.hpp"

#include <algorithm>
#include <cmath>

#include "base/sizes.hpp"

namespace tegula {

Index weight_of(const Node& node) {
  const Step& step = *node.step;
  if (step.op->kind != OpKind::compute) return 1;
  if (node.inputs.empty()) {
    return 1 + std::min(step.bytes() / (32 * kibibyte), window_weight / 2);
  }
  return 1 + std::min(step.bytes() / (16 * mebibyte), window_weight / 64);
}

Index weight_of(std::span<const NodePtr> nodes) {
  Index weight = 0;
  for (const NodePtr& node : nodes) weight += weight_of(*node);
  return weight;
}

double work_of(const Node& node) {
  if (node.is_recipe()) return 0;
  const auto elements = [](const Node& of) {
    return static_cast<double>(of.step->grid.elements());
  };
  constexpr double work_per_element = 32;
  double work = elements(node) * work_per_element;
  if (node.inputs.empty()) return work;
  for (const NodePtr& input : node.inputs) work += elements(*input) * work_per_element;
  if (node.step->op->kind != OpKind::compute) return work;
  // m n k for a product, and n^3 for a factorisation.
  return work +
         std::sqrt(elements(node) * elements(*node.inputs.front()) * elements(*node.inputs.back()));
}

std::size_t choose_cut(std::span<const NodePtr> pending, std::size_t most) {
  const std::size_t count = pending.size();
  // Outside a window, `readers` is free to hold a node's position.
  for (std::size_t i = 0; i < count; ++i) pending[i]->readers = static_cast<Index>(i);
  std::vector<std::size_t> last_reader(count, 0);
  for (std::size_t i = count; i-- > 0;) {
    // What a recipe remembers stays for as long as the recipe is read.
    const std::size_t until = pending[i]->is_recipe() ? std::max(i, last_reader[i]) : i;
    for (const NodePtr& input : pending[i]->inputs) {
      const auto position = static_cast<std::size_t>(input->readers);
      if (position >= count || pending[position] != input) continue;
      last_reader[position] = std::max(last_reader[position], until);
    }
  }
  std::vector<double> change(count + 1, 0);
  for (std::size_t i = 0; i < count; ++i) {
    if (last_reader[i] == 0 || pending[i]->is_recipe()) continue;
    const auto bytes = static_cast<double>(pending[i]->step->bytes());
    change[i + 1] += bytes;
    change[last_reader[i] + 1] -= bytes;
  }
  const std::size_t newest = std::min<std::size_t>(32, count / 4);
  std::size_t best = 0;
  double least = 0;
  double crossing = 0;
  for (std::size_t cut = 1; cut + newest <= count && cut <= most; ++cut) {
    crossing += change[cut];
    if (2 * cut >= count && (best == 0 || crossing <= least)) {
      best = cut;
      least = crossing;
    }
  }
  return best;
}

}  // namespace tegula
