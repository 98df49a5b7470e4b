#pragma once

#include <set>
#include <utility>

#include "kernels/opencl/memory.hpp"

namespace tegula::opencl {

/// Products in float32 or float64 by CLBlast, which is never left to allocate memory. It copies the
/// operands of a large product into the scratch. With none, that is cut into small ones.
class Products {
 public:
  /// `run_slowly` gets the calls in which CLBlast compiles its kernels.
  Products(Processor& processor, const Memory& memory, cl_command_queue queue,
           Device::SlowRunner run_slowly)
      : processor_(processor), memory_(memory), queue_(queue), run_slowly_(std::move(run_slowly)) {}

  Index scratch_for(const DeviceProduct& product) const;
  void multiply(const DeviceProduct& product);

 private:
  void multiply_in_halves(const DeviceProduct& product);
  template <class T>
  void call_library(const DeviceProduct& product, cl_mem scratch);

  Processor& processor_;
  const Memory& memory_;
  cl_command_queue queue_;
  Device::SlowRunner run_slowly_;
  /// The types that have been multiplied, alone or in stacks.
  std::set<std::pair<DType, bool>> compiled_;
};

}  // namespace tegula::opencl
