#pragma once

#include <unordered_set>
#include <vector>

#include "task/messages.hpp"

namespace tegula {

/// An order with its own arrays, for rewriting.
struct LooseOrder {
  Order head;
  std::vector<CopyId> inputs{};
  std::vector<NewCopy> outputs{};
  Words arguments{};
};

std::vector<LooseOrder> loose_orders(const Batch& batch);
void append(Batch& batch, const LooseOrder& order);

/// Joins small tasks that follow each other in one rank's whole share of a run into series, and
/// gives the tiles that stay inside one a place in its arena. Those in `kept` outlive the run.
void join_series(std::vector<LooseOrder>& orders, const std::unordered_set<CopyId>& kept,
                 Index threads);

}  // namespace tegula
