#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "worker/tile_store.hpp"

namespace tegula {

struct WorkerSettings {
  Rank rank = 0;
  Index threads = 1;
  Index budget = 0;
  bool may_spill = false;
  std::shared_ptr<const Policies> policies{};
  /// What this rank spends on records for each tile that it holds.
  Index record_bytes = worker_record_bytes;
  /// Called for the first order that names a device. Without it, every order is for the CPU.
  std::function<RankDevice(DeviceKind)> open_device{};
};

struct WorkerCounts {
  Index tasks = 0;
  Index bytes_sent = 0;
  Index bytes_received = 0;
  Index peak_bytes = 0;
  Index spilled_bytes = 0;
  Index device_tasks = 0;
  Index device_peak_bytes = 0;
  Index bytes_uploaded = 0;
  Index bytes_downloaded = 0;
  Index evicted_bytes = 0;
  /// Tasks for the device that ran on the CPU, by kernel id.
  std::vector<Index> fallbacks{};
};

/// Decides what one rank does next. Holds no threads, sockets or clock: events come in as calls,
/// and what is to be done gathers in `instructions`.
///
/// Orders are admitted strictly in the manager's order, each once its memory is spoken for. So the
/// oldest unfinished task of the whole job always has what it needs, and no budget can deadlock.
///
/// A job for the device is enqueued as soon as whatever makes its inputs has been. It keeps its
/// tiles until it is known to have run, and only then is it known whether they have failed.
class Worker {
 public:
  explicit Worker(WorkerSettings settings);

  void receive(const Batch& batch);
  /// For a launch: these wait for `admit_all`.
  void queue_run(const Batch& batch, Ticket run,
                 std::shared_ptr<const DeviceSeriesList> series = {});
  void free(CopyId id);
  void admit_all();
  /// A message of `Channel::peer`.
  void receive(Rank from, WordSpan message);
  void shipped(Job& job);
  void disk_done(const DiskResult& result);
  /// These wait for `admit_all` too.
  void device_done(const DeviceResult& result);

  /// Null until an order has named one.
  const DeviceStore* device() const { return store_.device(); }
  /// Throws if it cannot be had. Null if this worker has no devices.
  const DeviceStore* open_device(DeviceKind kind);
  Index bytes_of(CopyId id) { return store_[id].buffer.size; }

  /// The most important task for the CPU whose inputs are here; null if there is none. Run it, then
  /// `finish`.
  Job* start_next();
  void finish(Job& job, JobResult result) { retire(job, publish(job, std::move(result))); }
  /// Its two halves. Sending the messages in between lets them travel while the books are kept.
  Cause publish(Job& job, JobResult result);
  void retire(Job& job, Cause cause);

  Instructions& instructions() { return out_; }
  bool next_is_of_a_run() const { return !ready_.empty() && ready_.top().batch->run.has_value(); }
  std::size_t ready_count() const { return ready_.size(); }
  /// No order is unfinished, and nothing is on its way to another memory.
  bool idle() const { return batches_.empty() && !is_moving_tiles(); }
  /// Whether another rank may be waiting for this one's answer, or this one for a tile.
  bool has_open_transfers() const { return open_transfers_ > 0; }
  WorkerCounts counts();
  /// Tiles and scratch that are in memory now.
  Index bytes_in_use() { return store_.pool().bytes_in_use(); }
  std::size_t copy_count() const { return store_.copy_count(); }
  /// Throws if the books do not balance. Tests call it after every event.
  void check_invariants() const;

 private:
  // worker.cpp: the life of a job.
  void open(const Batch& batch, std::shared_ptr<const DeviceSeriesList> series = {});
  void raise(TaskNumber number);
  void become_readable(TileCopy& copy);
  void become_ready(Job& job);
  Cause prepare(Job& job);
  /// Ends an admitted job. With a `cause`, its outputs have that in place of bytes.
  void complete(Job& job, Cause cause);
  void give_outputs(Job& job, Cause cause);
  void release(Job& job, Cause cause);
  void report_end(const Job& job, Cause cause);
  Cause report_fault(ErrorKind kind, std::string message, TaskNumber task = {});
  Cause report_no_memory(Index bytes);

