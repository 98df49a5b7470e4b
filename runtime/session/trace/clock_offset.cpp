#include "session/trace/clock_offset.hpp"

#include <algorithm>
#include <numeric>

namespace tegula::watching {
namespace {

using Bounds = ClockReadings::Bounds;

constexpr std::size_t most_rounds = 256;

}  // namespace

void ClockReadings::add_trip(Nanoseconds sent, Nanoseconds answered, Nanoseconds received,
                             bool starts_round) {
  const Bounds trip{answered, sent - answered, received - answered};
  if (starts_round) {
    if (rounds_.size() >= most_rounds) thin_out();
    rounds_.push_back(trip);
    return;
  }
  Bounds& round = rounds_.back();
  const Bounds both{answered, std::max(round.least, trip.least), std::min(round.most, trip.most)};
  // A round that was held up for long has drifted after all.
  round = both.width() >= 0 ? both : trip;
}

void ClockReadings::thin_out() {
  const Nanoseconds first = rounds_.front().at;
  const Nanoseconds stretch = (rounds_.back().at - first) / Nanoseconds{most_rounds / 2} + 1;
  std::vector<Bounds> kept;
  for (const Bounds& round : rounds_) {
    if (kept.empty() || (kept.back().at - first) / stretch != (round.at - first) / stretch) {
      kept.push_back(round);
    } else if (round.width() < kept.back().width()) {
      kept.back() = round;
    }
  }
  rounds_ = std::move(kept);
}

ClockOffset::ClockOffset(const ClockReadings& readings) {
  std::vector<Bounds> rounds = readings.rounds();
  // Steady clocks count from boot, so only ranks of one host agree this well.
  const auto allows_zero = [](const Bounds& round) { return round.least <= 0 && round.most >= 0; };
  if (std::all_of(rounds.begin(), rounds.end(), allows_zero)) return;

  std::sort(rounds.begin(), rounds.end(),
            [](const Bounds& a, const Bounds& b) { return a.width() < b.width(); });
  uncertainty_ = rounds.front().width() / 2;
  for (const Bounds& round : rounds) {
    // A slow round waited for a poll on one side, so its middle means little.
    const bool is_quick = round.width() <= 3 * rounds.front().width();
    if (is_quick) {
      offsets_[round.at] = std::midpoint(round.least, round.most);
    } else {
      const Nanoseconds expected = offset_at(round.at);
      const Nanoseconds allowed = std::clamp(expected, round.least, round.most);
      if (allowed != expected) offsets_[round.at] = allowed;
    }
  }
}

Nanoseconds ClockOffset::offset_at(Nanoseconds time) const {
  if (offsets_.empty()) return 0;
  const auto after = offsets_.lower_bound(time);
  if (after == offsets_.begin()) return after->second;
  const auto before = std::prev(after);
  if (after == offsets_.end()) return before->second;
  const double share =
      static_cast<double>(time - before->first) / static_cast<double>(after->first - before->first);
  return before->second +
         static_cast<Nanoseconds>(share * static_cast<double>(after->second - before->second));
}

}  // namespace tegula::watching
