#include <algorithm>
#include <array>

#include <tegula/manipulation.hpp>

#include "graph/sealing.hpp"
#include "ops/products.hpp"
#include "passes/pass.hpp"

// Multiplies chains of matrices in their cheapest order. This changes rounding, so every product is
// judged by the program's own nodes beneath it, whichever of them are held or dead.

namespace tegula {
namespace {

constexpr std::size_t longest_chain = 12;

/// Products of 16-bit floats keep their order, in which each is rounded.
bool is_plain_product(const Node& node) {
  return !node.submitted && node.step->op == &product_op() && node.step->grid.ndim() == 2 &&
         size_of(node.inputs[0]->step->dtype) > 2;
}

/// A product that the program reads only once, and so need not exist. Nodes before `first` are
/// sealed, whether or not they have been handed on.
bool is_link(const Node& node, ValueId first) {
  return node.id >= first && is_plain_product(node) && node.uses == 1;
}

double cost_of(Index m, Index k, Index n) {
  return static_cast<double>(m) * static_cast<double>(k) * static_cast<double>(n);
}

class Chain {
 public:
  Chain(const Node& product, ValueId first) : first_(first) { expand(product); }

  /// Finds the cheapest order, and says whether it is worth a change.
  bool improve() {
    const std::size_t count = factors_.size();
    for (std::size_t span = 1; span < count; ++span) {
      for (std::size_t first = 0, last = span; last < count; ++first, ++last) {
        Best& best = best_[first][last];
        for (std::size_t split = first; split < last; ++split) {
          const double cost =
              best_[first][split].cost + best_[split + 1][last].cost +
              cost_of(factors_[first].rows(), factors_[split].columns(), factors_[last].columns());
          if (split == first || cost < best.cost) best = {cost, split};
        }
      }
    }
    return best_[0][count - 1].cost < 0.9 * written_cost_;
  }

  Tensor build() const { return build(0, factors_.size() - 1).tensor; }

 private:
  struct Best {
    double cost = 0;
    std::size_t split = 0;
  };

  void expand(const Node& node) {
    const auto product = node.step->unpacked<Product>();
    const Factor a{TensorAccess::wrap(node.inputs[0]), product.transpose_a};
    const Factor b{TensorAccess::wrap(node.inputs[1]), product.transpose_b};
    written_cost_ += cost_of(a.rows(), a.columns(), b.columns()) * (product.symmetric ? 0.5 : 1);
    ++products_;
    for (const Factor& factor : {a, b}) {
      const Node& inner = *TensorAccess::node(factor.tensor);
      if (!factor.transposed && is_link(inner, first_) && products_ + 1 < longest_chain) {
        expand(inner);
      } else {
        factors_.push_back(factor);
      }
    }
  }

  Factor build(std::size_t first, std::size_t last) const {
    if (first == last) return factors_[first];
    const std::size_t split = best_[first][last].split;
    Factor left = build(first, split);
    return {multiply_factors(std::move(left), build(split + 1, last))};
  }

  ValueId first_;
  std::vector<Factor> factors_;
  std::size_t products_ = 0;
  double written_cost_ = 0;
  std::array<std::array<Best, longest_chain>, longest_chain> best_{};
};

void order_chains(Window& window) {
  if (window.nodes.empty()) return;
  const ValueId first = window.nodes.front()->id;
  std::vector<NodePtr> reversed;
  reversed.reserve(window.nodes.size());
  // Newest first, so that the products beneath each are still as the program wrote them.
  for (auto node = window.nodes.rbegin(); node != window.nodes.rend(); ++node) {
    reversed.push_back(*node);
    Node& product = **node;
    if (!is_plain_product(product) ||
        !(is_link(*product.inputs[0], first) || is_link(*product.inputs[1], first))) {
      continue;
    }
    Chain chain(product, first);
    if (!chain.improve()) continue;
    const std::vector<NodePtr> added =
        Window::rebuild(product, [&] { return retile(chain.build(), product.step->grid.tile()); });
    reversed.insert(reversed.end(), added.rbegin(), added.rend());
  }
  window.nodes.assign(reversed.rbegin(), reversed.rend());
}

const PassEntry entry{"chain-order", 5, order_chains};
const Reordering reordering{order_chains, is_plain_product};

}  // namespace
}  // namespace tegula
