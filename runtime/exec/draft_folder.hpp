#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tegula::exec {

/// A folder that is filled under a hidden name. Unless it is committed, it is removed.
class DraftFolder {
 public:
  explicit DraftFolder(const std::string& name);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  /// Writes a file into it, and gives the file's path.
  std::string add(std::string_view file_name, std::string_view contents) const;
  /// Gives it its name, in place of any folder that has it.
  void commit();

 private:
  std::string name_;
  std::filesystem::path destination_;
  std::filesystem::path path_;
};

}  // namespace tegula::exec
