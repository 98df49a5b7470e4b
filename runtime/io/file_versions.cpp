#include "io/file_versions.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "io/temporary_files.hpp"

namespace tegula::io {
namespace {

namespace fs = std::filesystem;

/// The versions that are held, by path and version.
struct Holdings {
  using Key = std::tuple<std::string, Index, Index, Index>;
  static Key key(const std::string& path, const FileVersion& version) {
    return {path, version.inode, version.size, version.modified};
  }

  std::mutex mutex;
  std::map<Key, std::weak_ptr<HeldFile>> files;
};

/// Never destroyed, since a static tensor may hold a file until the very end.
Holdings& holdings() {
  static auto* const all = new Holdings;
  return *all;
}

std::shared_ptr<HeldFile> find_held(const std::string& path) {
  const std::optional<FileVersion> version = version_at(path);
  if (!version) return nullptr;
  const std::lock_guard lock(holdings().mutex);
  const auto found = holdings().files.find(Holdings::key(path, *version));
  return found == holdings().files.end() ? nullptr : found->second.lock();
}

}  // namespace

std::string resolved(const std::string& name) {
  constexpr int most_links = 40;
  std::error_code error;
  fs::path path = fs::absolute(name, error);
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  path = fs::weakly_canonical(path, error);
  if (error) refuse("{}: {}", name, describe_errno(error.value()));
  return path;
}

void sync_folder_of(const std::string& path) {
  const int folder = ::open(fs::path(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  ::fsync(folder);
  ::close(folder);
}

std::shared_ptr<const HeldFile> HeldFile::hold(const File& file) {
  const std::string path = resolved(file.name());
  const std::lock_guard lock(holdings().mutex);
  std::weak_ptr<HeldFile>& entry = holdings().files[Holdings::key(path, file.version())];
  std::shared_ptr<HeldFile> held = entry.lock();
  if (!held) entry = held = std::make_shared<HeldFile>(path, file.version());
  return held;
}

bool HeldFile::is_held(const std::string& path) { return find_held(path) != nullptr; }

HeldFile::HeldFile(std::string path, const FileVersion& version)
    : path_(std::move(path)), spare_(temporary_name_beside(path_, "old")), version_(version) {}

HeldFile::~HeldFile() {
  if (has_spare_) remove_temporary(spare_);
  const std::lock_guard lock(holdings().mutex);
  const auto found = holdings().files.find(Holdings::key(path_, version_));
  if (found != holdings().files.end() && found->second.expired()) holdings().files.erase(found);
}

void HeldFile::set_aside(std::string_view name) {
  // A link leaves no moment without a file at the path, but not every file system has links.
  if (!has_spare_ && ::link(path_.c_str(), spare_.c_str()) != 0 &&
      ::rename(path_.c_str(), spare_.c_str()) != 0) {
    fail("{}: cannot be replaced: {}", name, describe_errno(errno));
  }
  enlist_temporary(spare_);
  has_spare_ = true;
}

DraftFile::DraftFile(const std::string& name, std::string_view header)
    : name_(name),
      destination_(resolved(name)),
      path_(temporary_name_beside(destination_, "part")) {
  struct stat old {};
  const bool replaces = ::stat(destination_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) refuse("{}: exists, and is not a regular file", name);
  if (replaces && ::access(destination_.c_str(), W_OK) != 0) {
    refuse("{}: cannot write: {}", name, describe_errno(errno));
  }
  remove_stale_temporaries(fs::path(path_).parent_path());
  const auto lock = lock_temporaries();
  File file = File::create(path_, name);
  enlist_temporary(path_);
  try {
    if (replaces) ::chmod(path_.c_str(), (old.st_mode & ACCESSPERMS) | S_IWUSR);
    file.write(0, header.data(), std::ssize(header));
    file.close();
  } catch (const Error&) {
    remove_temporary(path_);
    throw;
  }
}

DraftFile::~DraftFile() { remove_temporary(path_); }

void DraftFile::commit() {
  File::for_writing(path_, name_).sync();
  // A signal must not remove the old version while its spare name is its only one.
  auto lock = lock_temporaries();
  if (const std::shared_ptr<HeldFile> held = find_held(destination_)) held->set_aside(name_);
  if (::rename(path_.c_str(), destination_.c_str()) != 0) {
    fail("{}: cannot write: {}", name_, describe_errno(errno));
  }
  lock.unlock();
  sync_folder_of(destination_);
}

}  // namespace tegula::io
