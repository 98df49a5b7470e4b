#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include <tegula/shape.hpp>

namespace tegula::io {

/// What tells a file from the one that had its path before, on any machine that shares it.
struct FileVersion {
  Index inode = 0;
  Index size = 0;
  Index modified = 0;  ///< In nanoseconds.

  auto fields() { return std::tie(inode, size, modified); }
  bool operator==(const FileVersion&) const = default;
};

/// Nothing if this process finds no file at `path`.
std::optional<FileVersion> version_at(const std::string& path);

/// One version of a file, as tasks name it. Each task opens it anew, so a job may read more files
/// than a process can hold open.
struct FileId {
  std::string_view name;   ///< As the user wrote it.
  std::string_view path;   ///< Absolute.
  std::string_view spare;  ///< Where this version lies once a save has replaced it.
  FileVersion version;

  auto fields() { return std::tie(name, path, spare, version); }
};

/// An open regular file. Its errors start with its name.
class File {
 public:
  static File for_reading(const std::string& path);
  /// Fails if that version is gone.
  static File for_reading(const FileId& id);
  /// The file must exist.
  static File for_writing(const std::string& path, std::string_view name);
  /// The file must not exist.
  static File create(const std::string& path, std::string_view name);

  File(File&& other) noexcept;
  ~File();

  const std::string& name() const { return name_; }
  const FileVersion& version() const { return version_; }
  Index size() const { return version_.size; }

  /// Refuses a range that the file does not hold.
  void read(Index offset, void* target, Index count) const;
  std::string read(Index offset, Index count) const;
  /// Fails if the file was written to since it was opened.
  void require_unchanged() const;

  void write(Index offset, const void* source, Index count);
  void sync();
  /// Reports what a network file system could not write.
  void close();

 private:
  File(int descriptor, std::string_view name);
  void require_range(Index offset, Index count) const;
  [[noreturn]] void fail_to(std::string_view verb) const;

  int descriptor_;
  std::string name_;
  FileVersion version_;
};

}  // namespace tegula::io
