#pragma once

#include <memory>
#include <vector>

#include <tegula/tensor.hpp>

#include "graph/op.hpp"

namespace tegula {

class Graph;
using detail::History;
using detail::Node;
using detail::Outcome;
using NodePtr = std::shared_ptr<Node>;

/// What computing a value again would take.
struct Recipe {
  /// The longest chain of steps; 0 if the value is no recipe.
  int length = 0;
  /// Passes over its size, if no tile on the way is cached.
  double passes = 0;
};

/// One value of the graph. Until it is submitted, a pass may change how it is made (`step` and
/// `inputs`), but never its type or grid. Afterwards only a recipe remembers its inputs.
struct detail::Node {
  Node(std::shared_ptr<Graph> owner, ValueId value, Step how, std::vector<NodePtr> operands);
  /// A value that has been handed on already.
  Node(std::shared_ptr<Graph> owner, ValueId value, std::shared_ptr<const Step> how);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// Tells the manager that nothing new can read the value.
  ~Node();

  bool is_recipe() const { return recipe.length > 0; }

  std::shared_ptr<Graph> graph;
  ValueId id;
  std::shared_ptr<const Step> step;
  std::vector<NodePtr> inputs;
  Recipe recipe;
  /// How often the program has used it as an operand, in live nodes or dead.
  Index uses = 0;
  bool submitted = false;

  /// Something outside its window can read it: a handle, a later node, or a recipe that is held.
  bool held = false;
  /// Scratch for whoever walks a window: how many of its live nodes read this one.
  Index readers = 0;
};

/// How Tegula's own code gets between handles and nodes.
struct TensorAccess {
  /// Throws if the tensor holds no value.
  static const NodePtr& node(const Tensor& tensor);
  /// Drops the history.
  static NodePtr take(Tensor&& tensor);
  static Tensor wrap(NodePtr node);
  static const std::shared_ptr<const History>& history(const Tensor& x) { return x.history_; }
  static std::shared_ptr<const History>& history(Tensor& x) { return x.history_; }
};

inline const Step& step_of(const Tensor& tensor) { return *TensorAccess::node(tensor)->step; }
inline const Grid& grid_of(const Tensor& tensor) { return step_of(tensor).grid; }

}  // namespace tegula
