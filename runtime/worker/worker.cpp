#include "worker/worker.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/sizes.hpp"

namespace tegula {

Worker::Worker(WorkerSettings settings)
    : settings_(std::move(settings)), store_(settings_.budget, settings_.policies, out_) {}

void Worker::receive(const Batch& batch) {
  cancel_through_ = std::max(cancel_through_, batch.cancel_through);
  if (!batch.orders.empty()) open(batch);
  for (const CopyId id : batch.frees) free(id);
  for (const TaskNumber number : batch.raises) raise(number);
  admit_all();
}

void Worker::queue_run(const Batch& batch, Ticket run,
                       std::shared_ptr<const DeviceSeriesList> series) {
  if (batch.orders.empty()) {
    out_.ended_runs.push_back({run, Cause::none});
    return;
  }
  open(batch, std::move(series));
  batches_.back().run = run;
  for (const CopyId id : batch.frees) free(id);
}

void Worker::free(CopyId id) {
  TileCopy& copy = store_[id];
  copy.freed = true;
  store_.update(copy);
}

void Worker::open(const Batch& batch, std::shared_ptr<const DeviceSeriesList> series) {
  OpenBatch& opened = batches_.emplace_back();
  opened.position = std::prev(batches_.end());
  opened.series = std::move(series);
  opened.arguments = batch.arguments;
  opened.unfinished = batch.orders.size();
  opened.jobs.reserve(batch.orders.size());
  opened.uses.resize(batch.inputs.size());
  opened.buffers.resize(batch.inputs.size() + batch.outputs.size());
  opened.outputs.reserve(batch.outputs.size());
  for (const NewCopy& output : batch.outputs) {
    TileCopy& copy = *opened.outputs.emplace_back(&store_[output.id]);
    copy.buffer.size = output.bytes;
  }
  std::size_t input = 0;
  std::size_t output = 0;
  std::size_t argument = 0;
  for (const Order& order : batch.orders) {
    Job& job = opened.jobs.emplace_back(Job{
        order, &opened, std::span(opened.uses).subspan(input, order.input_count),
        std::span(opened.outputs).subspan(output, order.output_count),
        std::span(opened.buffers).subspan(input + output, order.input_count + order.output_count),
        WordSpan(opened.arguments).subspan(argument, order.argument_count)});
    for (Use& use : job.uses) {
      TileCopy& copy = store_[batch.inputs[input++]];
      use = {&copy, &job, nullptr};
      ++copy.readers;
      (copy.first_later_use != nullptr ? copy.last_later_use->next : copy.first_later_use) = &use;
      copy.last_later_use = &use;
    }
    output += order.output_count;
    argument += order.argument_count;
    if (order.device != DeviceKind::cpu) choose_processor(job);
    queued_.push_back(&job);
  }
}

void Worker::raise(TaskNumber number) {
  const auto is_past = [number](const OpenBatch& b) {
    return b.jobs.back().order.number >= number;
  };
  const auto batch = std::find_if(batches_.begin(), batches_.end(), is_past);
  if (batch == batches_.end()) return;
  auto job =
      std::partition_point(batch->jobs.begin(), batch->jobs.end(),
                           [number](const Job& other) { return other.order.number < number; });
  for (; job != batch->jobs.end() && job->order.number == number; ++job) {
    job->order.importance += awaited_importance;
    if (IndexedHeap<Job>::contains(*job)) ready_.update(*job);
  }
}

void Worker::become_readable(TileCopy& copy) {
  copy.place = Place::memory;
  for (Use* use = std::exchange(copy.waiting, nullptr); use != nullptr; use = use->next) {
    if (--use->job->missing == 0) become_ready(*use->job);
  }
  if (copy.device.place == DevicePlace::awaits_host) start_upload(copy);
  store_.update(copy);
}

void Worker::become_ready(Job& job) {
  if (job.is_on_device) {
    ready_for_device_.push(job);
  } else if (job.order.kind == OrderKind::run) {
    ready_.push(job);
  } else {
    unblocked_.push_back(&job);
  }
}

Cause Worker::report_fault(ErrorKind kind, std::string message, TaskNumber task) {
  constexpr unsigned rank_shift = 40;
  const auto cause = static_cast<Cause>((static_cast<std::uint64_t>(settings_.rank) << rank_shift) +
                                        static_cast<std::uint64_t>(Cause::first_fault) + faults_++);
  out_.report.faults.push_back({cause, kind, std::move(message), task});
  return cause;
}

Cause Worker::report_no_memory(Index bytes) {
  return report_fault(ErrorKind::failed,
                      fmt::format("the system refused {} more memory; lower --memory from {}",
                                  describe_size(bytes), describe_size(settings_.budget)));
}

Cause Worker::prepare(Job& job) {
  TileBytes* buffer = job.buffers.data();
  for (const Use& use : job.uses) {
    if (use.copy->cause != Cause::none) return use.copy->cause;
    *buffer++ = use.copy->buffer;
  }
  if (job.order.number <= cancel_through_) return Cause::cancelled;
  if (job.device != nullptr && job.device->refusal != Cause::none) return job.device->refusal;
  // The input's other readers may have finished since the job was admitted.
  job.inherits = job.inherits || can_inherit(job);
  for (std::size_t i = 0; i < job.outputs.size(); ++i) {
    TileBytes& own = job.outputs[i]->buffer;
    if (i == 0 && job.inherits) {
      TileCopy& input = *job.uses[static_cast<std::size_t>(job.order.reuse)].copy;
      own.data = std::exchange(input.buffer.data, nullptr);
      store_.charge(input, 0);
      store_.charge(*job.outputs[0], own.size);
    } else if (i > 0 || !job.order.is_object) {
      own = store_.pool().allocate(own.size);
      if (own.data == nullptr) return report_no_memory(own.size);
    }
    *buffer++ = own;
  }
  return Cause::none;
}

Job* Worker::start_next() {
  while (!ready_.empty()) {
    Job& job = ready_.pop();
    const Cause cause = prepare(job);
    if (cause == Cause::none) {
      if (job.order.scratch > 0) store_.pool().add_scratch(job.order.scratch);
      return &job;
    }
    complete(job, cause);
    admit_all();
  }
  return nullptr;
}

Cause Worker::publish(Job& job, JobResult result) {
  ++counts_.tasks;
  if (job.order.device != DeviceKind::cpu) count_fallback(job.order.kernel);
  if (job.order.scratch > 0) store_.pool().add_scratch(-job.order.scratch);
  Cause cause = Cause::none;
  if (result.fault) {
    cause = report_fault(result.fault->kind, std::move(result.fault->message), result.fault->task);
  } else if (job.order.is_object) {
    TileCopy& copy = *job.outputs[0];
    copy.buffer = store_.pool().allocate(std::ssize(result.object));
    store_.charge(copy, copy.buffer.size);
    if (copy.buffer.data == nullptr) {
      cause = report_no_memory(copy.buffer.size);
    } else {
      std::copy(result.object.begin(), result.object.end(), copy.buffer.data);
    }
  }
  give_outputs(job, cause);
  start_unblocked();
  return cause;
}

void Worker::retire(Job& job, Cause cause) {
  release(job, cause);
  admit_all();
}

void Worker::complete(Job& job, Cause cause) {
  give_outputs(job, cause);
  release(job, cause);
}

void Worker::give_outputs(Job& job, Cause cause) {
  for (TileCopy* output : job.outputs) {
    output->cause = cause;
    output->last_used = job.order.number;
    if (cause != Cause::none) store_.drop_bytes(*output);
    become_readable(*output);
  }
}

void Worker::release(Job& job, Cause cause) {
  const Order& order = job.order;
  --admitted_jobs_;
  reserved_ahead_ -= job.reserved;
  scratch_ -= order.scratch;
  for (const Use& use : job.uses) {
    --(job.is_on_device ? use.copy->device.pins : use.copy->pins);
    --use.copy->readers;
    use.copy->last_used = order.number;
    store_.update(*use.copy);
  }
  if (order.kind != OrderKind::run) --open_transfers_;
  report_end(job, cause);
}

void Worker::report_end(const Job& job, Cause cause) {
  OpenBatch& batch = *job.batch;
  if (batch.run) {
    batch.cause = std::max(batch.cause, cause);
  } else if (job.order.kind == OrderKind::run && cause == Cause::none) {
    out_.report.finished.push_back(job.order.ticket);
  } else if (job.order.kind == OrderKind::run) {
    out_.report.failed.push_back({cause, static_cast<std::uint64_t>(job.order.ticket)});
  }
  if (--batch.unfinished > 0) return;
  if (batch.run) out_.ended_runs.push_back({*batch.run, batch.cause});
  batches_.erase(batch.position);
}

void Worker::disk_done(const DiskResult& result) {
  TileCopy& copy = *result.copy;
  if (copy.place == Place::being_written) {
    if (!result.error.empty()) spill_error_ = result.error;
    store_.written(result);
  } else {
    if (!result.error.empty()) {
      copy.cause = report_fault(ErrorKind::failed, result.error);
      store_.drop_bytes(copy);
    }
    become_readable(copy);
  }
  admit_all();
}

WorkerCounts Worker::counts() {
  counts_.peak_bytes = store_.pool().peak_bytes();
  counts_.spilled_bytes = store_.spilled_bytes();
  if (device() != nullptr) counts_.device_peak_bytes = device()->peak_bytes();
  return counts_;
}

void Worker::check_invariants() const {
  store_.check_invariants();
  std::size_t unfinished = 0;
  for (const OpenBatch& batch : batches_) unfinished += batch.unfinished;
  ensure(unfinished == queued_.size() + static_cast<std::size_t>(admitted_jobs_),
         "every unfinished job is queued or admitted");
  ensure(admitted_jobs_ > 0 || (reserved_ahead_ == 0 && scratch_ == 0 && open_transfers_ == 0),
         "only admitted jobs hold reservations");
  ensure(device_jobs_ > 0 || device_reserved_ahead_ == 0, "the same holds on the device");
  ensure(queued_.empty() || admitted_jobs_ > 0 || is_moving_tiles(),
         "a queued job waits for something");
}

}  // namespace tegula
