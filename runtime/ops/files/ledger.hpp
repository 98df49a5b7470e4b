#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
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

/// Keeps the versions of files that a resumed program will need.
class FileKeeper {
 public:
  /// What to read for `name`: the file itself, or an older version.
  virtual std::string path_for(const std::string& name) const = 0;
  /// `was_loaded`: the program has loaded the version that is about to be replaced.
  virtual void before_save(const std::string& name, bool was_loaded) = 0;

 protected:
  ~FileKeeper() = default;
};

/// The files that the program has touched while a ledger lived, for its checkpoints.
class FileLedger {
 public:
  /// The ledger that lives, or else a new one.
  static std::shared_ptr<FileLedger> share();
  /// For `load` and `save`. They work without a ledger too.
  static io::File open_to_load(const std::string& name);
  static void note_save(const std::string& name);

  void add_keeper(FileKeeper& keeper) { keepers_.push_back(&keeper); }
  void remove_keeper(FileKeeper& keeper) { std::erase(keepers_, &keeper); }

  /// Whether loading `name` anew would give `version`, and the program has never saved to it.
  bool is_steady(const std::string& name, const io::FileVersion& version) const;
  /// Reads the inputs that have no checksum yet, as far as that is quick.
  std::vector<FileRecord> records();
  /// How an input of an earlier run differs now: "changed", "gone", or not at all.
  std::optional<std::string_view> difference_in(const FileRecord& input) const;
  /// Takes over an earlier run's records.
  void adopt(const std::vector<FileRecord>& records);

 private:
  std::string path_for(const std::string& name) const;

  /// Both by resolved path.
  std::map<std::string, FileRecord> files_;
  std::set<std::string> loaded_since_save_;
  std::vector<FileKeeper*> keepers_;
  Index bytes_summed_ = 0;
};

}  // namespace tegula
