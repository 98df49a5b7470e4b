#include "api/checkpoint/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <filesystem>
#include <map>
#include <thread>

#include "api/checkpoint/manifest.hpp"
#include "base/fail.hpp"
#include "io/file_versions.hpp"
#include "io/temporary_files.hpp"

namespace tegula::checkpoint {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view name_prefix = "checkpoint-";

std::vector<fs::path> entries_of(const std::string& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  if (error) refuse("{}: {}", folder, describe_errno(error.value()));
  return paths;
}

/// 0 for a path that is no checkpoint's.
Index number_of(const fs::path& path) {
  constexpr std::size_t most_digits = 18;
  const std::string name = path.filename();
  if (!name.starts_with(name_prefix) || name.size() > name_prefix.size() + most_digits) return 0;
  Index number = 0;
  const char* const end = name.data() + name.size();
  return std::from_chars(name.data() + name_prefix.size(), end, number).ptr == end ? number : 0;
}

/// False if another process holds it. Where the file system has no locks, it goes without.
bool take_lock(int descriptor) {
  // A launcher gives the ranks of a killed job a moment to end.
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(20ms);
  }
  return true;
}

}  // namespace

std::vector<std::string> checkpoints_in(const std::string& folder) {
  std::multimap<Index, std::string, std::greater<>> numbered;
  for (const fs::path& path : entries_of(folder)) {
    if (const Index number = number_of(path); number > 0) numbered.emplace(number, path);
  }
  std::vector<std::string> paths;
  paths.reserve(numbered.size());
  for (auto& [number, path] : numbered) paths.push_back(std::move(path));
  return paths;
}

Draft::Draft(const std::string& parent)
    : path_(io::temporary_name_beside(io::resolved(parent) + "/", "checkpoint")) {
  const auto lock = io::lock_temporaries();
  if (::mkdir(path_.c_str(), ACCESSPERMS) != 0) {
    fail("{}: cannot write: {}", parent, describe_errno(errno));
  }
  io::enlist_temporary(path_);
}

Draft::~Draft() { io::remove_temporary(path_); }

Folder::Folder(std::string name) : name_(std::move(name)) {
  if (name_.empty()) refuse("checkpoint: the folder's name is empty");
  std::error_code error;
  fs::create_directories(name_, error);
  if (error) refuse("{}: cannot hold checkpoints: {}", name_, describe_errno(error.value()));
  const std::vector<fs::path> entries = entries_of(name_);
  lock_ = ::open((name_ + "/.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  if (lock_ < 0) refuse("{}: cannot hold checkpoints: {}", name_, describe_errno(errno));
  if (!take_lock(lock_)) {
    ::close(lock_);
    refuse("{}: another job is using this checkpoint folder", name_);
  }
  for (const fs::path& path : entries) {
    if (io::is_temporary_name(path.filename().string()) && path.extension() == ".checkpoint") {
      fs::remove_all(path, error);
    }
  }
}

Folder::~Folder() { ::close(lock_); }

std::string Folder::commit(const Draft& draft) {
  const std::vector<std::string> older = checkpoints_in(name_);
  const Index number = older.empty() ? 1 : number_of(older.front()) + 1;
  std::string path = fs::path(name_) / fmt::format("{}{:06}", name_prefix, number);
  io::sync_folder_of(draft.path() + "/");
  // A signal must not be emptying the draft.
  auto lock = io::lock_temporaries();
  if (::rename(draft.path().c_str(), path.c_str()) != 0) {
    fail("{}: cannot write: {}", path, describe_errno(errno));
  }
  lock.unlock();
  io::sync_folder_of(path);
  return path;
}

void Folder::prune(Index keep, const std::set<std::string>& damaged) {
  for (const std::string& path : checkpoints_in(name_)) {
    if (keep > 0) {
      if (!damaged.contains(path)) --keep;
    } else if (!io::HeldFile::is_held(io::resolved(fs::path(path) / arrays_name))) {
      // It loses its name first, so that no kill leaves half a checkpoint.
      const Draft rubbish(name_);
      ::rename(path.c_str(), rubbish.path().c_str());
    }
  }
}

}  // namespace tegula::checkpoint
