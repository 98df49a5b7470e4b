#include "graph/window_cut.hpp"

#include <algorithm>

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

std::size_t choose_cut(const std::vector<NodePtr>& pending) {
  const std::size_t count = pending.size();
  // Pending ids rise, so a search finds a node's position.
  const auto position_of = [&pending](ValueId id) {
    const auto earlier = [](const NodePtr& node, ValueId wanted) { return node->id < wanted; };
    return static_cast<std::size_t>(std::lower_bound(pending.begin(), pending.end(), id, earlier) -
                                    pending.begin());
  };
  std::vector<std::size_t> last_reader(count, 0);
  for (std::size_t i = count; i-- > 0;) {
    // What a recipe remembers stays for as long as the recipe is read.
    const std::size_t until = pending[i]->is_recipe() ? std::max(i, last_reader[i]) : i;
    for (const NodePtr& input : pending[i]->inputs) {
      if (input->submitted) continue;
      std::size_t& last = last_reader[position_of(input->id)];
      last = std::max(last, until);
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
  for (std::size_t cut = 1; cut + newest <= count; ++cut) {
    crossing += change[cut];
    if (2 * cut >= count && (best == 0 || crossing <= least)) {
      best = cut;
      least = crossing;
    }
  }
  return best;
}

}  // namespace tegula
