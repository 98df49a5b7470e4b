#include "session/stalls/launcher_reaper.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <optional>
#include <string>

namespace tegula::watching {
namespace {

/// Looks past wrappers such as `time`. On other hosts a daemon stands in its place.
std::optional<pid_t> find_mpirun() {
  for (pid_t ancestor = getppid(); ancestor > 1;) {
    std::ifstream status(fmt::format("/proc/{}/status", ancestor));
    std::string name;
    pid_t parent = 0;
    for (std::string word; status >> word;) {
      if (word == "Name:") status >> name;
      if (word == "PPid:") status >> parent;
    }
    if (name.starts_with("mpirun") || name.starts_with("mpiexec") || name == "orterun") {
      return ancestor;
    }
    if (name == "orted" || name == "slurmstepd") break;
    ancestor = parent;
  }
  return std::nullopt;
}

}  // namespace

void reap_launcher_if_it_lingers() {
  const std::optional<pid_t> mpirun = find_mpirun();
  if (!mpirun) return;
  // A folder of /proc empties with its process, even if another one takes that id.
  std::string script = fmt::format(
      "cd /proc/{0} || exit; for i in $(seq 100); do sleep 0.1; test -e stat || exit; done; "
      "kill -KILL {0}",
      *mpirun);
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> words{shell.data(), flag.data(), script.data(), nullptr};

  // The launcher ends this process's group, and waits for its pipes.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addclosefrom_np(&files, 0);
  posix_spawn(nullptr, shell.c_str(), &files, &attributes, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
}

}  // namespace tegula::watching
