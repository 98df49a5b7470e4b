#include <fmt/core.h>

#include "io/temporary_files.hpp"
#include "session/engine.hpp"
#include "session/farewell.hpp"

namespace tegula {
namespace {

using namespace std::chrono_literals;

double seconds_in(std::chrono::steady_clock::duration time) {
  return std::chrono::duration<double>(time).count();
}

std::unique_ptr<Manager> manager_for(Rank rank, const Agreement& agreement) {
  if (rank != manager_rank) return nullptr;
  return std::make_unique<Manager>(agreement.cluster, agreement.options.policies,
                                   look_ahead_for(agreement.cluster));
}

}  // namespace

Engine::Engine(Rank rank, World& world, const Agreement& agreement)
    : rank_(rank),
      world_(world),
      watch_(rank, world, agreement),
      transport_(watch_.transport()),
      may_spin_(agreement.may_spin),
      spill_file_(agreement.spill_dir),
      driver_({rank, agreement.cluster[rank].threads, agreement.cluster[rank].budget,
               !agreement.spill_dir.empty(), agreement.options.policies,
               record_bytes_at(rank, world.size()), agreement.devices.opener_for(rank)},
              manager_for(rank, agreement), transport_, services()),
      threads_wanted_(agreement.cluster[rank].threads),
      last_activity_(Clock::now()) {
  stats_.ranks = world.size();
  stats_.device = name_of(agreement.graph.device);
  if (rank == manager_rank) stats_.per_rank.resize(agreement.cluster.ranks.size());
  if (rank == manager_rank && !agreement.options.quiet.value_or(false) &&
      ProgressBar::has_terminal()) {
    bar_.emplace();
    loop_.repeat(200ms, [this] {
      const Lock lock(mutex_);
      bar_->show(driver_.manager()->progress());
      return 200ms;
    });
  }
  watch_.start(driver_, mutex_, loop_);
  loop_.repeat(1ms, [this] { return tick(); });
  for (int thread = 0; thread < threads_wanted_; ++thread) {
    threads_.emplace_back([this, thread] { guarded([&] { work(thread); }); });
  }
}

void Engine::stop_all() {
  Lock lock(mutex_);
  watch_.prepare_to_stop(lock);
  // Batches that only free tiles go first, since nothing may follow the stop.
  while (driver_.manager_needs_service()) driver_.serve_manager();
  for (Rank rank = 1; rank < world_.size(); ++rank) driver_.send(rank, packed(Channel::stop));
  stopping_ = true;
  wake();
}

void Engine::hear(Rank from, WordSpan message) {
  const auto channel = unpack<Channel>(message);
  if (channel == Channel::collective) {
    mailbox_.deliver(from, message.subspan(1));
  } else if (channel == Channel::trace) {
    watch_.hear(from, message);
  } else if (channel == Channel::farewell) {
    add_farewell(stats_, from, message);
    ++farewells_;
  } else {
    mailbox_.close(from);
    stopping_ = stopping_ || channel == Channel::stop;
  }
}

void Engine::say_farewell_if_done() {
  if (!said_farewell_ && driver_.worker().idle() && watch_.wind_down()) {
    said_farewell_ = true;
    Words farewell = farewell_of(driver_, seconds_in(busy_time_));
    if (rank_ == manager_rank) {
      hear(rank_, farewell);
    } else {
      driver_.send(manager_rank, std::move(farewell));
    }
  }
  stopped_ = said_farewell_ && watch_.close(farewells_ == world_.size()) && !transport_.busy();
  if (stopped_) watcher_wake_.notify_all();
}

Stats Engine::join() {
  for (std::thread& thread : threads_) thread.join();
  loop_.stop();
  if (bar_) bar_->clear();
  has_lost_files_ = !watch_.finish();
  stats_.seconds = first_node_ ? seconds_in(last_completion_ - *first_node_) : 0;
  stats_.manager_seconds = seconds_in(manager_time_);
  return stats_;
}

void Engine::abort_job(const std::exception& error) {
  fmt::print(stderr, "rank {} cannot go on: {}\n", rank_, error.what());
  io::abandon_temporaries();
  world_.abort();
}

}  // namespace tegula
