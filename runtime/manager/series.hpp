#pragma once

#include <functional>
#include <optional>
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

struct SeriesLimits {
  /// What a task adds to the bytes of a series; none if it cannot be in one.
  std::function<std::optional<Index>(const LooseOrder&)> bytes_of;
  Index most_bytes;
  /// In arithmetic.
  Index most_work;
  Index alignment;
};

/// For the tasks that are for the CPU, on a rank with so many threads.
SeriesLimits series_limits_for(Index threads);

Index output_bytes_of(const LooseOrder& order);

/// Joins small tasks that follow each other in one rank's whole share of a run into series, and
/// gives the tiles that stay inside one a place in its arena. Those in `kept` outlive the run.
void join_series(std::vector<LooseOrder>& orders, const std::unordered_set<CopyId>& kept,
                 const SeriesLimits& limits);

}  // namespace tegula
