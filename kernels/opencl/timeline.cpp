#include "kernels/opencl/timeline.hpp"

#include <fmt/core.h>

namespace tegula::opencl {

Timeline::Timeline(Processor& processor) : processor_(processor) {
  cl_int status = CL_SUCCESS;
  queue_.reset(clCreateCommandQueue(processor.context(), processor.id(), 0, &status));
  processor.check(status, "make a queue");
}

std::uint64_t Timeline::record() {
  cl_event event = nullptr;
  processor_.check(clEnqueueMarkerWithWaitList(queue(), 0, nullptr, &event), "record an event");
  events_.emplace_back(event);
  // A driver may hold work back until it is told to start.
  processor_.check(clFlush(queue()), "start its work");
  return passed_ + events_.size();
}

cl_event Timeline::pending(std::uint64_t number) {
  for (; passed_ < number; ++passed_, events_.pop_front()) {
    cl_int state = CL_COMPLETE;
    processor_.check(clGetEventInfo(events_.at(0).get(), CL_EVENT_COMMAND_EXECUTION_STATUS,
                                    sizeof(state), &state, nullptr),
                     "report on its work");
    if (state > CL_COMPLETE) return events_.at(number - passed_ - 1).get();
    if (state < CL_COMPLETE && error_.empty()) {
      error_ = fmt::format("work on {} failed: {}", processor_.name(), describe_status(state));
    }
  }
  return nullptr;
}

void Timeline::wait(std::uint64_t number) {
  while (cl_event event = pending(number)) {
    processor_.check(clWaitForEvents(1, &event), "finish its work");
  }
}

void Timeline::finish() { processor_.check(clFinish(queue()), "finish its work"); }

const std::string& Timeline::error() {
  pending(passed_ + events_.size());
  return error_;
}

}  // namespace tegula::opencl
