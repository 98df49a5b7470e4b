#include <utility>

#include "session/engine.hpp"

namespace tegula {

RankDriver::Services Engine::services() {
  const auto use_disk = [this](const DiskRequest& request) {
    loop_.post_file_work([this, request] {
      const auto start = Clock::now();
      const DiskResult result = serve(spill_file_, request);
      const auto end = Clock::now();
      if (result.copy == nullptr) return;
      const Lock lock(mutex_);
      guarded([&] {
        if (auto* recorder = watch_.recorder()) recorder->disk_served(request, start, end);
        driver_.worker().disk_done(result);
        driver_.serve_worker();
      });
      wake();
    });
  };
  const auto commit = [this](std::unique_ptr<Effect> effect) {
    loop_.post_file_work(
        [this, held = std::make_shared<std::unique_ptr<Effect>>(std::move(effect))] {
          const FailurePtr failure = commit_effect(std::move(*held));
          const Lock lock(mutex_);
          driver_.manager()->committed(failure);
          driver_.stir_manager();
          wake();
        });
  };
  // The device keeps no times for us, so a job lasts from the end of the one before it.
  const auto ran_on_device = [this](const Job& job, bool failed) {
    const auto end = Clock::now();
    const auto start = std::exchange(device_free_since_, end);
    busy_time_ += end - start;
    if (auto* recorder = watch_.recorder()) {
      recorder->task_ran(job, watching::on_device, start, end, failed);
    }
  };
  return {use_disk, commit, [this](Rank from, WordSpan message) { hear(from, message); },
          ran_on_device, [this](const std::function<void()>& work) { compile_unlocked(work); }};
}

void Engine::compile_unlocked(const std::function<void()>& work) {
  is_compiling_ = true;
  wake();
  std::exception_ptr error;
  mutex_.unlock();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  mutex_.lock();
  is_compiling_ = false;
  if (error) std::rethrow_exception(error);
}

void Engine::serve_device_in_background() {
  if (std::exchange(device_service_is_posted_, true)) return;
  loop_.post_file_work([this] {
    const Lock lock(mutex_);
    device_service_is_posted_ = false;
    guarded([this] {
      if (auto now = Clock::now(); serve_device(now)) wake();
    });
  });
}

}  // namespace tegula
