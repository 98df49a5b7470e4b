#include "worker/device_queues.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "kernels/overlap.hpp"
#include "worker/buffer_pool.hpp"
#include "worker/device_series.hpp"

namespace tegula {
namespace {

using Kind = DeviceResult::Kind;

/// The `ready` of a tile whose job waits for its turn to be launched.
constexpr DeviceEvent not_enqueued{Queue::compute, ~std::uint64_t{0}};

Index bytes_in(const Words& words) { return static_cast<Index>(words.size() * sizeof(Word)); }

std::size_t status_words_of(const DeviceWork& work) {
  if (work.series != nullptr) return work.series->status_size();
  return work.kernel->explain != nullptr ? status_words : 0;
}

void explain(const Job& job, WordSpan status) {
  if (job.device->series != nullptr) {
    job.device->series->explain(status);
  } else if (status[0] != 0) {
    job.device->kernel->explain(job.arguments, status);
  }
}

}  // namespace

DeviceQueues::DeviceQueues(Device& device, Device::SlowRunner run_slowly)
    : device_(device), uploads_(device, Queue::upload), downloads_(device, Queue::download) {
  device_.run_slow_work_with(std::move(run_slowly));
}

DeviceQueues::~DeviceQueues() {
  device_.run_slow_work_with(nullptr);
  drain();
  for (const auto& [bytes, blocks] : clear_statuses_) {
    for (std::byte* block : blocks) device_.free(block);
  }
  if (pinned_zeros_ != nullptr) device_.free_pinned(pinned_zeros_);
}

void DeviceQueues::drain() noexcept {
  try {
    device_.synchronize();
  } catch (const Error&) {
    // A device that has failed does no more work, and its jobs have been told why.
  }
}

std::byte* DeviceQueues::take_status(Index bytes) {
  if (std::vector<std::byte*>& clear = clear_statuses_[bytes]; !clear.empty()) {
    std::byte* block = clear.back();
    clear.pop_back();
    return block;
  }
  if (pinned_zeros_ == nullptr) {
    pinned_zeros_ = device_.allocate_pinned(page_bytes);
    if (pinned_zeros_ != nullptr) std::fill_n(pinned_zeros_, page_bytes, std::byte{0});
  }
  std::byte* block = pinned_zeros_ != nullptr ? device_.allocate(bytes) : nullptr;
  if (block == nullptr) fail("out of device memory on {}; lower --device-memory", device_.name());
  for (Index done = 0; done < bytes; done += page_bytes) {
    device_.copy(Queue::upload, block + done, pinned_zeros_, std::min(page_bytes, bytes - done));
  }
  device_.order_after(Queue::compute, device_.record(Queue::upload));
  return block;
}

void DeviceQueues::enqueue(Running& running) {
  const Job& job = *running.job;
  const DeviceWork& work = *job.device;
  for (const Use& use : job.uses) {
    DeviceEvent& ready = use.copy->device->ready;
    if (ready.queue != Queue::upload) continue;
    // Later jobs are behind this one.
    device_.order_after(Queue::compute, std::exchange(ready, {}));
  }
  running.status.resize(status_words_of(work));
  if (!running.status.empty()) running.device_status = take_status(bytes_in(running.status));
  std::byte* scratch = work.workspace != nullptr ? work.workspace->data : nullptr;
  if (work.series != nullptr) {
    work.series->enqueue(job.buffers, scratch, running.device_status);
    return;
  }
  enqueue_task(
      *work.kernel,
      {{job.buffers.first(job.uses.size()), job.buffers.subspan(job.uses.size()), job.arguments},
       device_,
       scratch,
       running.device_status,
       job.order.kernel},
      work.scratch);
}

void DeviceQueues::launch(Job& job) {
  Running launched{&job};
  try {
    enqueue(launched);
  } catch (...) {
    // Part of its work may be in the queue, so it still ends in its turn.
    launched.fault = current_fault(job);
  }
  try {
    launched.event = device_.record(Queue::compute);
  } catch (...) {
    if (!launched.fault) launched.fault = current_fault(job);
    drain();
  }
  Running& running = running_.emplace_back(std::move(launched));
  for (TileCopy* output : job.outputs) output->device->ready = running.event;
  if (running.device_status == nullptr) return;
  downloads_.add({nullptr, reinterpret_cast<std::byte*>(running.status.data()),
                  running.device_status, bytes_in(running.status), false, running.event});
}

void DeviceQueues::add_copy(const DeviceRequest& request) {
  TileCopy& copy = *request.copy;
  (request.kind == DeviceRequest::Kind::upload ? uploads_ : downloads_)
      .add({&copy, copy.buffer.data, copy.device->data, copy.buffer.size, request.is_pinned,
            copy.device->ready});
}

void DeviceQueues::accept(const DeviceRequest& request) {
  if (request.kind == DeviceRequest::Kind::run) {
    for (TileCopy* output : request.job->outputs) output->device->ready = not_enqueued;
  } else if (request.copy->device->ready.number != not_enqueued.number) {
    return add_copy(request);
  }
  waiting_.push_back(request);
}

void DeviceQueues::launch_waiting() {
  // Another thread may be in the middle of the first, and then takes the others too.
  if (std::exchange(is_launching_, true)) return;
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const DeviceRequest& request = waiting_.front();
    request.kind == DeviceRequest::Kind::run ? launch(*request.job) : add_copy(request);
  }
  is_launching_ = false;
}

