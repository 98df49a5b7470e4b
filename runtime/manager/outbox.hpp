#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "task/messages.hpp"

namespace tegula {

/// The batches that are being filled, one per rank.
class Outbox {
 public:
  explicit Outbox(Rank ranks)
      : batches_(static_cast<std::size_t>(ranks)), is_started_(batches_.size()) {}

  Batch& to(Rank rank) {
    const auto index = static_cast<std::size_t>(rank);
    if (is_started_[index] == 0) started_.push_back(rank);
    is_started_[index] = 1;
    return batches_[index];
  }

  /// Calls `send(rank, batch)` for each batch that holds something.
  void drain(const auto& send) {
    // Rank 0's own batch goes last, so that the others can start on theirs meanwhile.
    std::sort(started_.begin(), started_.end(), std::greater<>());
    for (const Rank rank : started_) {
      const auto index = static_cast<std::size_t>(rank);
      is_started_[index] = 0;
      send(rank, std::as_const(batches_[index]));
      batches_[index].clear();
    }
    started_.clear();
  }

 private:
  std::vector<Batch> batches_;
  std::vector<char> is_started_;
  std::vector<Rank> started_;
};

}  // namespace tegula
