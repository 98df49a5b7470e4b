#pragma once

#include <deque>
#include <memory>
#include <queue>
#include <vector>

#include "session/rank_driver.hpp"
#include "sim/kernel_cost.hpp"
#include "sim/model_network.hpp"
#include "sim/model_storage.hpp"
#include "sim/planner.hpp"

namespace tegula {

inline bool may_spill(const PlanSettings& settings) { return settings.options.spill_dir != "none"; }

/// Every rank's driver in one loop of timed events. It plays the part of `Engine`, and looks at the
/// transport when that would: between tasks, on a timer during them, and with back-off when idle.
class VirtualRanks final : public Backend {
 public:
  VirtualRanks(const PlanSettings& settings, const Cluster& cluster);
  VirtualRanks(const VirtualRanks&) = delete;
  VirtualRanks& operator=(const VirtualRanks&) = delete;
  ~VirtualRanks();

  void begin() override {}
  void submit(Submission submission) override;
  void wait(const Outcome& outcome, bool urgent) override;
  FailurePtr take_failure(const Outcome& outcome) override;

  void run_until_quiet();
  Stats stats() const;

 private:
  struct Site;
  struct Event {
    enum class Kind : std::uint8_t { look, kernel_end, disk_done, committed };
    /// Puts the earliest at the top of a heap.
    bool operator<(const Event& other) const {
      return time != other.time ? time > other.time : sequence > other.sequence;
    }

    double time;
    Index sequence;
    Job* job;
    Rank rank;
    Kind kind;
  };

  Site& site_of(Rank rank) const { return *sites_[static_cast<std::size_t>(rank)]; }
  Manager& manager() const;
  RankDriver::Services services_for(Site& site);
  void schedule(Event::Kind kind, const Site& site, double time, Job* job = nullptr);
  /// False if nothing is left to happen.
  bool step();
  void handle(const Event& event, Site& site);
  void communicate(Site& site);
  void serve_manager(Site& site);
  void start_tasks(Site& site);
  void look_at(Site& site, double time);
  /// Has the rank look when it would notice something that happens at `time`.
  void notice(Site& site, double time);
  void plan_next_look(Site& site);

  const PlanSettings& settings_;
  const MachineModel& machine_;
  WorkReader reader_;
  ModelNetwork network_;
  std::deque<ModelDisk> disks_;
  std::vector<std::unique_ptr<Site>> sites_;
  std::priority_queue<Event> events_;
  Index events_so_far_ = 0;
  double now_ = 0;
  double last_completion_ = 0;
  double manager_seconds_ = 0;
  /// What saves have written since the last commit, which has to wait for it to reach the disk.
  double unsynced_bytes_ = 0;
};

}  // namespace tegula
