#pragma once

#include <deque>
#include <map>
#include <vector>

#include "worker/device_copier.hpp"
#include "worker/instructions.hpp"

namespace tegula {

/// Carries out a worker's requests on its device, orders them by events, and never waits.
class DeviceQueues {
 public:
  /// While `run_slowly` compiles a kernel, another thread may call `serve`. Copies and the jobs
  /// that have been launched then go on.
  DeviceQueues(Device& device, Device::SlowRunner run_slowly);
  DeviceQueues(const DeviceQueues&) = delete;
  DeviceQueues& operator=(const DeviceQueues&) = delete;
  ~DeviceQueues();

  /// Takes the requests away, and appends what has happened since the last call. If the device
  /// fails, all that is under way ends with its error. False if nothing has moved.
  bool serve(std::vector<DeviceRequest>& requests, std::vector<DeviceResult>& results);

  bool has_jobs() const { return !running_.empty() || !waiting_.empty(); }
  bool busy() const { return has_jobs() || uploads_.busy() || downloads_.busy(); }

 private:
  struct Running {
    Job* job = nullptr;
    DeviceEvent event{};
    std::optional<Fault> fault{};
    /// For a job that can fail on its data.
    std::byte* device_status = nullptr;
    Words status{};
  };

  void accept(const DeviceRequest& request);
  void add_copy(const DeviceRequest& request);
  void launch_waiting();
  void launch(Job& job);
  void enqueue(Running& running);
  std::byte* take_status(Index bytes);
  void collect(std::vector<DeviceResult>& results);
  void finish(Running& running, std::vector<DeviceResult>& results);
  void abandon(const std::string& error, std::vector<DeviceResult>& results);
  void drain() noexcept;

  Device& device_;
  DeviceCopier uploads_;
  DeviceCopier downloads_;
  /// Jobs that are still to be launched, and the downloads of their outputs.
  std::deque<DeviceRequest> waiting_;
  bool is_launching_ = false;
  /// In the order of the compute queue.
  std::deque<Running> running_;
  /// Of the oldest running jobs that have a status, how many have theirs on the host.
  Index statuses_here_ = 0;
  /// Room for status words that holds zeros, by size.
  std::map<Index, std::vector<std::byte*>> clear_statuses_;
  std::byte* pinned_zeros_ = nullptr;
};

}  // namespace tegula
