#include <algorithm>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "kernels/task_series.hpp"
#include "worker/device_series.hpp"
#include "worker/worker.hpp"

// The device's budget is kept as the host's is, in the same order. A tile that has to leave is
// dropped if the host or the disk has it, and is otherwise downloaded into the host's budget.

namespace tegula {
namespace {

/// What is enqueued can no longer be cancelled, nor its tiles evicted.
constexpr Index most_jobs_ahead = 256;
constexpr Index most_bytes_ahead = 4 * gibibyte;

bool is_first_use(const Use& use) { return use.copy->first_later_use == &use; }

}  // namespace

const DeviceStore* Worker::open_device(DeviceKind kind) {
  if (device() != nullptr || !settings_.open_device) return device();
  if (device_error_.empty()) {
    try {
      store_.add_device(settings_.open_device(kind));
      return device();
    } catch (const std::exception& error) {
      device_error_ = error.what();
    }
  }
  fail("{}", device_error_);
}

void Worker::choose_processor(Job& job) {
  std::vector<DeviceWork>& all = job.batch->device_work;
  all.reserve(job.batch->jobs.capacity());
  DeviceWork& work = all.emplace_back();
  job.device = &work;
  try {
    const DeviceStore* store = open_device(job.order.device);
    if (store == nullptr) job.order.device = DeviceKind::cpu;
    if (store == nullptr || job.order.is_object) return;
    if (job.order.kernel == kernel_for<TaskSeries>()) {
      work.series = job.batch->series->at(unpack<std::size_t>(job.arguments)).get();
      work.scratch = work.series->scratch_bytes();
    } else {
      work.kernel = device_kernel(store->device(), job.order.kernel, job.arguments);
      if (work.kernel == nullptr) return;
      if (work.kernel->scratch != nullptr) {
        work.scratch = work.kernel->scratch(store->device(), job.arguments);
      }
    }
    job.is_on_device = true;
    job.order.scratch = 0;
  } catch (const std::exception& error) {
    work.refusal = report_fault(ErrorKind::failed, error.what(), job.order.number);
  }
}

Index Worker::device_bytes_to_admit(Job& job) const {
  job.inherits = can_inherit(job);
  Index bytes = device()->growth_for(job.device->scratch);
  for (const TileCopy* output : job.outputs.subspan(job.inherits ? 1 : 0)) {
    bytes += device_size(output->buffer.size);
  }
  for (const Use& use : job.uses) {
    if (use.copy->device.place == DevicePlace::none && is_first_use(use)) {
      bytes += device_size(use.copy->buffer.size);
    }
  }
  return bytes;
}

bool Worker::make_device_room(Job& job) {
  if (device_jobs_ >= most_jobs_ahead) return false;
  DeviceStore& store = *store_.device();
  const Index budget = store.budget();
  Index bytes = device_bytes_to_admit(job);
  if (store.charged() + bytes > budget) {
    store.drop_idle_workspace();
    bytes = device_bytes_to_admit(job);
    // As on the host, a quarter is cleared for looking ahead, so that copies overlap kernels.
    const Index settled = store.charged() - device_reserved_ahead_ - leaving_device_;
    const Index surplus = settled + std::max(bytes, budget / 4) - budget;
    if (surplus > 0) evict_from_device(surplus, job);
  }
  const bool is_far_ahead =
      device_jobs_ >= 2 && device_reserved_ahead_ + bytes > std::min(budget / 2, most_bytes_ahead);
  return store.charged() + bytes <= budget && (bytes == 0 || !is_far_ahead);
}

void Worker::evict_from_device(Index bytes, const Job& next) {
  DeviceStore& store = *store_.device();
  bool host_is_full = false;
  store.idle().offer(next, [&](TileCopy& copy) {
    const Index size = copy.device->charged;
    if (copy.place == Place::device && copy.cause == Cause::none) {
      if (host_is_full) return true;
      if (excess_with(copy.buffer.size) > 0) {
        const Index lack = excess_with(bytes + copy.buffer.size) - store_.being_written();
        if (lack > 0) store_.evict(lack, next, may_write());
      }
      host_is_full = excess_with(copy.buffer.size) > 0;
      // While the disk makes room it pays to wait. Otherwise any tile that can be dropped will do.
      if (host_is_full) return store_.being_written() == 0;
      copy.device.is_leaving = true;
      leaving_device_ += size;
      request_download(copy);
    } else {
      if (copy.place == Place::device) copy.place = Place::memory;
      store.drop(copy);
    }
    counts_.evicted_bytes += size;
    bytes -= size;
    return bytes > 0;
  });
}

void Worker::admit_to_device(Job& job, Index host_bytes) {
  DeviceStore& store = *store_.device();
  job.device->reserved = device_bytes_to_admit(job);
  device_reserved_ahead_ += job.device->reserved;
  ++device_jobs_;
  begin(job, host_bytes);
  job.device->workspace = store.reserve_workspace(job.device->scratch);
  for (TileCopy* output : job.outputs) {
    output->place = Place::device;
    store.enter(*output, DevicePlace::to_come);
    if (!job.inherits || output != job.outputs[0]) store.reserve(*output);
  }
  for (Use& use : job.uses) {
    TileCopy& copy = *use.copy;
    if (copy.device.place == DevicePlace::none) {
      store.enter(copy, DevicePlace::awaits_host);
      store.reserve(copy);
      copy.device.needs_host_copy = true;
      if (copy.place == Place::disk) read_back(copy);
      if (copy.is_readable()) start_upload(copy);
      store_.update(copy);
    }
    if (copy.device.place == DevicePlace::there) continue;
    use.next = std::exchange(copy.device->waiting, &use);
    ++job.missing;
  }
  if (job.missing == 0) become_ready(job);
}

std::string Worker::describe_device_shortage(Job& job) {
  const Index bytes = device_bytes_to_admit(job);
  Index needed = bytes;
  if (device()->growth_for(job.device->scratch) == 0) needed += job.device->scratch;
  for (const Use& use : job.uses) {
    if (is_first_use(use)) needed += use.copy->device.charged();
  }
  if (needed <= device()->budget()) {
    // It would fit, if the host had room for the other tiles.
    const Index lack = std::max<Index>(0, device()->charged() + bytes - device()->budget());
    return describe_shortage(bytes_to_admit(job) + lack);
  }
  return fmt::format(
      "out of device memory: the work needs at least {} ({} bytes) at once, but the budget on {} "
      "is {}; raise --device-memory, or choose a smaller --tile",
      describe_size(needed), needed, device()->device().name(), describe_size(device()->budget()));
}

}  // namespace tegula
