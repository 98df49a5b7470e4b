#include "kernels/device_backend.hpp"

#include <dlfcn.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/fail.hpp"

namespace tegula {
namespace {

struct Backends {
  // Recursive, since a module registers itself while it is loaded.
  std::recursive_mutex mutex;
  std::map<DeviceKind, DeviceBackend> by_kind;
};

Backends& backends() {
  static Backends instance;
  return instance;
}

/// A driver that compiles with LLVM puts its own handlers on the signals that stop a job as it
/// starts, and would swallow SIGUSR1. This puts the program's back.
class KeptSignalHandlers {
 public:
  KeptSignalHandlers() {
    for (auto& [signal, action] : handlers_) sigaction(signal, nullptr, &action);
  }
  KeptSignalHandlers(const KeptSignalHandlers&) = delete;
  KeptSignalHandlers& operator=(const KeptSignalHandlers&) = delete;
  ~KeptSignalHandlers() {
    for (const auto& [signal, action] : handlers_) sigaction(signal, &action, nullptr);
  }

 private:
  using Action = struct sigaction;
  std::array<std::pair<int, Action>, 3> handlers_{{{SIGINT, {}}, {SIGTERM, {}}, {SIGUSR1, {}}}};
};

void load_module(DeviceKind kind) {
  Dl_info library{};
  ensure(dladdr(&backends(), &library) != 0, "the library knows its own file");
  const std::filesystem::path module =
      std::filesystem::path(library.dli_fname)
          .replace_filename(fmt::format("libtegula_{}.so", name_of(kind)));
  std::error_code ignored;
  if (!std::filesystem::exists(module, ignored)) {
    refuse("this build of Tegula lacks that back end, since there is no {}", module.string());
  }
  // It is never unloaded: the tables point into it.
  if (dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    refuse("its driver or libraries are missing: {}", dlerror());
  }
}

}  // namespace

void register_backend(DeviceKind kind, DeviceBackend backend) {
  const std::lock_guard lock(backends().mutex);
  backends().by_kind[kind] = backend;
}

const DeviceBackend& backend_for(DeviceKind kind) {
  auto& [mutex, by_kind] = backends();
  const std::lock_guard lock(mutex);
  if (!by_kind.contains(kind)) load_module(kind);
  if (!by_kind.contains(kind)) refuse("its module has no back end in it");
  return by_kind.at(kind);
}

std::vector<std::string> devices_of(DeviceKind kind) {
  const KeptSignalHandlers kept;
  try {
    std::vector<std::string> names = backend_for(kind).list();
    if (names.empty()) refuse("the driver lists none");
    return names;
  } catch (const Error& error) {
    refuse("no {} device is available: {}", name_of(kind), error.what());
  }
}

}  // namespace tegula
