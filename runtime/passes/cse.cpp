#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <boost/container_hash/hash.hpp>

#include "ops/map.hpp"
#include "passes/pass.hpp"

// Shares common subexpressions: of the nodes of a window that make one value, the first serves all.

namespace tegula {
namespace {

struct HashValue {
  std::size_t operator()(const NodePtr* node) const {
    const Step& step = *(*node)->step;
    std::size_t hash = boost::hash_value(step.attributes.words);
    boost::hash_combine(hash, step.op);
    boost::hash_combine(hash, step.attributes.resource.get());
    boost::hash_combine(hash, step.grid.shape());
    for (const NodePtr& input : (*node)->inputs) boost::hash_combine(hash, input.get());
    return hash;
  }
};

struct SameValue {
  bool operator()(const NodePtr* first, const NodePtr* second) const {
    const Step& a = *(*first)->step;
    const Step& b = *(*second)->step;
    return a.op == b.op && (*first)->inputs == (*second)->inputs && a.dtype == b.dtype &&
           a.attributes == b.attributes && a.grid == b.grid && a.device == b.device;
  }
};

void make_copy_of(Node& node, const NodePtr& original) {
  Program copy;
  Term::input(copy, 0, node.step->dtype);
  Step step = *node.step;
  step.op = &map_op();
  step.attributes = {packed(copy.words())};
  node.step = std::make_shared<const Step>(std::move(step));
  node.inputs = {original};
}

void share_values(Window& window) {
  if (window.nodes.size() < 2) return;
  tsl::robin_set<const NodePtr*, HashValue, SameValue, std::allocator<const NodePtr*>, true> firsts;
  firsts.reserve(window.nodes.size());
  tsl::robin_map<ValueId, const NodePtr*> first_of;
  for (const NodePtr& node : window.nodes) {
    for (NodePtr& input : node->inputs) {
      const auto found = first_of.find(input->id);
      if (found != first_of.end()) input = *found->second;
    }
    const auto [first, is_new] = firsts.insert(&node);
    if (is_new) continue;
    first_of.emplace(node->id, *first);
    // A held node has to stay. A recipe costs nothing until it is read; others become copies.
    const bool is_costly = node->step->op->kind == OpKind::compute && !node->inputs.empty();
    if (node->held && is_costly && node->step->dtype != DType::object) make_copy_of(*node, **first);
  }
}

const PassEntry entry{"cse", 10, share_values};

}  // namespace
}  // namespace tegula
