#include "base/fail.hpp"
#include "graph/graph.hpp"
#include "kernels/device_backend.hpp"

namespace tegula {

DeviceKind Graph::device_for(const std::vector<NodePtr>& inputs) const {
  // The constants that ops make for themselves are on the default device, and so never decide.
  for (const NodePtr& input : inputs) {
    if (input->step->device != default_device_) return input->step->device;
  }
  return default_device_;
}

DeviceKind Graph::use_device(std::string_view op, std::string_view name) {
  if (name == "auto") return default_device_;
  try {
    const DeviceKind kind = device_named(name);
    if (kind == DeviceKind::cpu || kind == gpu_) return kind;
    if (gpu_ != DeviceKind::cpu) {
      refuse("this session uses {}, and cannot use {} beside it", name_of(gpu_), name);
    }
    devices_of(kind);
    return gpu_ = kind;
  } catch (const Error& error) {
    refuse("{}: {}", op, error.what());
  }
}

}  // namespace tegula
