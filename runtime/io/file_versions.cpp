#include "io/file_versions.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>
#include <random>

#include "base/fail.hpp"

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

/// Without symbolic links, so that a save through one writes where it points.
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

std::string hidden_name_beside(const std::string& path, std::string_view ending) {
  thread_local std::random_device random;
  return fs::path(path).parent_path() /
         fmt::format(".tegula-{:08x}{:08x}.{}", random(), random(), ending);
}

/// Makes a rename outlast a crash, where the file system can.
void sync_folder_of(const std::string& path) {
  const int folder = ::open(fs::path(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  ::fsync(folder);
  ::close(folder);
}

}  // namespace

std::shared_ptr<const HeldFile> HeldFile::hold(const File& file) {
  const std::string path = resolved(file.name());
  const std::lock_guard lock(holdings().mutex);
  std::weak_ptr<HeldFile>& entry = holdings().files[Holdings::key(path, file.version())];
  std::shared_ptr<HeldFile> held = entry.lock();
  if (!held) entry = held = std::make_shared<HeldFile>(path, file.version());
  return held;
}

HeldFile::HeldFile(std::string path, const FileVersion& version)
    : path_(std::move(path)), spare_(hidden_name_beside(path_, "old")), version_(version) {}

HeldFile::~HeldFile() {
  if (has_spare_) ::unlink(spare_.c_str());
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
  has_spare_ = true;
}

DraftFile::DraftFile(const std::string& name, std::string_view header)
    : name_(name), destination_(resolved(name)), path_(hidden_name_beside(destination_, "part")) {
  struct stat old {};
  const bool replaces = ::stat(destination_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) refuse("{}: exists, and is not a regular file", name);
  if (replaces && ::access(destination_.c_str(), W_OK) != 0) {
    refuse("{}: cannot write: {}", name, describe_errno(errno));
  }
  File file = File::create(path_, name);
  try {
    if (replaces) ::chmod(path_.c_str(), (old.st_mode & ACCESSPERMS) | S_IWUSR);
    file.write(0, header.data(), std::ssize(header));
    file.close();
  } catch (const Error&) {
    ::unlink(path_.c_str());
    throw;
  }
}

DraftFile::~DraftFile() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

void DraftFile::commit() {
  File::for_writing(path_, name_).sync();
  if (const std::shared_ptr<HeldFile> held = find_held(destination_)) held->set_aside(name_);
  if (::rename(path_.c_str(), destination_.c_str()) != 0) {
    fail("{}: cannot write: {}", name_, describe_errno(errno));
  }
  path_.clear();
  sync_folder_of(destination_);
}

}  // namespace tegula::io
