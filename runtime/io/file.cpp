#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/fail.hpp"

namespace tegula::io {
namespace {

// Without O_NONBLOCK, opening a pipe would wait for its other end.
constexpr int read_flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
constexpr int write_flags = O_WRONLY | O_CLOEXEC;

FileVersion version_of(const struct stat& status) {
  constexpr std::uint64_t nanoseconds = 1'000'000'000;
  const std::uint64_t modified = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * nanoseconds +
                                 static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
  return {static_cast<Index>(status.st_ino), status.st_size, static_cast<Index>(modified)};
}

[[noreturn]] void fail_as_changed(std::string_view name) {
  fail("{}: the file was changed or removed after it was loaded", name);
}

}  // namespace

std::optional<FileVersion> version_at(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return version_of(status);
}

File::File(int descriptor, std::string_view name) : descriptor_(descriptor), name_(name) {
  struct stat status {};
  if (::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
    version_ = version_of(status);
    return;
  }
  ::close(descriptor_);
  if (S_ISDIR(status.st_mode)) {
    refuse("{}: is a folder; for the files in it, give a pattern such as *.npy", name);
  }
  refuse("{}: is not a regular file; write the data to one first", name);
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      name_(std::move(other.name_)),
      version_(other.version_) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::for_reading(const std::string& path) {
  const int descriptor = ::open(path.c_str(), read_flags);
  if (descriptor < 0) refuse("{}: {}", path, describe_errno(errno));
  return {descriptor, path};
}

File File::for_reading(const FileId& id) {
  // In this order: a save makes the spare before it touches the path.
  for (const std::string_view path : {id.path, id.spare}) {
    const int descriptor = ::open(std::string(path).c_str(), read_flags);
    if (descriptor >= 0) {
      File file(descriptor, id.name);
      if (file.version() == id.version) return file;
    } else if (errno != ENOENT && errno != ESTALE) {
      fail("{}: {}", id.name, describe_errno(errno));
    }
  }
  fail_as_changed(id.name);
}

File File::for_writing(const std::string& path, std::string_view name) {
  const int descriptor = ::open(path.c_str(), write_flags);
  if (descriptor < 0) fail("{}: cannot write: {}", name, describe_errno(errno));
  return {descriptor, name};
}

File File::create(const std::string& path, std::string_view name) {
  const int descriptor = ::open(path.c_str(), write_flags | O_CREAT | O_EXCL, DEFFILEMODE);
  if (descriptor < 0) refuse("{}: cannot write to its folder: {}", name, describe_errno(errno));
  return {descriptor, name};
}

void File::fail_to(std::string_view verb) const {
  fail("{}: cannot {}: {}", name_, verb, describe_errno(errno));
}

void File::require_range(Index offset, Index count) const {
  if (offset < 0 || count < 0 || offset > size() || count > size() - offset) {
    refuse("{}: is truncated or damaged: it has {} bytes, but {} are needed at offset {}", name_,
           size(), count, offset);
  }
}

void File::read(Index offset, void* target, Index count) const {
  require_range(offset, count);
  for (Index done = 0; done < count;) {
    const Index got = ::pread(descriptor_, static_cast<char*>(target) + done,
                              static_cast<std::size_t>(count - done), offset + done);
    if (got == 0) fail_as_changed(name_);
    if (got < 0 && errno != EINTR) fail_to("read");
    if (got > 0) done += got;
  }
}

std::string File::read(Index offset, Index count) const {
  require_range(offset, count);
  std::string bytes(static_cast<std::size_t>(count), '\0');
  read(offset, bytes.data(), count);
  return bytes;
}

void File::require_unchanged() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || version_of(status) != version_) fail_as_changed(name_);
}

void File::write(Index offset, const void* source, Index count) {
  for (Index done = 0; done < count;) {
    const Index put = ::pwrite(descriptor_, static_cast<const char*>(source) + done,
                               static_cast<std::size_t>(count - done), offset + done);
    if (put < 0 && errno != EINTR) fail_to("write");
    if (put > 0) done += put;
  }
}

void File::sync() {
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_to("write");
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_to("write");
}

}  // namespace tegula::io
