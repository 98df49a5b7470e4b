#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "api/checkpoint/folder.hpp"
#include "ops/files/ledger.hpp"

namespace tegula::checkpoint {

/// A program may load a file and then save over it. Were it to resume from a checkpoint before the
/// load, it would read its own future. So the version that it loaded is added to the checkpoints
/// before the save replaces it, and after a resume stands in for the file until that is saved
/// again.
class ReplacedFiles final : public FileKeeper {
 public:
  /// `before_keeping` is called when a loaded file is about to be replaced.
  ReplacedFiles(const Folder& folder, FileLedger& ledger, std::function<void()> before_keeping);
  ReplacedFiles(const ReplacedFiles&) = delete;
  ReplacedFiles& operator=(const ReplacedFiles&) = delete;
  ~ReplacedFiles();

  /// Has the files of this checkpoint stand in, in place of any others.
  void take_from(const std::string& checkpoint);
  void forget() { stand_ins_.reset(); }
  /// Gives a new checkpoint those that still stand in.
  void pass_on_to(const Draft& draft) const;

  std::string path_for(const std::string& name) const override;
  void before_save(const std::string& name, bool was_loaded) override;

 private:
  const Folder& folder_;
  FileLedger& ledger_;
  std::function<void()> before_keeping_;
  /// Links of this run's own, which outlast the checkpoint that it resumed.
  std::optional<Draft> stand_ins_;
  std::set<std::string> saved_again_;
};

}  // namespace tegula::checkpoint
