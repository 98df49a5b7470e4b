#include "sim/virtual_ranks.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "io/file_kernels.hpp"
#include "session/farewell.hpp"
#include "session/pacing.hpp"

namespace tegula {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

constexpr double as_seconds(pacing::Time time) {
  return std::chrono::duration<double>(time).count();
}

constexpr double poll_interval = as_seconds(pacing::poll_interval);
constexpr double report_interval = as_seconds(pacing::report_interval);
constexpr double spin_time = as_seconds(pacing::spin_time);
constexpr double longest_rest = as_seconds(pacing::longest_rest);
constexpr double rest_when_waited_on = as_seconds(pacing::rest_when_waited_on);
constexpr double longest_tick = as_seconds(pacing::longest_tick);
constexpr double tick_when_waited_on = as_seconds(pacing::tick_when_waited_on);

}  // namespace

struct VirtualRanks::Site {
  bool is_full() const { return running == threads; }

  Rank rank;
  Index threads;
  ModelDisk& disk;
  double& clock;
  std::shared_ptr<ModelMemory> memory = std::make_shared<ModelMemory>();
  std::unique_ptr<RankDriver> driver{};
  std::deque<DiskResult> disk_results{};
  Index running = 0;
  double next_look = never;
  double last_poll = -never;
  double last_report = 0;
  double last_activity = 0;
  bool is_waited_on = false;
  /// Time that went to other work while every core ran a kernel. The next one ends so much later.
  double stolen = 0;
  double busy_seconds = 0;
};

VirtualRanks::VirtualRanks(const PlanSettings& settings, const Cluster& cluster)
    : settings_(settings),
      machine_(settings.machine),
      network_(cluster, machine_, [this](Rank rank, double time) { notice(site_of(rank), time); }) {
  const std::shared_ptr<const Policies>& given = settings.options.policies;
  for (Rank rank = 0; rank < cluster.size(); ++rank) {
    const RankFacts& facts = cluster[rank];
    if (facts.machine == std::ssize(disks_)) disks_.emplace_back(machine_.disk);
    Site& site = *sites_.emplace_back(
        std::make_unique<Site>(Site{rank, facts.threads, disks_.back(), network_.clock(rank)}));
    const auto policies = std::make_shared<Policies>(given ? *given : Policies{});
    policies->allocator = site.memory;
    site.driver = std::make_unique<RankDriver>(
        WorkerSettings{rank, facts.threads, facts.budget, may_spill(settings), policies,
                       record_bytes_at(rank, cluster.size())},
        rank == manager_rank ? std::make_unique<Manager>(cluster, given, look_ahead_for(cluster))
                             : nullptr,
        network_.transport(rank), services_for(site));
  }
}

VirtualRanks::~VirtualRanks() = default;

RankDriver::Services VirtualRanks::services_for(Site& site) {
  const auto use_disk = [this, &site](const DiskRequest& request) {
    auto [time, result] = site.disk.serve(request, site.clock);
    if (result.copy == nullptr) return;
    site.disk_results.push_back(std::move(result));
    schedule(Event::Kind::disk_done, site, time);
  };
  // An effect that is destroyed uncommitted undoes its preparations.
  const auto commit = [this, &site](std::unique_ptr<Effect> /*effect*/) {
    const double syncing = std::exchange(unsynced_bytes_, 0) / machine_.disk.write_bytes_per_second;
    schedule(Event::Kind::committed, site, site.clock + machine_.disk.commit_seconds + syncing);
  };
  return {use_disk, commit, nullptr};
}

Manager& VirtualRanks::manager() const { return *site_of(manager_rank).driver->manager(); }

void VirtualRanks::submit(Submission submission) {
  Site& site = site_of(manager_rank);
  // The ranks go on while the program builds the window, on one of rank 0's cores.
  const double building =
      machine_.runtime.node_seconds * static_cast<double>(submission.values.size());
  const double built = now_ + building;
  if (site.is_full()) site.stolen += building;
  while (!events_.empty() && events_.top().time <= built) step();
  now_ = built;
  manager().submit(std::move(submission));
  site.driver->stir_manager();
  look_at(site, now_);
}

void VirtualRanks::wait(const Outcome& outcome, bool urgent) {
  if (urgent && !outcome.settled()) {
    manager().await(outcome);
    site_of(manager_rank).driver->stir_manager();
    look_at(site_of(manager_rank), now_);
  }
  while (!outcome.settled()) ensure(step(), "some rank can go on while the program waits");
}

FailurePtr VirtualRanks::take_failure(const Outcome& outcome) {
  return manager().take_failure(outcome);
}

void VirtualRanks::run_until_quiet() {
  while (step()) {
  }
}

void VirtualRanks::schedule(Event::Kind kind, const Site& site, double time, Job* job) {
  events_.push({std::max(time, now_), events_so_far_++, job, site.rank, kind});
}

