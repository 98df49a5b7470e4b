#include <map>
#include <mutex>

#include "kernels/cpu/cpu_device.hpp"
#include "kernels/device.hpp"

namespace tegula {
namespace {

/// One kernel's versions. That for every GPU has no kind.
using Versions = std::map<std::optional<DeviceKind>, DeviceKernel>;

/// By name, since static objects may register a device's kernel before that of the CPU.
struct Table {
  const Versions& versions_of(KernelId id) {
    const auto position = static_cast<std::size_t>(id);
    if (position >= by_id.size()) {
      by_id.clear();
      for (const std::string& name : kernel_names()) by_id.push_back(&by_name[name]);
    }
    return *by_id[position];
  }

  std::mutex mutex;
  std::map<std::string, Versions> by_name;
  std::vector<const Versions*> by_id;
};

Table& table() {
  static Table instance;
  return instance;
}

void add(std::string_view name, std::optional<DeviceKind> kind, DeviceKernel kernel) {
  const std::lock_guard lock(table().mutex);
  table().by_name[std::string(name)][kind] = kernel;
}

const DeviceKernel* find(KernelId id, std::optional<DeviceKind> kind) {
  const std::lock_guard lock(table().mutex);
  const Versions& versions = table().versions_of(id);
  const auto found = versions.find(kind);
  return found == versions.end() ? nullptr : &found->second;
}

}  // namespace

void register_device_kernel(std::string_view name, DeviceKernel kernel) {
  add(name, std::nullopt, kernel);
}

void register_device_kernel(std::string_view name, DeviceKind kind, DeviceKernel kernel) {
  add(name, kind, kernel);
}

const DeviceKernel* device_kernel(Device& device, KernelId id, WordSpan arguments) {
  const auto serves = [&](const DeviceKernel* kernel) {
    return kernel != nullptr &&
           (kernel->supports == nullptr || kernel->supports(device, arguments));
  };
  const DeviceKernel* own = find(id, device.kind());
  if (serves(own)) return own;
  if (device.kind() == DeviceKind::cpu) return own == nullptr ? &cpu_device_kernel() : nullptr;
  const DeviceKernel* shared = find(id, std::nullopt);
  return serves(shared) ? shared : nullptr;
}

}  // namespace tegula
