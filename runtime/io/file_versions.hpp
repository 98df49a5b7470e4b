#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/file.hpp"

// How a save replaces a file without changing the values that were loaded from it. On rank 0.

namespace tegula::io {

/// Absolute and without symbolic links, so that a save through one writes where it points.
std::string resolved(const std::string& name);

/// Makes a rename to `path` outlast a crash, where the file system can.
void sync_folder_of(const std::string& path);

/// A version of a file that values still read.
class HeldFile {
 public:
  /// `file` was opened by its name.
  static std::shared_ptr<const HeldFile> hold(const File& file);
  /// Whether something holds the version that is now at `path`, which is resolved.
  static bool is_held(const std::string& path);

  HeldFile(std::string path, const FileVersion& version);
  HeldFile(const HeldFile&) = delete;
  HeldFile& operator=(const HeldFile&) = delete;
  ~HeldFile();

  FileId id(std::string_view name) const { return {name, path_, spare_, version_}; }
  /// Gives the version its spare name, for as long as this object lives.
  void set_aside(std::string_view name);

 private:
  std::string path_;
  std::string spare_;
  FileVersion version_;
  bool has_spare_ = false;
};

/// A file that is written under a hidden name. Unless it is committed, it is removed.
class DraftFile {
 public:
  /// Starts the file that will be `name`, with `header` in it.
  DraftFile(const std::string& name, std::string_view header);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  /// Absolute.
  const std::string& path() const { return path_; }
  /// Syncs the file and gives it its name.
  void commit();

 private:
  std::string name_;
  std::string destination_;
  std::string path_;
};

}  // namespace tegula::io