bool VirtualRanks::step() {
  if (events_.empty()) return false;
  const Event event = events_.top();
  events_.pop();
  now_ = event.time;
  Site& site = site_of(event.rank);
  if (event.kind == Event::Kind::look) {
    // An earlier look may have taken this one's place.
    if (now_ < site.next_look) return true;
    site.next_look = never;
  } else if (event.kind == Event::Kind::kernel_end && site.stolen > 0) {
    site.busy_seconds += site.stolen;
    schedule(event.kind, site, now_ + std::exchange(site.stolen, 0), event.job);
    return true;
  }
  const double start = site.clock = std::max(site.clock, now_);
  const bool interrupts_kernel = site.is_full() && event.kind != Event::Kind::kernel_end;
  handle(event, site);
  if (interrupts_kernel) site.stolen += site.clock - start;
  start_tasks(site);
  plan_next_look(site);
  return true;
}

void VirtualRanks::handle(const Event& event, Site& site) {
  RankDriver& driver = *site.driver;
  Worker& worker = driver.worker();
  if (event.kind == Event::Kind::kernel_end) {
    --site.running;
    site.clock += machine_.runtime.task_seconds;
    worker.finish(*event.job, {});
  } else if (event.kind == Event::Kind::disk_done) {
    worker.disk_done(site.disk_results.front());
    site.disk_results.pop_front();
  } else if (event.kind == Event::Kind::committed) {
    manager().committed(nullptr);
    driver.stir_manager();
  }
  driver.serve_worker();
  if (event.kind != Event::Kind::kernel_end || worker.ready_count() == 0 ||
      site.clock - site.last_poll >= poll_interval) {
    communicate(site);
  }
  site.last_activity = site.clock;
}

void VirtualRanks::communicate(Site& site) {
  RankDriver& driver = *site.driver;
  site.last_poll = site.clock;
  driver.poll();
  if (driver.report_is_due(site.clock >= site.last_report + report_interval)) {
    driver.send_report();
    site.last_report = site.clock;
  }
  if (driver.manager_needs_service()) serve_manager(site);
}

void VirtualRanks::serve_manager(Site& site) {
  const bool has_completions = site.driver->has_reports();
  const double start = site.clock;
  Index charged_tasks = manager().tasks_placed();
  auto charged_until = std::chrono::steady_clock::now();
  // A batch leaves only after the work that has gone into it.
  const auto charge = [&] {
    if (settings_.times_manager) {
      const auto from = std::exchange(charged_until, std::chrono::steady_clock::now());
      site.clock += std::chrono::duration<double>(charged_until - from).count();
    } else {
      const Index before = std::exchange(charged_tasks, manager().tasks_placed());
      site.clock +=
          machine_.runtime.manager_task_seconds * static_cast<double>(charged_tasks - before);
    }
  };
  network_.before_sending = std::cref(charge);
  site.driver->serve_manager();
  network_.before_sending = nullptr;
  charge();
  manager_seconds_ += site.clock - start;
  if (has_completions) last_completion_ = site.clock;
}

void VirtualRanks::start_tasks(Site& site) {
  Worker& worker = site.driver->worker();
  while (!site.is_full()) {
    Job* job = worker.start_next();
    if (job == nullptr) break;
    const Work work = reader_.work_of(*job);
    if (work.name == io::WriteBox::kernel) unsynced_bytes_ += work.bytes;
    const double seconds =
        seconds_for(work, machine_) + static_cast<double>(site.memory->take_fresh_bytes()) /
                                          machine_.shared_memory.fresh_bytes_per_second;
    ++site.running;
    site.busy_seconds += seconds;
    schedule(Event::Kind::kernel_end, site, site.clock + seconds, job);
  }
  // Tasks that were skipped for a failure may have left something to send.
  site.driver->serve_worker();
}

void VirtualRanks::look_at(Site& site, double time) {
  time = std::max({time, site.clock, now_});
  if (time >= site.next_look) return;
  site.next_look = time;
  schedule(Event::Kind::look, site, time);
}

void VirtualRanks::notice(Site& site, double time) {
  if (time >= site.next_look) return;
  if (site.is_full()) {
    const double tick = site.is_waited_on ? tick_when_waited_on : longest_tick;
    const double ticks = std::floor(std::max(0.0, time - site.clock) / tick) + 1;
    time = std::max(time, site.clock + ticks * tick);
  } else if (const double idle = time - site.last_activity; idle > spin_time) {
    // On average, half of a rest is left.
    time += std::min(idle / 8, site.is_waited_on ? rest_when_waited_on : longest_rest) / 2;
  }
  look_at(site, time);
}

void VirtualRanks::plan_next_look(Site& site) {
  RankDriver& driver = *site.driver;
  const bool must_manage = driver.manager_needs_service();
  site.is_waited_on = must_manage || driver.worker().has_open_transfers();
  // What was planned for a rank that has since begun a kernel would come too early.
  if (site.is_full() && site.next_look < site.clock + tick_when_waited_on / 2)
    site.next_look = never;
  double due = must_manage ? site.clock : network_.next_arrival(site.rank);
  if (driver.unreported() > 0) due = std::min(due, site.last_report + report_interval);
  notice(site, due);
}

Stats VirtualRanks::stats() const {
  Stats stats{.ranks = std::ssize(sites_),
              .seconds = last_completion_,
              .manager_seconds = manager_seconds_,
              .per_rank = std::vector<RankStats>(sites_.size())};
  for (const auto& site : sites_) {
    add_farewell(stats, site->rank, farewell_of(*site->driver, site->busy_seconds));
  }
  return stats;
}

}  // namespace tegula
