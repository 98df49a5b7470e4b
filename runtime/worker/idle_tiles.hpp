#pragma once

#include <functional>
#include <vector>

#include <tegula/policies.hpp>

#include "worker/job.hpp"

namespace tegula {

/// The tiles in one memory that no admitted job needs there.
class IdleTiles {
 public:
  /// Each tile keeps its place among them in `position`.
  IdleTiles(IdlePosition TileCopy::*position, const Policies* policies)
      : position_(position), policies_(policies) {}

  void set(TileCopy& copy, bool idle) {
    IdlePosition& position = copy.*position_;
    if (idle == (position != not_idle)) return;
    if (idle) {
      position = static_cast<IdlePosition>(tiles_.size());
      tiles_.push_back(&copy);
      return;
    }
    tiles_[position] = tiles_.back();
    tiles_.back()->*position_ = position;
    tiles_.pop_back();
    position = not_idle;
  }

  /// Offers them to `evict`, the least needed first, until it returns false. Spares those that
  /// `next` reads.
  void offer(const Job& next, const std::function<bool(TileCopy&)>& evict) const;

 private:
  double score_of(const TileCopy& copy, TaskNumber now) const;

  IdlePosition TileCopy::*position_;
  const Policies* policies_;
  std::vector<TileCopy*> tiles_;
};

}  // namespace tegula
