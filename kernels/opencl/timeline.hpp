#pragma once

#include <cstdint>
#include <deque>

#include "kernels/opencl/platform.hpp"

namespace tegula::opencl {

/// A queue, and its numbered events that are not yet known to have passed.
class Timeline {
 public:
  explicit Timeline(Processor& processor);

  cl_command_queue queue() const { return queue_.get(); }
  std::uint64_t record();
  /// Null if it has passed.
  cl_event pending(std::uint64_t number);
  void wait(std::uint64_t number);
  void finish();
  /// Of the first event that came after failed work.
  const std::string& error();

 private:
  Processor& processor_;
  Owned<cl_command_queue, clReleaseCommandQueue> queue_;
  std::deque<Owned<cl_event, clReleaseEvent>> events_;
  std::uint64_t passed_ = 0;
  std::string error_;
};

}  // namespace tegula::opencl