  // admission.cpp: the budget.
  /// What the tiles' records take of it.
  Index bytes_for_records() const;
  Index bytes_to_admit(Job& job) const;
  bool is_moving_tiles() const { return store_.being_written() > 0 || device_copies_ > 0; }
  /// By how much so many more bytes would pass the budget.
  Index excess_with(Index bytes) const;
  bool may_write() const { return settings_.may_spill && spill_error_.empty(); }
  /// False if the job has to wait.
  bool make_room(Job& job, Index bytes);
  bool try_to_admit(Job& job);
  /// Takes the job off the queue, and pins its inputs.
  void begin(Job& job, Index bytes);
  void admit(Job& job, Index bytes);
  void read_back(TileCopy& copy);
  void reject(Job& job);
  std::string describe_shortage(Index bytes);

  // device_admission.cpp: the device's budget.
  void choose_processor(Job& job);
  Index device_bytes_to_admit(Job& job) const;
  bool make_device_room(Job& job);
  void evict_from_device(Index bytes, const Job& next);
  void admit_to_device(Job& job, Index host_bytes);
  std::string describe_device_shortage(Job& job);

  // device_jobs.cpp: jobs and tiles on their way through the device.
  void enqueue(Job& job);
  Cause prepare_on_device(Job& job);
  void release_from_device(Job& job, Cause cause);
  void arrive_on_device(TileCopy& copy);
  void start_upload(TileCopy& copy);
  void end_upload(TileCopy& copy);
  void request_download(TileCopy& copy);
  void start_download(TileCopy& copy);
  void end_download(TileCopy& copy);
  Cause report_no_device_memory(Index bytes);
  void count_fallback(KernelId kernel);

  // transfers.cpp: tiles between ranks.
  struct Note;
  void tell(Rank peer, const Note& note);
  void start_unblocked();
  void start_send(Job& job);
  void start_receive(Job& job);
  void refuse_transfer(Job& job, Cause cause);
  void take_small_tile(const Note& note);
  void take_announcement(Rank from, const Note& note);
  void take_credit(const Note& note);
  void ship(Job& job, bool wanted);

  WorkerSettings settings_;
  Instructions out_;
  TileStore store_;
  std::list<OpenBatch> batches_;
  std::deque<Job*> queued_;
  IndexedHeap<Job> ready_;
  Index admitted_jobs_ = 0;
  /// The `reserved` bytes of admitted jobs, and the scratch among them.
  Index reserved_ahead_ = 0;
  Index scratch_ = 0;
  /// Why the last spill failed. No other is tried until a task has been told, nor for those that
  /// were queued behind it: on a full disk each would first fail to write much of the budget.
  std::string spill_error_;
  std::optional<TaskNumber> spill_error_holds_through_;

  IndexedHeap<Job> ready_for_device_;
  /// The admitted jobs that are for the device, and what they have reserved there.
  Index device_jobs_ = 0;
  Index device_reserved_ahead_ = 0;
  /// Uploads and downloads under way, and the device bytes that those will free.
  Index device_copies_ = 0;
  Index leaving_device_ = 0;
  /// Why the device could not be opened.
  std::string device_error_;

  /// Whichever came first of a large tile's being ready to send and its receiver's answer.
  struct Handshake {
    Job* sender = nullptr;
    bool wanted = false;
  };
  tsl::robin_map<CopyId, Handshake, SpreadHash> handshakes_;
  /// Jobs whose inputs have all come, to be moved on without recursion.
  std::vector<Job*> unblocked_;
  Index open_transfers_ = 0;
  TaskNumber cancel_through_{};
  std::uint64_t faults_ = 0;
  WorkerCounts counts_;
};

}  // namespace tegula
