#include "session/watch.hpp"

#include <algorithm>
#include <atomic>

#include "base/fail.hpp"
#include "io/temporary_files.hpp"
#include "session/machine.hpp"
#include "session/report/curves.hpp"
#include "session/report/report_file.hpp"
#include "session/stalls/deadline.hpp"
#include "session/stalls/launcher_reaper.hpp"
#include "session/stalls/stall_report.hpp"
#include "session/trace/trace_file.hpp"

namespace tegula::watching {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A million tasks and what goes with them, in up to 200 MiB.
constexpr Index most_kept_events = 1'250'000;

std::atomic<Watch*> current_watch = nullptr;

/// Of all but the host, only rank 0's count.
struct Settings {
  std::string_view host;
  bool records = false;
  double stall_timeout = 0;

  auto fields() { return std::tie(host, records, stall_timeout); }
};

/// A file that cannot be written must not keep the other from it, nor the session from its end.
bool write_or_say_why(auto write, const std::string& path, const Recording& recording) {
  try {
    if (!path.empty()) write(path, recording);
    return true;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return false;
  }
}

}  // namespace

Watch::Watch(Rank rank, World& world, const Agreement& agreement)
    : rank_(rank),
      world_(world),
      cluster_(agreement.cluster),
      is_quiet_(agreement.options.quiet.value_or(false)) {
  agree_on_settings(agreement.options);
  if (rank_ == manager_rank) report_curves({});
}

Watch::~Watch() {
  Watch* self = this;
  current_watch.compare_exchange_strong(self, nullptr);
}

Watch& Watch::current() {
  Watch* watch = current_watch;
  if (watch == nullptr) refuse("profile: no session is running here");
  return *watch;
}

void Watch::agree_on_settings(const Options& options) {
  if (rank_ == manager_rank) {
    trace_path_ = options.trace.value_or("");
    report_path_ = options.report.value_or("");
  }
  const double timeout = options.stall_timeout.value_or(default_stall_timeout);
  const bool has_other_processes = std::ssize(world_.own_ranks()) < world_.size();
  const auto deadline = start_up_deadline(options);
  const std::vector<Words> all =
      world_.all_gather(packed(Settings{host_name(), options.trace || options.report, timeout}));

  const auto agreed = unpack<Settings>(all.front());
  for (const Words& words : all) hosts_.emplace_back(unpack<Settings>(words).host);
  if (has_other_processes) {
    heartbeats_.emplace(world_.transport(rank_), rank_, world_.size(),
                        Seconds(agreed.stall_timeout));
  }
  if (agreed.records) recorded_.emplace(unrecorded_transport());
}

Transport& Watch::unrecorded_transport() {
  return heartbeats_ ? *heartbeats_ : world_.transport(rank_);
}

Transport& Watch::transport() { return recorded_ ? *recorded_ : unrecorded_transport(); }

Collector Watch::make_collector(Index most_events) const {
  std::vector<RankRecording> ranks;
  for (std::size_t i = 0; i < hosts_.size(); ++i) {
    ranks.push_back({hosts_[i], cluster_.ranks[i].threads, cluster_.ranks[i].budget});
  }
  return {std::move(ranks), most_events};
}

void Watch::start(RankDriver& driver, std::mutex& mutex, EventLoop& loop) {
  const Lock lock(mutex);
  driver_ = &driver;
  mutex_ = &mutex;
  tracer_.emplace(rank_, world_.size(), driver, unrecorded_transport());
  if (recorded_) recorded_->record_in(tracer_->recorder());
  if (writes_files()) tracer_->start(make_collector(most_kept_events));
  if (rank_ == manager_rank) current_watch = this;
  start_timers(loop);
}

