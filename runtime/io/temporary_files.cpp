#include "io/temporary_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <random>
#include <set>

#include "io/checksum.hpp"

namespace tegula::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_prefix = ".tegula-";

struct Temporaries {
  std::recursive_mutex mutex;
  std::set<std::string> paths;
  std::set<std::string> swept_folders;
};

/// Never destroyed, since a static tensor may hold a file until the very end.
Temporaries& temporaries() {
  static auto* const all = new Temporaries;
  return *all;
}

/// The same for processes that see each other's ids: those of one host and one PID namespace.
const std::string& machine_prefix() {
  static const std::string prefix = [] {
    std::array<char, 256> host{};
    ::gethostname(host.data(), host.size() - 1);
    std::error_code no_proc;
    const std::string place = host.data() + fs::read_symlink("/proc/self/ns/pid", no_proc).string();
    return fmt::format("{}{:08x}-", temporary_prefix, checksum_of(place) >> 32U);
  }();
  return prefix;
}

bool owner_is_dead(std::string_view name) {
  if (!name.starts_with(machine_prefix())) return false;
  pid_t owner = 0;
  std::from_chars(name.data() + machine_prefix().size(), name.data() + name.size(), owner);
  return owner > 0 && ::kill(owner, 0) != 0 && errno == ESRCH;
}

void remove_quietly(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

}  // namespace

std::string temporary_name_beside(const std::string& path, std::string_view ending) {
  thread_local std::random_device random;
  return fs::path(path).parent_path() / fmt::format("{}{}-{:08x}{:08x}.{}", machine_prefix(),
                                                    ::getpid(), random(), random(), ending);
}

std::unique_lock<std::recursive_mutex> lock_temporaries() {
  return std::unique_lock(temporaries().mutex);
}

void enlist_temporary(const std::string& path) {
  const auto lock = lock_temporaries();
  temporaries().paths.insert(path);
}

void remove_temporary(const std::string& path) {
  remove_quietly(path);
  const auto lock = lock_temporaries();
  temporaries().paths.erase(path);
}

void abandon_temporaries() {
  lock_temporaries().release();
  for (const std::string& path : temporaries().paths) remove_quietly(path);
}

void remove_stale_temporaries(const std::string& folder) {
  {
    const auto lock = lock_temporaries();
    if (!temporaries().swept_folders.insert(folder).second) return;
  }
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (owner_is_dead(entry->path().filename().string())) remove_quietly(entry->path());
  }
}

bool is_temporary_name(std::string_view name) { return name.starts_with(temporary_prefix); }

}  // namespace tegula::io
