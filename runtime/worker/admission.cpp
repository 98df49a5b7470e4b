#include <algorithm>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "worker/worker.hpp"

namespace tegula {
namespace {

/// The most that jobs may reserve beyond those that can run at once.
Index look_ahead_bytes(const WorkerSettings& settings) {
  return std::min(settings.budget / 2, (192 + 64 * settings.threads) * mebibyte);
}

}  // namespace

void Worker::admit_all() {
  for (;;) {
    while (!ready_for_device_.empty()) enqueue(ready_for_device_.pop());
    start_unblocked();
    if (!ready_for_device_.empty()) continue;
    if (queued_.empty()) return;
    Job& job = *queued_.front();
    if (try_to_admit(job)) continue;
    if (admitted_jobs_ > 0 || is_moving_tiles()) return;
    reject(job);
  }
}

bool Worker::try_to_admit(Job& job) {
  if (spill_error_holds_through_ && job.order.number > *spill_error_holds_through_) {
    spill_error_.clear();
    spill_error_holds_through_.reset();
  }
  if (job.is_on_device && !make_device_room(job)) return false;
  const Index bytes = bytes_to_admit(job);
  if (!make_room(job, bytes)) return false;
  if (job.is_on_device) {
    admit_to_device(job, bytes);
  } else {
    admit(job, bytes);
  }
  return true;
}

Index Worker::bytes_for_records() const {
  // So much is part of the fixed allowance beside the budget, and covers the look-ahead.
  constexpr Index allowed = 40 * mebibyte;
  const auto tiles = static_cast<Index>(store_.copy_count());
  return std::max<Index>(0, tiles * settings_.record_bytes - allowed);
}

Index Worker::bytes_to_admit(Job& job) const {
  Index bytes = job.order.scratch;
  if (!job.is_on_device) {
    job.inherits = can_inherit(job);
    for (const TileCopy* output : job.outputs.subspan(job.inherits ? 1 : 0)) {
      bytes += output->buffer.size;
    }
  }
  for (const Use& use : job.uses) {
    const TileCopy& copy = *use.copy;
    const bool is_away = copy.place == Place::disk || copy.place == Place::device;
    if (!is_away || copy.first_later_use != &use) continue;
    if (!job.is_on_device || copy.device.place == DevicePlace::none) bytes += copy.buffer.size;
  }
  return bytes;
}

Index Worker::excess_with(Index bytes) const {
  return store_.charged() + scratch_ + bytes + bytes_for_records() - settings_.budget;
}

bool Worker::make_room(Job& job, Index bytes) {
  // A small tile comes unasked, on a standing credit.
  const bool comes_anyway =
      job.order.kind == OrderKind::receive && !job.order.is_object && bytes <= small_tile_bytes;
  if (bytes == 0 || comes_anyway) return true;
  if (excess_with(bytes) > 0 && (may_write() || device() != nullptr)) {
    // What admitted jobs have reserved mostly comes back, so only the rest is reason to spill.
    // A quarter of the budget is cleared for looking ahead, so the disk works while kernels run.
    const Index budget = settings_.budget - bytes_for_records();
    const Index settled = store_.charged() + scratch_ - reserved_ahead_ - store_.being_written();
    const Index surplus = settled + std::max(bytes, budget / 4) - budget;
    if (surplus > 0) store_.evict(std::max(surplus, budget / 32), job, may_write());
  }
  const bool is_far_ahead = admitted_jobs_ - device_jobs_ >= settings_.threads &&
                            reserved_ahead_ + bytes > look_ahead_bytes(settings_);
  return excess_with(bytes) <= 0 && !is_far_ahead;
}

void Worker::begin(Job& job, Index bytes) {
  queued_.pop_front();
  ++admitted_jobs_;
  job.reserved = bytes;
  reserved_ahead_ += bytes;
  scratch_ += job.order.scratch;
  if (job.order.kind != OrderKind::run) ++open_transfers_;
  for (Use& use : job.uses) {
    TileCopy& copy = *use.copy;
    copy.first_later_use = std::exchange(use.next, nullptr);
    ++(job.is_on_device ? copy.device.pins : copy.pins);
    store_.update(copy);
  }
}

void Worker::read_back(TileCopy& copy) {
  if (store_.start_reading(copy)) return;
  copy.cause = report_no_memory(copy.buffer.size);
  copy.place = Place::memory;
}

void Worker::admit(Job& job, Index bytes) {
  begin(job, bytes);
  for (TileCopy* output : job.outputs.subspan(job.inherits ? 1 : 0)) {
    store_.charge(*output, output->buffer.size);
  }
  for (Use& use : job.uses) {
    TileCopy& copy = *use.copy;
    if (copy.place == Place::disk) read_back(copy);
    if (copy.place == Place::device) request_download(copy);
    if (copy.is_readable()) continue;
    use.next = std::exchange(copy.waiting, &use);
    ++job.missing;
  }
  if (job.missing == 0) become_ready(job);
}

std::string Worker::describe_shortage(Index bytes) {
  std::string advice = "raise --memory, or choose a smaller --tile";
  if (!spill_error_.empty()) {
    advice = fmt::format("{}; free some space there, choose another --spill-dir, or raise --memory",
                         spill_error_);
    if (!spill_error_holds_through_) spill_error_holds_through_ = queued_.back()->order.number;
  } else if (bytes_for_records() > settings_.budget / 2) {
    advice = fmt::format("most of it is the records of {} small tiles, so choose a larger --tile",
                         store_.copy_count());
  } else if (!settings_.may_spill) {
    advice = "raise --memory, allow spilling with --spill-dir, or choose a smaller --tile";
  }
  const Index needed = store_.charged() + bytes_for_records() + bytes;
  return fmt::format(
      "out of memory: the work needs at least {} ({} bytes) at once, but the budget leaves {} for "
      "tiles; {}",
      describe_size(needed), needed, describe_size(settings_.budget), advice);
}

void Worker::reject(Job& job) {
  Cause cause = job.order.number <= cancel_through_ ? Cause::cancelled : Cause::none;
  for (const Use& use : job.uses) {
    if (use.copy->cause != Cause::none) cause = use.copy->cause;
  }
  if (cause == Cause::none) {
    cause = report_fault(
        ErrorKind::failed,
        job.is_on_device ? describe_device_shortage(job) : describe_shortage(bytes_to_admit(job)),
        job.order.number);
  }
  // A cause needs no device to be passed on.
  job.is_on_device = false;
  begin(job, 0);
  if (job.order.kind == OrderKind::run) {
    complete(job, cause);
  } else {
    refuse_transfer(job, cause);
  }
}

}  // namespace tegula
