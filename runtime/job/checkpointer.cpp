#include "job/checkpointer.hpp"

#include <csignal>
#include <ctime>

#include "base/fail.hpp"
#include "session/session_access.hpp"

namespace tegula::job {
namespace {

using namespace std::chrono_literals;
using checkpoint::Snapshot;

/// A stretch ends after so much estimated work for each thread, which is about a tenth of a second,
/// or when the interpreter has spent that long on it.
constexpr double stretch_work_per_thread = 2e9;
constexpr auto stretch_time = 100ms;
/// In usual stretches.
constexpr double long_stretch = 20;

/// A checkpoint that is due is tried at so many points in a row before the tries are spaced.
constexpr Index eager_looks = 200;

/// By this thread, so that waits do not count.
std::chrono::nanoseconds time_used() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Error stop_error() { return {ErrorKind::stopped, "stopped"}; }

/// How long a stop waits for the next point at which the job can save.
std::chrono::milliseconds patience_for(int signal, bool would_lose_much) {
  // mpirun kills its ranks a second after it has sent them SIGTERM.
  if (signal != SIGUSR1) return would_lose_much ? 2s : 200ms;
  return would_lose_much ? 20s : 2s;
}

}  // namespace

Checkpointer::Checkpointer(const std::string& folder, const CheckpointOptions& options)
    : store_(folder, options, [this] { before_replacing(); }),
      stretch_work_(stretch_work_per_thread * static_cast<double>(SessionAccess::threads())) {
  listen_for_stop();
}

Checkpointer::~Checkpointer() {
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  thread_.join();
}

std::optional<Snapshot> Checkpointer::restore() {
  std::optional<Snapshot> snapshot = store_.restore();
  set_interruptible(true);
  return snapshot;
}

void Checkpointer::offer(bool starts_round, const std::function<Snapshot()>& take_snapshot) {
  if (std::exchange(is_at_start_, false)) {
    if (stop_signal() != 0) throw stop_error();
    return;
  }
  const bool is_due = should_save();
  const auto start = Clock::now();
  if (!is_worth_a_look(starts_round, is_due, start)) return;

  const auto used_before = time_used();
  work_at_look_ = graph_.work_added();
  const bool has_saved = look(take_snapshot(), starts_round, is_due);
  constexpr int time_between_looks = 40;
  next_look_ = has_saved ? start : start + (time_used() - used_before) * time_between_looks;
}

bool Checkpointer::look(Snapshot snapshot, bool starts_round, bool is_due) {
  const checkpoint::Footprint footprint = footprint_of(snapshot);
  if (!footprint.can_be_saved || !can_hand_on(footprint, starts_round)) {
    if (is_due) put_off(snapshot.line, footprint);
    return false;
  }
  // Up to three are held at once, and each keeps its tensors' buffers from being used again.
  const bool can_hold = footprint.bytes <= SessionAccess::memory() / 16;
  // Running ahead of a long stretch gains little, and delays a checkpoint by all of the next.
  const bool is_long = graph_.work_added() - work_at_stretch_ >= long_stretch * stretch_work_;
  end_stretch(can_hold ? std::optional(snapshot) : std::nullopt);
  if (!is_long && !should_save()) return false;
  graph_.synchronize();
  if (!should_save()) return false;
  save(std::move(snapshot));
  if (stop_signal() != 0) throw stop_error();
  return true;
}

bool Checkpointer::should_save() const {
  return stop_signal() != 0 || store_.interval_has_passed();
}

bool Checkpointer::is_worth_a_look(bool starts_round, bool is_due, Clock::time_point now) const {
  const double work = graph_.work_added() - (starts_round ? work_at_stretch_ : work_at_look_);
  if (work >= stretch_work_) return true;
  if (is_due) return refusals_ < eager_looks || now >= next_look_;
  // With nothing pending, a print or a save may have just happened, which a stop should not repeat.
  return now >= next_look_ && (!graph_.has_pending() || now - stretch_start_ >= stretch_time);
}

/// Handing on makes each named value exist whole, though it might have streamed into its readers.
/// What goes round a loop is worth that even if it has to be spilled.
bool Checkpointer::can_hand_on(const checkpoint::Footprint& footprint, bool starts_round) const {
  return footprint.pending_bytes <=
         (starts_round ? graph_.settings().capacity / 2 : SessionAccess::memory() / 8);
}

void Checkpointer::put_off(Index line, const checkpoint::Footprint& footprint) {
  if (refusals_++ == 0) warning_time_ = Clock::now() + 1min;
  if (Clock::now() < warning_time_) return;
  warning_time_ = Clock::time_point::max();
  fmt::print(stderr, "warning: a checkpoint is overdue, and cannot be taken at line {}: {}\n", line,
             footprint.can_be_saved
                 ? "the variables are too large to exist whole"
                 : "a variable has a past from track(); track it anew in each round");
}

void Checkpointer::end_stretch(std::optional<Snapshot> snapshot) {
  Stretch stretch{graph_.demand(nullptr), std::move(snapshot)};
  std::unique_lock lock(mutex_);
  stretches_.push_back(std::move(stretch));
  if (stretches_.size() > 1) {
    const std::shared_ptr<Outcome> before = stretches_.end()[-2].done;
    lock.unlock();
    graph_.wait(*before);
    lock.lock();
    // The thread counts from the front, and so must not have counted yet.
    if (is_interruptible_) stretches_.erase(stretches_.begin(), stretches_.end() - 2);
  }
  work_at_stretch_ = graph_.work_added();
  stretch_start_ = Clock::now();
}

void Checkpointer::save(Snapshot snapshot) {
  set_interruptible(false);
  store_.save(std::move(snapshot));
  stretches_.clear();
  refusals_ = 0;
  set_interruptible(true);
}

void Checkpointer::stop() {
  set_interruptible(false);
  graph_.cancel();
  // Throws what failed before the stop.
  graph_.synchronize();
  if (stretches_done_ > 0 && stretches_[stretches_done_ - 1].snapshot) {
    Snapshot snapshot = std::move(*stretches_[stretches_done_ - 1].snapshot);
    stretches_.clear();
    store_.save(std::move(snapshot));
  }
  finish();
  throw Error(ErrorKind::stopped, fmt::format("stopped by {}; --resume goes on from {}",
                                              signal_name(stop_signal()), newest()));
}

void Checkpointer::finish() {
  set_interruptible(false);
  // So that the folder says whose it is.
  store_.save_start();
}

void Checkpointer::before_replacing() {
  store_.save_start();
  const std::lock_guard lock(mutex_);
  for (Stretch& stretch : stretches_) stretch.snapshot.reset();
}

void Checkpointer::watch_for_stop() {
  std::unique_lock lock(mutex_);
  Clock::time_point last_calm = Clock::now();
  while (!ended_.wait_for(lock, 25ms, [this] { return has_ended_; })) {
    const int signal = stop_signal();
    if (signal == 0) last_calm = Clock::now();
    const bool would_lose_much = !stretches_.empty() && !stretches_.back().snapshot;
    if (!is_interruptible_ || Clock::now() - last_calm < patience_for(signal, would_lose_much))
      continue;
    while (stretches_done_ < stretches_.size() && stretches_[stretches_done_].done->settled()) {
      ++stretches_done_;
    }
    is_interruptible_ = false;
    graph_.interrupt(stop_error());
  }
}

void Checkpointer::set_interruptible(bool allowed) {
  const std::lock_guard lock(mutex_);
  is_interruptible_ = allowed;
}

}  // namespace tegula::job