void DeviceQueues::finish(Running& running, std::vector<DeviceResult>& results) {
  for (TileCopy* output : running.job->outputs) output->device->ready = {};
  const Words& status = running.status;
  if (std::any_of(status.begin(), status.end(), [](Word word) { return word != 0; })) {
    try {
      if (!running.fault) explain(*running.job, status);
    } catch (...) {
      running.fault = current_fault(*running.job);
    }
    device_.free(running.device_status);
  } else if (running.device_status != nullptr) {
    clear_statuses_[bytes_in(status)].push_back(running.device_status);
  }
  results.push_back({Kind::ran, running.job, nullptr, std::move(running.fault)});
}

void DeviceQueues::collect(std::vector<DeviceResult>& results) {
  uploads_.finish([&results](TileCopy* copy) {
    copy->device->ready = {};
    results.push_back({Kind::uploaded, nullptr, copy});
  });
  // A download that has ended came after its tile's job, and that job's status. So downloads are
  // looked at first, and told last.
  const auto first_download = std::ssize(results);
  downloads_.finish([this, &results](TileCopy* copy) {
    if (copy == nullptr) {
      ++statuses_here_;
    } else {
      results.push_back({Kind::downloaded, nullptr, copy});
    }
  });
  const auto first_job = std::ssize(results);
  for (; !running_.empty(); running_.pop_front()) {
    Running& running = running_.front();
    const bool has_status = running.device_status != nullptr;
    if (has_status ? statuses_here_ == 0 : !device_.has_passed(running.event)) break;
    if (has_status) --statuses_here_;
    finish(running, results);
  }
  std::rotate(results.begin() + first_download, results.begin() + first_job, results.end());
}

void DeviceQueues::abandon(const std::string& error, std::vector<DeviceResult>& results) {
  drain();
  uploads_.abandon([&](TileCopy* copy) { results.push_back({Kind::uploaded, nullptr, copy}); });
  for (Running& running : std::exchange(running_, {})) {
    if (running.device_status != nullptr) device_.free(running.device_status);
    results.push_back({Kind::ran, running.job, nullptr, std::move(running.fault)});
  }
  statuses_here_ = 0;
  downloads_.abandon([&results](TileCopy* copy) {
    if (copy != nullptr) results.push_back({Kind::downloaded, nullptr, copy});
  });
  for (DeviceResult& result : results) {
    const TaskNumber task = result.job != nullptr ? result.job->order.number : TaskNumber{};
    if (!result.fault) result.fault = {{}, ErrorKind::failed, error, task};
  }
}

bool DeviceQueues::serve(std::vector<DeviceRequest>& requests, std::vector<DeviceResult>& results) {
  const Index progress = uploads_.progress() + downloads_.progress();
  for (const DeviceRequest& request : requests) accept(request);
  const bool had_requests = !requests.empty();
  requests.clear();
  launch_waiting();
  std::string error;
  try {
    collect(results);
    uploads_.start([&results](TileCopy* copy, DeviceEvent event) {
      copy->device->ready = event;
      results.push_back({Kind::upload_enqueued, nullptr, copy});
    });
    downloads_.start([](TileCopy* /*copy*/, DeviceEvent /*event*/) {});
    error = device_.last_error();
  } catch (const Error& refusal) {
    error = refusal.what();
  }
  if (!error.empty()) abandon(error, results);
  return had_requests || !results.empty() ||
         progress != uploads_.progress() + downloads_.progress();
}

}  // namespace tegula
