#pragma once

#include <optional>

#include "session/rank_driver.hpp"
#include "session/trace/collector.hpp"
#include "session/trace/recorder.hpp"

namespace tegula::watching {

/// One rank's end of `Channel::trace`. Events stream to rank 0 as the work goes on, so that it has
/// them even if a rank is lost. Calls must not overlap.
class Tracer {
 public:
  Tracer(Rank rank, Rank ranks, RankDriver& driver, Transport& transport);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() = default;

  Recorder& recorder() { return recorder_; }
  bool is_on() const { return is_on_; }
  void hear(Rank from, WordSpan message);

  // The rest is for rank 0.

  /// Has every rank record the tasks that are placed from now on.
  void start(Collector collector);
  /// Events that come later are dropped.
  void stop();
  /// Stops with no word to the other ranks, which are gone, and gives the collector back.
  std::optional<Collector> abandon();
  /// Null unless it is on.
  const Collector* collector() const { return collector_ ? &*collector_ : nullptr; }

  /// Asks every rank for the events that it still holds.
  void gather();
  /// Starts a round of trips to every rank.
  void compare_clocks();
  /// Whether those two have had all their answers.
  bool is_settled() const { return answers_owed_ == 0; }

 private:
  struct Note;

  void hand_on(std::span<const Event> events);
  void tell(Rank to, const Note& note);
  void tell_others(const Note& note);
  void take_reading(Rank from, const Note& note);

  Rank rank_;
  Rank ranks_;
  RankDriver& driver_;
  Transport& transport_;
  Recorder recorder_;
  bool is_on_ = false;
  std::optional<Collector> collector_;
  Index answers_owed_ = 0;
};

}  // namespace tegula::watching
