#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.hpp"
#include "base/words.hpp"

namespace tegula {

/// A tile as a kernel sees it. Its type and shape travel in the kernel's arguments.
struct TileBytes {
  std::byte* data = nullptr;  ///< Aligned to at least 16 bytes.
  Index size = 0;
};

/// One run of a kernel. Outputs start with arbitrary contents. Where the task allows reuse, output
/// 0 may be the very buffer of that input.
struct KernelCall {
  std::span<const TileBytes> inputs;
  std::span<const TileBytes> outputs;
  WordSpan arguments;
  /// For a task whose output is an object, which has no size until it is made: put it here.
  std::vector<std::byte>* object = nullptr;

  template <class T>
  const T* input(std::size_t index) const {
    return reinterpret_cast<const T*>(inputs[index].data);
  }
  template <class T>
  T* output(std::size_t index = 0) const {
    return reinterpret_cast<T*>(outputs[index].data);
  }
};

/// Work on tiles. It may throw, and runs on several threads at once.
using Kernel = void (*)(const KernelCall&);

KernelId register_kernel(std::string_view name, Kernel kernel);
KernelId kernel_named(std::string_view name);
Kernel kernel_at(KernelId id);
/// In the order of their ids.
std::vector<std::string> kernel_names();

/// The kernel that takes `Arguments`: a struct with `fields()` and a `kernel` name.
template <class Arguments>
KernelId kernel_for() {
  static const KernelId id = kernel_named(Arguments::kernel);
  return id;
}

/// Adds a kernel to the table: `const KernelEntry<Gemm, run_gemm> gemm_entry;`.
template <class Arguments, void (*Run)(const Arguments&, const KernelCall&)>
struct KernelEntry {
  KernelEntry() {
    register_kernel(Arguments::kernel,
                    [](const KernelCall& call) { Run(unpack<Arguments>(call.arguments), call); });
  }
};

}  // namespace tegula
