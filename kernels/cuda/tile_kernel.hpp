#pragma once

#include <initializer_list>

#include "base/axes.hpp"
#include "kernels/device.hpp"

// What this back end's own device kernels share.

namespace tegula::cuda {

/// A kernel that does what the libraries leave over. In its text, `T` is float or double.
class OwnKernel {
 public:
  static constexpr Index group_size = 256;

  OwnKernel(const char* name, std::string text);

  KernelSource source(DType dtype) const;
  void launch(Device& device, DType dtype, Index groups, std::initializer_list<std::byte*> buffers,
              std::initializer_list<Word> numbers) const;

  static std::vector<const OwnKernel*>& all();

 private:
  const char* name_;
  std::string text_;
};

/// Places the parts of a kernel's scratch.
class ScratchLayout {
 public:
  /// Returns the part's offset.
  Index add(Index bytes) {
    const Index offset = bytes_;
    bytes_ += round_up(bytes, 256);
    return offset;
  }
  Index bytes() const { return bytes_; }

 private:
  Index bytes_ = 0;
};

/// Adds a kernel to CUDA's table. A `Work` is made of the device and the arguments, and has
/// `scratch()` and `enqueue(call)`.
template <class Arguments, class Work>
struct WorkEntry {
  explicit WorkEntry(DeviceKernel kernel = {}) {
    kernel.enqueue = [](const DeviceCall& call) {
      Work(call.device, unpack<Arguments>(call.arguments)).enqueue(call);
    };
    kernel.scratch = [](Device& device, WordSpan arguments) {
      return Work(device, unpack<Arguments>(arguments)).scratch();
    };
    register_device_kernel(Arguments::kernel, DeviceKind::cuda, kernel);
  }
};

/// The same for a function that needs no scratch.
template <class Arguments, void (*Enqueue)(const Arguments&, const DeviceCall&)>
struct FunctionEntry {
  explicit FunctionEntry(DeviceKernel kernel = {}) {
    kernel.enqueue = [](const DeviceCall& call) {
      Enqueue(unpack<Arguments>(call.arguments), call);
    };
    register_device_kernel(Arguments::kernel, DeviceKind::cuda, kernel);
  }
};

}  // namespace tegula::cuda
