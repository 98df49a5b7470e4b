#include "session/trace/recorder.hpp"

#include <algorithm>
#include <cstdlib>

namespace tegula::watching {

void Recorder::add(const Event& event) {
  constexpr std::size_t events_per_message = 512;
  events_.push_back(event);
  if (events_.size() >= events_per_message) flush();
}

void Recorder::task_ran(const Job& job, int thread, Moment start, Moment end, bool failed) {
  add({.start = nanoseconds_at(start),
       .end = nanoseconds_at(end),
       .number = job.order.number,
       .amount = job.order.flops,
       .place = thread,
       .kernel = job.order.kernel,
       .failed = failed});
}

void Recorder::disk_served(const DiskRequest& request, Moment start, Moment end) {
  add({.start = nanoseconds_at(start),
       .end = nanoseconds_at(end),
       .amount = request.bytes.size,
       .kind = request.kind == DiskRequest::Kind::write ? EventKind::spill : EventKind::restore});
}

void Recorder::manager_served(Moment start, Moment end) {
  // Shorter turns would outnumber the tasks, and explain no gap between them.
  if (end - start < std::chrono::microseconds(50)) return;
  add({.start = nanoseconds_at(start), .end = nanoseconds_at(end), .kind = EventKind::manager});
}

void Recorder::sample_memory() {
  constexpr Index levels = 128;
  constexpr Index least_change = 4096;
  const Index bytes = worker_.bytes_in_use();
  if (std::abs(bytes - sampled_bytes_) < std::max(least_change, peak_bytes_ / levels)) return;
  sampled_bytes_ = bytes;
  peak_bytes_ = std::max(peak_bytes_, bytes);
  const Nanoseconds now = nanoseconds_now();
  add({.start = now, .end = now, .amount = bytes, .kind = EventKind::memory});
}

void Recorder::flush() {
  if (!events_.empty()) sink_(events_);
  events_.clear();
}

void RecordedTransport::send(Rank to, Words message) {
  if (unpack<Channel>(message) == Channel::peer) {
    const Nanoseconds now = nanoseconds_now();
    recorder_->add({.start = now,
                    .end = now,
                    .amount = static_cast<Index>(message.size() * sizeof(Word)),
                    .place = to,
                    .kind = EventKind::message});
  }
  inner_.send(to, std::move(message));
}

void RecordedTransport::open(EventKind kind, Rank peer, Index bytes, void* token) {
  under_way_[reinterpret_cast<std::uintptr_t>(token)] = {
      .start = nanoseconds_now(),
      .number = static_cast<const Job*>(token)->order.number,
      .amount = bytes,
      .place = peer,
      .kind = kind};
}

void RecordedTransport::send_tile(Rank to, TileBytes bytes, void* token) {
  open(EventKind::send, to, bytes.size, token);
  inner_.send_tile(to, bytes, token);
}

void RecordedTransport::receive_tile(Rank from, TileBytes bytes, void* token) {
  open(EventKind::receive, from, bytes.size, token);
  inner_.receive_tile(from, bytes, token);
}

void RecordedTransport::poll(Arrivals& arrivals) {
  inner_.poll(arrivals);
  for (void* token : arrivals.shipped) {
    const auto found = under_way_.find(reinterpret_cast<std::uintptr_t>(token));
    Event transfer = found->second;
    under_way_.erase(found);
    transfer.end = nanoseconds_now();
    recorder_->add(transfer);
  }
  recorder_->sample_memory();
}

}  // namespace tegula::watching
