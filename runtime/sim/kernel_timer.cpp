#include "sim/kernel_timer.hpp"

#include <chrono>

#include "base/fail.hpp"
#include "kernels/cpu/blis.hpp"
#include "passes/pass.hpp"
#include "session/rank_driver.hpp"

namespace tegula {

KernelTimer::KernelTimer(std::optional<Index> tile) : world_(make_local_world(1)) {
  choose_blis_kernel();
  constexpr Index budget = gibibyte;
  const Cluster cluster{{{0, 1, budget}}};
  const auto commit = [this](std::unique_ptr<Effect> effect) {
    driver_->manager()->committed(commit_effect(std::move(effect)));
    driver_->stir_manager();
  };
  driver_ = std::make_unique<RankDriver>(
      WorkerSettings{.budget = budget},
      std::make_unique<Manager>(cluster, nullptr, look_ahead_for(cluster)),
      world_->transport(manager_rank), RankDriver::Services{nullptr, commit, nullptr});
  graph_ = Graph::open(*this, {1, tile, choose_passes({})});
}

KernelTimer::~KernelTimer() {
  graph_->close();
  run_until_quiet();
}

void KernelTimer::submit(Submission submission) {
  driver_->manager()->submit(std::move(submission));
  driver_->stir_manager();
}

void KernelTimer::wait(const Outcome& outcome, bool /*urgent*/) {
  run_until_quiet();
  ensure(outcome.settled(), "the rank can go on while the program waits");
}

FailurePtr KernelTimer::take_failure(const Outcome& outcome) {
  return driver_->manager()->take_failure(outcome);
}

void KernelTimer::run_until_quiet() {
  Worker& worker = driver_->worker();
  while (driver_->manager_needs_service()) {
    driver_->serve_manager();
    while (Job* job = worker.start_next()) {
      const auto start = std::chrono::steady_clock::now();
      JobResult result = run_kernel(*job);
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      timings_.push_back({reader_.work_of(*job), taken.count()});
      worker.finish(*job, std::move(result));
    }
    if (driver_->unreported() > 0) driver_->send_report();
  }
}

}  // namespace tegula
