#include "exec/draft_folder.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

#include "base/fail.hpp"
#include "io/file_versions.hpp"
#include "io/temporary_files.hpp"

namespace tegula::exec {
namespace {

namespace fs = std::filesystem;

/// Afterwards `draft` is the old folder. NFS cannot exchange names, so it takes three steps, and a
/// crash after the first leaves the old folder whole under a longer name.
bool exchange(const fs::path& draft, const fs::path& old) {
  if (::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, old.c_str(), RENAME_EXCHANGE) == 0)
    return true;
  const fs::path aside = old.string() + draft.filename().string();
  if (::rename(old.c_str(), aside.c_str()) != 0) return false;
  const bool is_in_place = ::rename(draft.c_str(), old.c_str()) == 0;
  const int cause = errno;
  ::rename(aside.c_str(), is_in_place ? draft.c_str() : old.c_str());
  errno = cause;
  return is_in_place;
}

}  // namespace

DraftFolder::DraftFolder(const std::string& name) : name_(name), destination_(io::resolved(name)) {
  if (!destination_.has_filename()) destination_ = destination_.parent_path();
  io::remove_stale_temporaries(destination_.parent_path());
  path_ = io::temporary_name_beside(destination_, "part");
  const auto lock = io::lock_temporaries();
  std::error_code error;
  if (!fs::create_directory(path_, error)) {
    refuse("{}: cannot write to its folder: {}", name, describe_errno(error.value()));
  }
  io::enlist_temporary(path_);
}

DraftFolder::~DraftFolder() { io::remove_temporary(path_); }

std::string DraftFolder::add(std::string_view file_name, std::string_view contents) const {
  std::string path = path_ / file_name;
  io::File file = io::File::create(path, name_);
  file.write(0, contents.data(), std::ssize(contents));
  file.sync();
  file.close();
  return path;
}

void DraftFolder::commit() {
  io::sync_folder_of(path_ / "any");
  // A signal must not be emptying the draft.
  auto lock = io::lock_temporaries();
  if (::rename(path_.c_str(), destination_.c_str()) != 0) {
    const bool is_taken = errno == ENOTEMPTY || errno == EEXIST;
    if (!is_taken || !exchange(path_, destination_)) {
      fail("{}: cannot write: {}", name_, describe_errno(errno));
    }
  }
  lock.unlock();
  io::sync_folder_of(destination_);
}

}  // namespace tegula::exec
