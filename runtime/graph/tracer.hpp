#pragma once

#include <unordered_map>
#include <vector>

#include "graph/trace.hpp"
#include "graph/window.hpp"

namespace tegula {

/// While one exists, the nodes that the program makes go to it and not to the graph's window.
class Tracer {
 public:
  explicit Tracer(Graph& graph);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  /// Handles to its nodes that still exist can only be dropped.
  ~Tracer();

  NodePtr add_input(DType dtype, const Grid& grid);
  /// The node itself if it is of this trace, and otherwise a stand-in for it.
  NodePtr adopt(const NodePtr& node);
  void add(const NodePtr& node);

  /// What `results` need of the nodes so far, after `passes`.
  Trace finish(const std::vector<NodePtr>& results, const std::vector<Pass>& passes);
  /// The values from outside, in the order of their stand-ins, which follow those of the inputs.
  const std::vector<NodePtr>& constants() const { return constants_; }

  /// While one exists, the graph traces nothing, so that values can be made and read. No tracer may
  /// meet the nodes that are made meanwhile.
  class Pause {
   public:
    explicit Pause(Graph& graph);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

    /// Whether a node from before the pause belongs to one of the tracers.
    bool is_traced(const Node& node) const;
    /// The value from outside for which the node stands in, or null.
    NodePtr constant_behind(const Node& node) const;

   private:
    Graph& graph_;
    Tracer* innermost_;
  };

 private:
  Graph& graph_;
  Tracer* outer_;
  ValueId last_outside_;
  Window window_;
  std::vector<std::weak_ptr<Node>> made_;
  std::vector<NodePtr> stand_ins_;
  std::vector<NodePtr> constants_;
  /// Both ways, by the id of the other.
  std::unordered_map<ValueId, NodePtr> adopted_;
  std::unordered_map<ValueId, NodePtr> originals_;
};

}  // namespace tegula
