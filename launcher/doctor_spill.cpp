#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "launcher/doctor.hpp"

namespace tegula::launcher {
namespace {

namespace fs = std::filesystem;

/// A few tiles fill this.
constexpr Index least_room = 64 * mebibyte;

/// Writes a byte to a file that has lost its name. Returns 0 or an `errno`.
int try_writing(const fs::path& folder) {
  std::string name = folder / "tegula-doctor-XXXXXX";
  const int file = mkstemp(name.data());
  if (file < 0) return errno;
  unlink(name.c_str());
  const int error = write(file, "x", 1) == 1 && fsync(file) == 0 ? 0 : errno;
  close(file);
  return error;
}

fs::path nearest_that_exists(fs::path path) {
  std::error_code ignored;
  while (!fs::exists(path, ignored) && path.has_relative_path()) path = path.parent_path();
  return path;
}

}  // namespace

Finding examine_spill_folder(const Options& options) {
  const std::string name = spill_dir_of(options);
  if (name.empty()) return {Verdict::ok, "spill", "", "forbidden, so a job must fit in memory"};
  const auto finding = [&name](Verdict verdict, const std::string& text, const char* remedy) {
    return Finding{verdict, "spill", "", name + " " + text, remedy};
  };
  const char* const elsewhere =
      "give --spill-dir a folder of yours on a local disk, or set TMPDIR.";
  const fs::path folder = fs::absolute(name);
  const fs::path existing = nearest_that_exists(folder);
  const bool is_missing = existing != folder;
  // A job makes the folder that it is given, but not the one that TMPDIR names.
  if (is_missing && !options.spill_dir) return finding(Verdict::fault, "is missing", elsewhere);

  const int error = try_writing(existing);
  if (error != 0 && error != ENOSPC && error != EDQUOT) {
    const char* problem = is_missing ? "is missing and cannot be made" : "cannot be written";
    return finding(Verdict::fault, fmt::format("{}: {}", problem, describe_errno(error)),
                   elsewhere);
  }
  struct statfs disk {};
  statfs(existing.c_str(), &disk);
  const Index room = error != 0 ? 0 : static_cast<Index>(disk.f_bavail) * disk.f_bsize;
  if (disk.f_type != RAMFS_MAGIC && room < least_room) {
    return finding(Verdict::fault, fmt::format("is full, with {} free", describe_size(room)),
                   "make room there, or give --spill-dir a folder on a larger disk.");
  }
  if (disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC) {
    return finding(Verdict::fault, "is in RAM, so spilling there frees no memory", elsewhere);
  }
  if (is_missing) {
    return finding(Verdict::warning, "is missing, and a job would make it",
                   "check that the disk meant for it is mounted.");
  }
  if (disk.f_type == NFS_SUPER_MAGIC) {
    return finding(Verdict::warning, "is on NFS, so spilled tiles cross the network", elsewhere);
  }
  return finding(Verdict::ok, fmt::format("has {} free", describe_size(room)), "");
}

}  // namespace tegula::launcher
