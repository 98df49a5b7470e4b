#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include <tegula/options.hpp>

namespace tegula::watching {

constexpr double default_stall_timeout = 300;

/// Guards a call that cannot be interrupted, such as one of MPI's. If it still lives after `limit`,
/// it prints `last_words` and ends the process with status 1, upon which the launcher ends the
/// others. Time for which the process is suspended does not count.
class Deadline {
 public:
  Deadline(std::chrono::duration<double> limit, std::string last_words);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_met_ = false;
  std::thread thread_;
};

/// The stall timeout, for a wait on all ranks before heartbeats begin. Null without a launcher.
std::unique_ptr<Deadline> start_up_deadline(const Options& given);

}  // namespace tegula::watching
