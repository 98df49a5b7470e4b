#pragma once

#include <map>
#include <vector>

#include "session/trace/event.hpp"

namespace tegula::watching {

/// What round trips say of another rank's clock. No message arrives before it was sent, so each
/// trip bounds, from both sides, the offset that turns its readings into rank 0's.
class ClockReadings {
 public:
  struct Bounds {
    Nanoseconds width() const { return most - least; }

    /// On the other clock.
    Nanoseconds at;
    Nanoseconds least;
    Nanoseconds most;
  };

  /// `sent` and `received` are on rank 0's clock. The trips of one round, which follow each other
  /// too closely for drift to matter, narrow the same bounds.
  void add_trip(Nanoseconds sent, Nanoseconds answered, Nanoseconds received, bool starts_round);
  const std::vector<Bounds>& rounds() const { return rounds_; }

 private:
  /// Keeps the narrowest bounds of each stretch of time.
  void thin_out();

  std::vector<Bounds> rounds_;
};

/// Turns another rank's times into rank 0's, by an offset that drifts evenly between rounds.
class ClockOffset {
 public:
  explicit ClockOffset(const ClockReadings& readings);

  Nanoseconds aligned(Nanoseconds time) const { return time + offset_at(time); }
  /// How far off it can be at its best round; 0 if the two clocks are one.
  Nanoseconds uncertainty() const { return uncertainty_; }

 private:
  Nanoseconds offset_at(Nanoseconds time) const;

  std::map<Nanoseconds, Nanoseconds> offsets_;
  Nanoseconds uncertainty_ = 0;
};

}  // namespace tegula::watching
