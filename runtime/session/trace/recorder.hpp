#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <span>
#include <vector>

#include "session/trace/event.hpp"
#include "transport/transport.hpp"
#include "worker/worker.hpp"

namespace tegula::watching {

/// Notes one rank's events, and hands them on a few hundred at a time. Calls must not overlap.
class Recorder {
 public:
  using Sink = std::function<void(std::span<const Event>)>;

  Recorder(Worker& worker, Sink sink) : worker_(worker), sink_(std::move(sink)) {}

  void add(const Event& event);
  /// Call before `Worker::retire`, which may end the job's life.
  void task_ran(const Job& job, int thread, Moment start, Moment end, bool failed);
  void disk_served(const DiskRequest& request, Moment start, Moment end);
  void manager_served(Moment start, Moment end);
  /// Notes the bytes in use, if they have changed enough to show.
  void sample_memory();
  void flush();

 private:
  Worker& worker_;
  Sink sink_;
  std::vector<Event> events_;
  Index sampled_bytes_ = 0;
  Index peak_bytes_ = 0;
};

/// Tells a recorder of what passes between workers. Tokens are jobs.
class RecordedTransport final : public Transport {
 public:
  explicit RecordedTransport(Transport& inner) : inner_(inner) {}
  /// Call before anything else.
  void record_in(Recorder& recorder) { recorder_ = &recorder; }

  void send(Rank to, Words message) override;
  void send_tile(Rank to, TileBytes bytes, void* token) override;
  void receive_tile(Rank from, TileBytes bytes, void* token) override;
  void poll(Arrivals& arrivals) override;
  bool busy() const override { return inner_.busy(); }

 private:
  void open(EventKind kind, Rank peer, Index bytes, void* token);

  Transport& inner_;
  Recorder* recorder_ = nullptr;
  tsl::robin_map<std::uintptr_t, Event, SpreadHash> under_way_;
};

}  // namespace tegula::watching
