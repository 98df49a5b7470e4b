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

/// Takes a use off the head of its tile's list of later uses, and pins the tile.
void pin(Use& use, TileStore& store) {
  TileCopy& copy = *use.copy;
  copy.first_later_use = std::exchange(use.next, nullptr);
  ++copy.pins;
  store.update(copy);
}

}  // namespace

void Worker::admit_all() {
  for (;;) {
    start_unblocked();
    if (queued_.empty()) return;
    Job& job = *queued_.front();
    const Index bytes = bytes_to_admit(job);
    if (make_room(job, bytes)) {
      admit(job, bytes);
    } else if (admitted_jobs_ == 0 && store_.being_written() == 0) {
      reject(job, bytes);
    } else {
      return;
    }
  }
}

Index Worker::bytes_for_records() const {
  // So much is part of the fixed allowance beside the budget, and covers the look-ahead.
  constexpr Index allowed = 40 * mebibyte;
  const auto tiles = static_cast<Index>(store_.copy_count());
  return std::max<Index>(0, tiles * settings_.record_bytes - allowed);
}

Index Worker::bytes_to_admit(Job& job) const {
  job.inherits = can_inherit(job);
  Index bytes = job.order.scratch;
  for (const TileCopy* output : job.outputs.subspan(job.inherits ? 1 : 0)) {
    bytes += output->buffer.size;
  }
  for (const Use& use : job.uses) {
    const bool is_first_use = use.copy->first_later_use == &use;
    if (use.copy->place == Place::disk && is_first_use) bytes += use.copy->buffer.size;
  }
  return bytes;
}

bool Worker::make_room(Job& job, Index bytes) {
  // A small tile comes unasked, on a standing credit.
  const bool comes_anyway =
      job.order.kind == OrderKind::receive && !job.order.is_object && bytes <= small_tile_bytes;
  if (bytes == 0 || comes_anyway) return true;
  const Index budget = settings_.budget - bytes_for_records();
  if (spill_error_holds_through_ && job.order.number > *spill_error_holds_through_) {
    spill_error_.clear();
    spill_error_holds_through_.reset();
  }
  const auto excess = [&] { return store_.charged() + scratch_ + bytes - budget; };
  if (excess() > 0 && settings_.may_spill && spill_error_.empty()) {
    // What admitted jobs have reserved mostly comes back, so only the rest is reason to spill.
    // A quarter of the budget is cleared for looking ahead, so the disk works while kernels run.
    const Index settled = store_.charged() + scratch_ - reserved_ahead_ - store_.being_written();
    const Index surplus = settled + std::max(bytes, budget / 4) - budget;
    if (surplus > 0) store_.evict(std::max(surplus, budget / 32), job);
  }
  const bool is_far_ahead =
      admitted_jobs_ >= settings_.threads && reserved_ahead_ + bytes > look_ahead_bytes(settings_);
  return excess() <= 0 && !is_far_ahead;
}

void Worker::admit(Job& job, Index bytes) {
  queued_.pop_front();
  ++admitted_jobs_;
  job.reserved = bytes;
  reserved_ahead_ += bytes;
  scratch_ += job.order.scratch;
  if (job.order.kind != OrderKind::run) ++open_transfers_;
  for (TileCopy* output : job.outputs.subspan(job.inherits ? 1 : 0)) {
    store_.charge(*output, output->buffer.size);
  }
  for (Use& use : job.uses) {
    pin(use, store_);
    TileCopy& copy = *use.copy;
    if (copy.place == Place::disk && !store_.start_reading(copy)) {
      copy.cause = report_no_memory(copy.buffer.size);
      copy.place = Place::memory;
    }
    if (copy.is_readable()) continue;
    use.next = std::exchange(copy.waiting, &use);
    ++job.missing;
  }
  if (job.missing == 0) become_ready(job);
}

void Worker::reject(Job& job, Index bytes) {
  Cause cause = job.order.number <= cancel_through_ ? Cause::cancelled : Cause::none;
  for (const Use& use : job.uses) {
    if (use.copy->cause != Cause::none) cause = use.copy->cause;
  }
  if (cause == Cause::none) {
    std::string advice = "raise --memory, or choose a smaller --tile";
    if (!spill_error_.empty()) {
      advice = fmt::format(
          "{}; free some space there, choose another --spill-dir, or raise --memory", spill_error_);
      if (!spill_error_holds_through_) spill_error_holds_through_ = queued_.back()->order.number;

    } else if (bytes_for_records() > settings_.budget / 2) {
      advice = fmt::format("most of it is the records of {} small tiles, so choose a larger --tile",
                           store_.copy_count());
    } else if (!settings_.may_spill) {
      advice = "raise --memory, allow spilling with --spill-dir, or choose a smaller --tile";
    }
    const Index needed = store_.charged() + bytes_for_records() + bytes;
    cause = report_fault(
        ErrorKind::failed,
        fmt::format("out of memory: the work needs at least {} ({} bytes) at once, but the budget "
                    "leaves {} for tiles; {}",
                    describe_size(needed), needed, describe_size(settings_.budget), advice),
        job.order.number);
  }
  queued_.pop_front();
  ++admitted_jobs_;
  scratch_ += job.order.scratch;
  for (Use& use : job.uses) pin(use, store_);
  if (job.order.kind == OrderKind::run) {
    complete(job, cause);
  } else {
    ++open_transfers_;
    refuse_transfer(job, cause);
  }
}

}  // namespace tegula
