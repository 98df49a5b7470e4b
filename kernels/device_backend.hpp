#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/device.hpp"

// A back end is a module of its own, loaded when its kind is first asked for. So a program starts
// where there is no driver, and pays nothing for libraries that it does not use.

namespace tegula {

struct DeviceSettings {
  /// Products in float32 may round their operands to TF32.
  bool tf32 = false;
};

struct DeviceBackend {
  /// The names of the devices that this process may use. Throws with the reason if there are none.
  std::vector<std::string> (*list)() = nullptr;
  std::unique_ptr<Device> (*open)(Index position, const DeviceSettings& settings) = nullptr;
  /// False if `list` gives no GPUs but only the CPU, which `--device auto` passes by. May be null.
  bool (*has_gpus)() = nullptr;
};

/// A module calls this from a static object.
void register_backend(DeviceKind kind, DeviceBackend backend);
/// Loads the module if need be. Throws with the reason if this build or this machine lacks it.
const DeviceBackend& backend_for(DeviceKind kind);
/// Its `list`, which is never empty. Refuses with the kind and the reason.
std::vector<std::string> devices_of(DeviceKind kind);

}  // namespace tegula
