#include "kernels/cuda/lanes.hpp"

#include <utility>

namespace tegula::cuda {

void Lanes::catch_up() {
  if (main_has_work_) {
    const std::uint64_t now = main_.record();
    for (const Stream& lane : streams_) lane.order_after(main_, now);
    tasks_.clear();
    main_has_work_ = false;
  }
  while (!tasks_.empty() && streams_[tasks_.front().lane].has_passed(tasks_.front().end)) {
    tasks_.pop_front();
  }
}

void Lanes::enter(Footprint footprint, std::optional<std::size_t> named) {
  catch_up();
  // A task follows the one before it if it must wait for that, so a chain keeps to one lane.
  std::size_t lane = tasks_.empty() ? 0 : tasks_.back().lane;
  std::array<std::uint64_t, count> awaited{};
  for (const Task& task : tasks_) {
    if (task.footprint.conflicts_with(footprint)) awaited[task.lane] = task.end;
  }
  if (tasks_.empty() || awaited[lane] != tasks_.back().end) lane = (lane + 1) % count;
  lane = named.value_or(lane);
  for (std::size_t other = 0; other < count; ++other) {
    streams_[lane].order_after(streams_[other], awaited[other]);
  }
  tasks_.push_back({std::move(footprint), lane});
  current_ = lane;
}

void Lanes::leave() {
  if (!current_) return;
  Stream& lane = streams_[*std::exchange(current_, std::nullopt)];
  tasks_.back().end = lane.record();
  main_.order_after(lane, tasks_.back().end);
}

CUstream Lanes::stream_for_work() {
  if (current_) return streams_[*current_].handle();
  main_has_work_ = true;
  return main_.handle();
}

void Lanes::order_after(const Stream& other, std::uint64_t number) {
  main_.order_after(other, number);
  if (main_has_work_) return;
  for (const Stream& lane : streams_) lane.order_after(other, number);
}

}  // namespace tegula::cuda
