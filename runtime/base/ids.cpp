#include "base/ids.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace tegula {
namespace {

constexpr std::array<std::string_view, 3> device_names{"cpu", "cuda", "opencl"};

}  // namespace

std::string_view name_of(DeviceKind kind) { return device_names[static_cast<std::size_t>(kind)]; }

DeviceKind device_named(std::string_view name) {
  const auto* found = std::find(device_names.begin(), device_names.end(), name);
  if (found == device_names.end()) {
    refuse("there is no device '{}'; choose cpu, cuda, opencl or auto", name);
  }
  return static_cast<DeviceKind>(found - device_names.begin());
}

}  // namespace tegula
