#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "worker/worker.hpp"

namespace tegula {
namespace {

Cause cause_among_inputs(const Job& job) {
  for (const Use& use : job.uses) {
    if (use.copy->cause != Cause::none) return use.copy->cause;
    if (use.copy->device->failure != Cause::none) return use.copy->device->failure;
  }
  return Cause::none;
}

TileBytes on_device(const TileCopy& copy) { return {copy.device->data, copy.buffer.size}; }

}  // namespace

void Worker::count_fallback(KernelId kernel) {
  const auto position = static_cast<std::size_t>(kernel);
  if (position >= counts_.fallbacks.size()) counts_.fallbacks.resize(position + 1);
  ++counts_.fallbacks[position];
}

Cause Worker::report_no_device_memory(Index bytes) {
  return report_fault(
      ErrorKind::failed,
      fmt::format("out of device memory: {} refused {} more; lower --device-memory from {}",
                  device()->device().name(), describe_size(bytes),
                  describe_size(device()->budget())));
}

Cause Worker::prepare_on_device(Job& job) {
  if (const Cause cause = cause_among_inputs(job); cause != Cause::none) return cause;
  if (job.order.number <= cancel_through_) return Cause::cancelled;
  DeviceStore& store = *store_.device();
  job.inherits = job.inherits || can_inherit(job);
  try {
    if (job.device->workspace != nullptr && !store.allocate(*job.device->workspace)) {
      return report_no_device_memory(job.device->workspace->bytes);
    }
    for (TileCopy* output : job.outputs.subspan(job.inherits ? 1 : 0)) {
      if (!store.allocate(*output)) return report_no_device_memory(output->buffer.size);
    }
  } catch (const Error& error) {
    return report_fault(ErrorKind::failed, error.what(), job.order.number);
  }
  TileBytes* buffer = job.buffers.data();
  for (const Use& use : job.uses) *buffer++ = on_device(*use.copy);
  if (job.inherits) {
    store.hand_over(*job.uses[static_cast<std::size_t>(job.order.reuse)].copy, *job.outputs[0]);
  }
  for (const TileCopy* output : job.outputs) *buffer++ = on_device(*output);
  return Cause::none;
}

void Worker::enqueue(Job& job) {
  const Cause cause = prepare_on_device(job);
  if (cause == Cause::none) out_.device.push_back({DeviceRequest::Kind::run, &job});
  for (TileCopy* output : job.outputs) {
    output->cause = cause;
    if (cause != Cause::none) store_.device()->drop_bytes(*output);
    arrive_on_device(*output);
  }
  if (cause != Cause::none) release_from_device(job, cause);
}

void Worker::release_from_device(Job& job, Cause cause) {
  --device_jobs_;
  device_reserved_ahead_ -= job.device->reserved;
  if (job.device->workspace != nullptr) store_.device()->release(*job.device->workspace);
  for (TileCopy* output : job.outputs) {
    // A failed one keeps its bytes, which enqueued readers still point to.
    if (cause != Cause::none) output->cause = cause;
    output->last_used = job.order.number;
    --output->device.pins;
    store_.update(*output);
  }
  release(job, cause);
}

void Worker::arrive_on_device(TileCopy& copy) {
  copy.device.place = DevicePlace::there;
  for (Use* use = std::exchange(copy.device->waiting, nullptr); use != nullptr; use = use->next) {
    if (--use->job->missing == 0) become_ready(*use->job);
  }
  if (copy.place == Place::being_downloaded) start_download(copy);
}

void Worker::start_upload(TileCopy& copy) {
  copy.device.place = DevicePlace::to_come;
  Cause& failure = copy.device->failure = copy.cause;
  try {
    if (failure == Cause::none && !store_.device()->allocate(copy)) {
      failure = report_no_device_memory(copy.buffer.size);
    }
  } catch (const Error& error) {
    failure = report_fault(ErrorKind::failed, error.what());
  }
  if (failure != Cause::none) {
    store_.device()->drop_bytes(copy);
    end_upload(copy);
    return;
  }
  ++device_copies_;
  counts_.bytes_uploaded += copy.buffer.size;
  out_.device.push_back(
      {DeviceRequest::Kind::upload, nullptr, &copy, store_.pool().is_pinned(copy.buffer)});
}

void Worker::end_upload(TileCopy& copy) {
  if (copy.device.place != DevicePlace::there) arrive_on_device(copy);
  copy.device.needs_host_copy = false;
  --copy.device.pins;
  store_.update(copy);
}

void Worker::request_download(TileCopy& copy) {
  copy.place = Place::being_downloaded;
  store_.charge(copy, copy.buffer.size);
  ++copy.device.pins;
  store_.update(copy);
  if (copy.device.place == DevicePlace::there) start_download(copy);
}

void Worker::start_download(TileCopy& copy) {
  if (copy.cause == Cause::none) {
    copy.buffer = store_.pool().allocate_pinned(copy.buffer.size);
    if (copy.buffer.data == nullptr) copy.cause = report_no_memory(copy.buffer.size);
  }
  if (copy.cause != Cause::none) {
    end_download(copy);
    return;
  }
  ++device_copies_;
  counts_.bytes_downloaded += copy.buffer.size;
  out_.device.push_back(
      {DeviceRequest::Kind::download, nullptr, &copy, store_.pool().is_pinned(copy.buffer)});
}

void Worker::end_download(TileCopy& copy) {
  if (copy.cause != Cause::none) store_.drop_bytes(copy);
  --copy.device.pins;
  if (std::exchange(copy.device.is_leaving, false)) {
    leaving_device_ -= copy.device->charged;
    if (copy.device.pins == 0) store_.device()->drop(copy);
  }
  become_readable(copy);
}

void Worker::device_done(const DeviceResult& result) {
  const auto own_cause = [this, &result] {
    const std::optional<Fault>& fault = result.fault;
    return fault ? report_fault(fault->kind, fault->message, fault->task) : Cause::none;
  };
  if (result.kind == DeviceResult::Kind::ran) {
    ++counts_.tasks;
    ++counts_.device_tasks;
    // Whatever it made of an input that has failed since it was enqueued does not count.
    const Cause inherited = cause_among_inputs(*result.job);
    release_from_device(*result.job, inherited != Cause::none ? inherited : own_cause());
    return;
  }
  TileCopy& copy = *result.copy;
  Cause& cause = result.kind == DeviceResult::Kind::downloaded ? copy.cause : copy.device->failure;
  if (cause == Cause::none) cause = own_cause();
  if (result.kind == DeviceResult::Kind::upload_enqueued) {
    arrive_on_device(copy);
    return;
  }
  --device_copies_;
  if (result.kind == DeviceResult::Kind::uploaded) {
    end_upload(copy);
  } else {
    end_download(copy);
  }
}

}  // namespace tegula
