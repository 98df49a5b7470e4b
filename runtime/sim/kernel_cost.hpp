#pragma once

#include <boost/container/small_vector.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "sim/machine_model.hpp"
#include "worker/job.hpp"

namespace tegula {

/// What a task does, in the terms of a machine file.
struct Work {
  /// The kernel's name, or that of a form of it with a speed of its own, such as "gemm_float32".
  std::string_view name;
  double flops = 0;
  /// Of its inputs and outputs.
  double bytes = 0;
  /// For an elementwise program, in float64 elements: those that go through a cheap instruction,
  /// and those that go through each costly one.
  double cheap_elements = 0;
  boost::container::small_vector<std::pair<std::string_view, double>, 2> costly_elements{};
};

/// Reads tasks' orders and arguments, and never their tiles.
class WorkReader {
 public:
  /// For a job that has started. The name lives as long as the reader.
  Work work_of(const Job& job) const;

 private:
  std::vector<std::string> kernels_ = kernel_names();
};

/// On one core.
double seconds_for(const Work& work, const MachineModel& machine);

/// Every name that a `Work` can have.
std::vector<std::string> work_names();
/// The elementwise functions that have speeds of their own, as the job language names them.
std::vector<std::string> costly_function_names();

}  // namespace tegula