void Watch::start_timers(EventLoop& loop) {
  // Runs `action` under the lock every `period`.
  const auto every = [this, &loop](Seconds period, std::function<void()> action) {
    const auto delay = std::chrono::duration_cast<EventLoop::Delay>(period);
    loop.repeat(delay, [this, delay, action = std::move(action)] {
      const Lock lock(*mutex_);
      action();
      return delay;
    });
  };
  if (!heartbeats_) return;
  every(heartbeats_->interval(), [this, last = Clock::now()]() mutable {
    const auto now = Clock::now();
    const std::optional<Stall> stall = heartbeats_->beat(now - std::exchange(last, now));
    if (stall && !ending_.joinable()) end_job(*stall);
  });
  if (!recorded_) return;
  // So that rank 0 has nearly all that a rank did, should it be lost.
  every(500ms, [this] {
    if (!is_stopping_) tracer_->recorder().flush();
  });
  if (rank_ != manager_rank) return;
  every(10s, [this] {
    if (!is_stopping_ && tracer_->is_settled()) tracer_->compare_clocks();
  });
}

void Watch::hear(Rank from, WordSpan message) {
  tracer_->hear(from, message);
  if (tracer_->is_settled()) answered_.notify_all();
}

void Watch::settle(Lock& lock) {
  answered_.wait(lock, [this] { return tracer_->is_settled(); });
}

void Watch::compare_clocks(Lock& lock) {
  if (!writes_files() || !heartbeats_) return;
  settle(lock);
  tracer_->compare_clocks();
  settle(lock);
}

void Watch::prepare_to_stop(Lock& lock) {
  is_stopping_ = true;
  compare_clocks(lock);
}

bool Watch::wind_down() {
  is_stopping_ = true;
  if (recorded_) tracer_->recorder().sample_memory();
  tracer_->recorder().flush();
  return !heartbeats_ || heartbeats_->wind_down();
}

bool Watch::close(bool has_all_farewells) {
  if (rank_ == manager_rank) {
    if (!has_all_farewells) return false;
    if (heartbeats_) heartbeats_->release_all();
  }
  return !heartbeats_ || heartbeats_->is_released();
}

bool Watch::finish() {
  if (ending_.joinable()) ending_.join();
  return !writes_files() || write_files(*tracer_->abandon());
}

bool Watch::write_files(Collector collector) const {
  const Recording recording = collector.finish();
  const bool has_trace = write_or_say_why(write_trace, trace_path_, recording);
  const bool has_report = write_or_say_why(write_report, report_path_, recording);
  if (recording.merged_events() > 0 && !is_quiet_) {
    fmt::print(stderr, "note: the first {} events are shown one by one; {} later ones are merged\n",
               recording.kept_events(), recording.merged_events());
  }
  return has_trace && has_report;
}

void Watch::end_job(const Stall& stall) {
  std::fflush(stdout);
  fmt::print(stderr, "{}", describe_stall(stall, hosts_, *driver_, is_stopping_));
  std::optional<Collector> collector;
  if (writes_files()) collector = tracer_->abandon();
  // On a thread of its own, so that heartbeats go on and nobody blames this rank meanwhile.
  ending_ = std::thread([this, collector = std::move(collector)]() mutable {
    if (collector) {
      const Deadline deadline(60s, "stall: the trace or report could not be written in time\n");
      write_files(std::move(*collector));
    }
    if (std::count(hosts_.begin(), hosts_.end(), hosts_.front()) < std::ssize(hosts_)) {
      reap_launcher_if_it_lingers();
    }
    // MPI may wait for the very link that is cut.
    const Deadline deadline(5s, "");
    const Lock lock(*mutex_);
    io::abandon_temporaries();
    world_.abort();
  });
}

void Watch::open_profile() {
  const Lock lock(*mutex_);
  if (open_profiles_++ == 0 && !writes_files()) tracer_->start(make_collector(0));
}

void Watch::close_profile() {
  const Lock lock(*mutex_);
  if (--open_profiles_ == 0 && !writes_files()) tracer_->stop();
}

std::map<std::string, Total> Watch::totals_by_op() {
  Lock lock(*mutex_);
  tracer_->gather();
  settle(lock);
  const Collector* collector = tracer_->collector();
  if (collector == nullptr) fail("profile: the job is ending after a stall");
  return collector->totals_by_op();
}

}  // namespace tegula::watching
