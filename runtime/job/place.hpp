#pragma once

#include <deque>
#include <optional>

#include "job/items.hpp"

namespace tegula::job {

/// How far a job has come in one block.
struct Frame {
  std::size_t statement = 0;
  /// Which of that statement's blocks the next frame is in.
  std::size_t block = 0;
  /// What is left, if the statement is a `for`.
  std::optional<Items> items{};
};

/// From the job's body inwards. A deque, so that a frame stays where it is as others come and go.
using Place = std::deque<Frame>;

/// As a checkpoint holds it, and back. None is the job's start.
Dynamic place_as_value(const Place& place);
Place place_from_value(Dynamic value);

}  // namespace tegula::job
