#include "graph/sealing.hpp"

#include <algorithm>

#include "graph/call.hpp"
#include "graph/graph.hpp"
#include "graph/window_cut.hpp"

namespace tegula {
namespace {

const Reordering* known_reordering = nullptr;

}  // namespace

Reordering::Reordering(void (*reorder)(Window&), bool (*can_reorder)(const Node&))
    : pass(reorder), concerns(can_reorder) {
  known_reordering = this;
}

const Reordering* take_reordering(std::vector<void (*)(Window&)>& passes) {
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
  if (unsealed_weight_ >= window_weight) return sealed_ + choose_cut(all.subspan(sealed_));
  return 2 * sealed_ >= all.size() ? choose_cut(all, sealed_) : 0;
}

}  // namespace tegula
