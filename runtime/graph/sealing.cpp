#include "graph/sealing.hpp"

#include <algorithm>

#include "graph/call.hpp"
#include "graph/graph.hpp"
#include "graph/window_cut.hpp"

namespace tegula {
namespace {

const Reordering* known_reordering = nullptr;

/// Moves a cut back to before a chain that it would part, unless that is far. A job seals between
/// statements and other programs do not, so their cuts differ, and should not show in the bits.
std::size_t spare_chains(std::span<const NodePtr> nodes, std::size_t cut,
                         const Reordering& reordering) {
  std::size_t earlier = cut;
  for (std::size_t i = nodes.size(); i-- > earlier;) {
    if (!reordering.concerns(*nodes[i])) continue;
    for (const NodePtr& input : nodes[i]->inputs) {
      if (input->id < nodes.front()->id || input->uses > 1 || !reordering.concerns(*input))
        continue;
      const auto is_older = [&input](const NodePtr& node) { return node->id < input->id; };
      const auto link = std::partition_point(nodes.begin(), nodes.end(), is_older);
      earlier = std::min(earlier, static_cast<std::size_t>(link - nodes.begin()));
    }
  }
  return 2 * earlier >= cut ? earlier : cut;
}

}  // namespace

Reordering::Reordering(Pass reorder, bool (*can_reorder)(const Node&))
    : pass(reorder), concerns(can_reorder) {
  known_reordering = this;
}

const Reordering* take_reordering(std::vector<Pass>& passes) {
  return std::erase(passes, known_reordering->pass) > 0 ? known_reordering : nullptr;
}

bool Graph::has_open_chain() {
  const Lock lock(mutex_);
  if (reordering_ == nullptr) return false;
  const auto unsealed = std::span(pending_).subspan(sealed_);
  return std::any_of(unsealed.begin(), unsealed.end(), [this](const NodePtr& node) {
    // Beyond the pointers of `pending_` and of its readers, there is a handle.
    return node->uses <= 1 && node.use_count() > node->uses + 1 && reordering_->concerns(*node);
  });
}

void Graph::seal() {
  const Lock lock = lock_open();
  seal_oldest(pending_.size());
}

std::size_t Graph::seal_oldest(std::size_t count) {
  if (count <= sealed_) return count;
  const auto first = pending_.begin() + static_cast<std::ptrdiff_t>(sealed_);
  const auto end = pending_.begin() + static_cast<std::ptrdiff_t>(count);
  const Index weight = weight_of(std::span(first, end));
  unsealed_weight_ -= weight;
  const auto concerns = [this](const NodePtr& node) { return reordering_->concerns(*node); };
  if (reordering_ == nullptr || std::count_if(first, end, concerns) < 2) return sealed_ = count;

  Window window{{first, end}};
  const Listening silence(nullptr);
  reordering_->pass(window);
  pending_weight_ += weight_of(window.nodes) - weight;
  pending_.insert(pending_.erase(first, end), window.nodes.begin(), window.nodes.end());
  return sealed_ += window.nodes.size();
}

std::size_t Graph::count_to_hand_on() const {
  const std::span all(pending_);
  // This cut must fall in the same place whether or not the sealed nodes have left already.
  if (unsealed_weight_ >= window_weight) {
    const auto unsealed = all.subspan(sealed_);
    const std::size_t cut = choose_cut(unsealed);
    return sealed_ + (reordering_ == nullptr ? cut : spare_chains(unsealed, cut, *reordering_));
  }
  return 2 * sealed_ >= all.size() ? choose_cut(all, sealed_) : 0;
}

}  // namespace tegula
