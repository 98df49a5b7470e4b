#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace tegula {

/// A file that a program has loaded or saved.
struct FileRecord {
  std::string name;  ///< As the user wrote it.
  /// The program has saved to it, and so may change it. Then nothing below is set.
  bool is_output = false;
  Index size = 0;
  Index modified = 0;
  /// Where there is one, a copy with another date passes for the file.
  std::optional<std::uint64_t> checksum{};
};

/// The files that the program has touched while a ledger lived, for its checkpoints.
class FileLedger {
 public:
  /// The ledger that lives, or else a new one.
  static std::shared_ptr<FileLedger> share();
  /// These two do nothing while there is none.
  static void note_load(const std::string& name, const io::FileVersion& version);
  static void note_save(const std::string& name);

  /// Whether loading `name` anew would give `version`, now and for all that the program does.
  bool is_steady(const std::string& name, const io::FileVersion& version) const;
  /// Reads the inputs that have no checksum yet, as far as that is quick.
  std::vector<FileRecord> records();
  /// Takes over an earlier run's records.
  void adopt(const std::vector<FileRecord>& records);

 private:
  /// By resolved path.
  std::map<std::string, FileRecord> files_;
  Index bytes_summed_ = 0;
};

/// Whether an input is still what it was.
bool is_unchanged(const FileRecord& input);

}  // namespace tegula
