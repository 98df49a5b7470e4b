#pragma once

#include <deque>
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
};

struct WorkerCounts {
  Index tasks = 0;
  Index bytes_sent = 0;
  Index bytes_received = 0;
  Index peak_bytes = 0;
  Index spilled_bytes = 0;
};

/// Decides what one rank does next. Holds no threads, sockets or clock: events come in as calls,
/// and what is to be done gathers in `instructions`.
///
/// Orders are admitted strictly in the manager's order, each once its memory is spoken for. So the
/// oldest unfinished task of the whole job always has what it needs, and no budget can deadlock.
class Worker {
 public:
  explicit Worker(WorkerSettings settings);

  void receive(const Batch& batch);
  /// For a launch: these wait for `admit_all`.
  void queue_run(const Batch& batch, Ticket run);
  void free(CopyId id);
  void admit_all();
  /// A message of `Channel::peer`.
  void receive(Rank from, WordSpan message);
  void shipped(Job& job);
  void disk_done(const DiskResult& result);

  /// The most important task whose inputs are here; null if there is none. Run it, then `finish`.
  Job* start_next();
  void finish(Job& job, JobResult result) { retire(job, publish(job, std::move(result))); }
  /// Its two halves. Sending the messages in between lets them travel while the books are kept.
  Cause publish(Job& job, JobResult result);
  void retire(Job& job, Cause cause);

  Instructions& instructions() { return out_; }
  bool next_is_of_a_run() const { return !ready_.empty() && ready_.top().batch->run.has_value(); }
  std::size_t ready_count() const { return ready_.size(); }
  /// No order is unfinished, and nothing is on its way to disk.
  bool idle() const { return batches_.empty() && store_.being_written() == 0; }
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
  void open(const Batch& batch);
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
  /// False if the job has to wait.
  bool make_room(Job& job, Index bytes);
  void admit(Job& job, Index bytes);
  void reject(Job& job, Index bytes);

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
