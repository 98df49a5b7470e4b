#pragma once

#include <functional>
#include <memory>

#include "manager/manager.hpp"
#include "session/launch_tree.hpp"
#include "session/pacing.hpp"
#include "transport/transport.hpp"
#include "worker/device_queues.hpp"
#include "worker/plan_runner.hpp"

namespace tegula {

/// Joins one rank's worker, and on rank 0 the manager, to a transport. It has no threads or clock,
/// so the real session and the simulated one share it. Calls must not overlap.
class RankDriver {
 public:
  /// What blocks, and so is for the owner to run in the background.
  struct Services {
    std::function<void(const DiskRequest&)> use_disk;
    std::function<void(std::unique_ptr<Effect>)> commit;
    /// A message on a channel that belongs to the session.
    std::function<void(Rank, WordSpan)> hear;
    /// Called, if set, before the worker hears that a job has run on its device.
    std::function<void(const Job&, bool failed)> ran_on_device{};
    /// If set, it runs a device's compilations, and may let other calls in meanwhile.
    Device::SlowRunner compile{};
  };

  RankDriver(WorkerSettings settings, std::unique_ptr<Manager> manager, Transport& transport,
             Services services);

  Worker& worker() { return worker_; }
  /// Null except on rank 0.
  Manager* manager() { return manager_.get(); }

  /// Hands what has arrived to the worker and the manager. False if nothing had.
  bool poll();
  /// Carries out the worker's instructions, but for its report and those for its device.
  void serve_worker();
  /// Enqueues what the worker has for its device, and tells it what has ended there. False if
  /// nothing has moved.
  bool serve_device();
  bool has_device_requests() { return !worker_.instructions().device.empty(); }
  bool device_needs_service() { return has_device_requests() || (queues_ && queues_->busy()); }
  bool device_has_jobs() const { return queues_ && queues_->has_jobs(); }
  std::size_t unreported() {
    const Instructions& out = worker_.instructions();
    return out.report.size() + out.ended_runs.size() + run_ends_.whole.size();
  }
  /// `has_waited`: the last report is older than `pacing::report_interval`.
  bool report_is_due(bool has_waited) {
    const std::size_t count = unreported();
    return count >= pacing::tasks_per_report || (count > 0 && (has_waited || worker_.idle()));
  }
  void send_report();
  /// Lets the manager place tasks, sends its batches, and retires what is done.
  void serve_manager();
  bool manager_needs_service() const {
    return manager_ && (manager_stirred_ || manager_->can_advance());
  }
  bool has_reports() const { return !reports_.empty(); }
  /// Call after giving the manager an event from outside.
  void stir_manager() { manager_stirred_ = true; }

  void send(Rank to, Words message);
  Index messages_sent() const { return messages_sent_; }

 private:
  /// A message from the manager, in its turn.
  void obey(WordSpan message);
  void hear_launch(Words message);
  void dispatch(Rank to, const Batch& batch);
  void dispatch(Launcher::Dispatch& item);
  void send_to_children(const Words& message);
  void report_ended_runs(Report& report);

  Rank rank_;
  Worker worker_;
  PlanRunner plans_;
  std::unique_ptr<DeviceQueues> queues_;
  std::vector<DeviceResult> device_results_;
  std::unique_ptr<Manager> manager_;
  Transport& transport_;
  Services services_;
  std::optional<Stamper> stamper_;
  Sequencer sequencer_;
  RunEnds run_ends_;
  Arrivals arrivals_;
  std::vector<std::pair<Rank, Report>> reports_;
  bool manager_stirred_ = false;
  Index messages_sent_ = 0;
};

/// The failure that `effect` meets as it commits, if any. Also destroys the effect.
FailurePtr commit_effect(std::unique_ptr<Effect> effect);

}  // namespace tegula
