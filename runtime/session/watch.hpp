#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "session/event_loop.hpp"
#include "session/stalls/heartbeats.hpp"
#include "session/start_up.hpp"
#include "session/trace/tracer.hpp"

namespace tegula::watching {

/// What looks on while one rank works: heartbeats, and the recording behind traces, reports and
/// profiles. It shares its engine's lock, which callers hold unless a call says otherwise.
class Watch {
 public:
  using Lock = std::unique_lock<std::mutex>;

  /// Collective. Rank 0's options hold for all, and every rank throws if it cannot write its files.
  Watch(Rank rank, World& world, const Agreement& agreement);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// Rank 0's, in the session that is running. Refuses if there is none.
  static Watch& current();

  /// What the rank's driver is to use.
  Transport& transport();
  /// Call once, before the rank's threads start.
  void start(RankDriver& driver, std::mutex& mutex, EventLoop& loop);

  /// Null unless something is being recorded.
  Recorder* recorder() { return tracer_->is_on() ? &tracer_->recorder() : nullptr; }
  /// A message of `Channel::trace`.
  void hear(Rank from, WordSpan message);
  /// On rank 0, while no rank has work, so that round trips are quick. Blocks.
  void compare_clocks(Lock& lock);
  /// On rank 0, before it tells the others to stop. Blocks.
  void prepare_to_stop(Lock& lock);

  /// Once the rank has been told to stop and has no work: whether it may say farewell now.
  bool wind_down();
  /// After its farewell: whether the rank may stop polling.
  bool close(bool has_all_farewells);
  /// Without the lock, after the rank's threads and loop have ended: writes the files.
  /// False if a file could not be written, which it has then said.
  bool finish();

  /// For the program's thread on rank 0, without the lock. Profiles may nest.
  void open_profile();
  void close_profile();
  /// Of the tasks that have finished since the recording began. Blocks.
  std::map<std::string, Total> totals_by_op();

 private:
  void agree_on_settings(const Options& options);
  bool writes_files() const { return !trace_path_.empty() || !report_path_.empty(); }
  Transport& unrecorded_transport();
  Collector make_collector(Index most_events) const;
  void start_timers(EventLoop& loop);
  void settle(Lock& lock);
  bool write_files(Collector collector) const;
  void end_job(const Stall& stall);

  Rank rank_;
  World& world_;
  Cluster cluster_;
  bool is_quiet_;
  std::vector<std::string> hosts_;
  /// Only on rank 0.
  std::string trace_path_;
  std::string report_path_;

  /// Only where there are several processes.
  std::optional<Heartbeats> heartbeats_;
  /// Only for a trace or a report.
  std::optional<RecordedTransport> recorded_;
  std::optional<Tracer> tracer_;

  RankDriver* driver_ = nullptr;
  std::mutex* mutex_ = nullptr;
  std::condition_variable answered_;
  Index open_profiles_ = 0;
  bool is_stopping_ = false;
  /// Ends the job after a stall.
  std::thread ending_;
};

}  // namespace tegula::watching
