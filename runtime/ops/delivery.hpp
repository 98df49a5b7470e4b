#pragma once

#include "graph/task_builder.hpp"

namespace tegula {

/// For a rule that makes several tiles in one call: keeps the one asked for, and hands on the rest.
class Delivery {
 public:
  Delivery(TaskBuilder& tasks, Index wanted) : tasks_(tasks), wanted_(wanted) {}

  void deliver(Index tile, Tile made) {
    if (tile == wanted_) {
      kept_ = std::move(made);
    } else {
      tasks_.set_output(tile, std::move(made));
    }
  }

  /// Whether the tile that was asked for has been delivered.
  bool is_done() const { return static_cast<bool>(kept_); }
  /// What the rule returns.
  Tile finish() { return std::move(kept_); }

 private:
  TaskBuilder& tasks_;
  Index wanted_;
  Tile kept_;
};

}  // namespace tegula
