// Preloaded into one rank, this makes the paths that start with $HIDDEN missing for it, as on a
// machine that lacks the mount. A mount namespace would need privileges.

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <string_view>

namespace {

bool hides(std::string_view path) {
  const char* const hidden = std::getenv("HIDDEN");
  if (hidden == nullptr || !path.starts_with(hidden)) return false;
  errno = ENOENT;
  return true;
}

}  // namespace

extern "C" int open(const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return hides(path) ? -1 : openat(AT_FDCWD, path, flags, mode);
}

extern "C" int access(const char* path, int mode) noexcept {
  return hides(path) ? -1 : faccessat(AT_FDCWD, path, mode, 0);
}
