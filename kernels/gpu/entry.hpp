#pragma once

#include <type_traits>

#include "kernels/device.hpp"

namespace tegula::gpu {

/// Adds a kernel for every GPU: `const Entry<Scan, enqueue_scan> scan_entry;`.
/// `Scratch(device, arguments)` gives the bytes that it needs, and `Explain(arguments, value)`
/// throws the error for a value that it has refused.
template <class Arguments, auto Enqueue, auto Scratch = nullptr, auto Explain = nullptr>
struct Entry {
  explicit Entry(bool (*supports)(Device&, WordSpan) = nullptr) {
    DeviceKernel kernel;
    kernel.supports = supports;
    kernel.enqueue = [](const DeviceCall& call) {
      Enqueue(unpack<Arguments>(call.arguments), call);
    };
    if constexpr (!std::is_null_pointer_v<decltype(Scratch)>) {
      kernel.scratch = [](Device& device, WordSpan arguments) -> Index {
        return Scratch(device, unpack<Arguments>(arguments));
      };
    }
    if constexpr (!std::is_null_pointer_v<decltype(Explain)>) {
      kernel.explain = [](WordSpan arguments, WordSpan status) {
        Explain(unpack<Arguments>(arguments), status[1]);
      };
    }
    register_device_kernel(Arguments::kernel, kernel);
  }
};

}  // namespace tegula::gpu
