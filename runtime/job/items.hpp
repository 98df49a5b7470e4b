#pragma once

#include <vector>

#include "graph/dynamic.hpp"

namespace tegula::job {

/// Whole numbers at equal steps.
struct Range {
  Index start = 0;
  Index step = 1;
  Index count = 0;

  static Range between(Index start, Index stop, Index step);
  /// From the arguments of `range(…)`.
  static Range from_arguments(std::vector<Dynamic> arguments);

  Index operator[](Index position) const;
};

/// Hands out a range's numbers, a list's items, a string's characters or a tensor's rows, one by
/// one, and holds none that it has handed out.
class Items {
 public:
  explicit Items(Range range) : range_(range) {}
  explicit Items(Dynamic whole);

  Index left() const { return range_.count - position_; }
  Dynamic next();
  std::vector<Dynamic> remaining();

  /// Its whole state, for a checkpoint, and back.
  Dynamic as_value() const;
  static Items from_value(Dynamic value);

 private:
  Dynamic whole_;  // None for a range.
  Range range_;
  Index position_ = 0;
};

}  // namespace tegula::job
