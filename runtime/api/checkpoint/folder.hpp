#pragma once

#include <set>
#include <string>
#include <vector>

#include <tegula/shape.hpp>

namespace tegula::checkpoint {

/// The paths of the checkpoints in a folder, newest first.
std::vector<std::string> checkpoints_in(const std::string& folder);

/// A hidden folder that is removed unless it has been renamed.
class Draft {
 public:
  explicit Draft(const std::string& parent);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// Absolute.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// A folder of checkpoints, which this process alone may change while the object lives.
class Folder {
 public:
  /// Makes and locks it, and removes the drafts that earlier runs have left.
  explicit Folder(std::string name);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const std::string& name() const { return name_; }
  /// Makes the draft the newest checkpoint, in one rename, and gives its path.
  std::string commit(const Draft& draft);
  /// Removes what is older than the newest `keep` that are not `damaged`, unless a value reads it.
  void prune(Index keep, const std::set<std::string>& damaged);

 private:
  std::string name_;
  int lock_ = -1;
};

}  // namespace tegula::checkpoint
