#pragma once

#include <chrono>

#include <tegula/checkpoint.hpp>

#include "api/checkpoint/folder.hpp"
#include "api/checkpoint/manifest.hpp"
#include "api/checkpoint/replaced_files.hpp"
#include "session/signals.hpp"

namespace tegula::checkpoint {

/// One program's checkpoints. `Checkpoints` and `tegula run --checkpoint` both rest on it.
class Store {
 public:
  /// `before_replacing` is called when the program is about to save over a file that it has loaded.
  /// A snapshot from before that must not be saved afterwards.
  Store(const std::string& folder, const CheckpointOptions& options,
        std::function<void()> before_replacing = {});

  /// The newest whole checkpoint. Sets the session's counter of seeds.
  std::optional<Snapshot> restore();
  /// Waits for all work, and gives the new checkpoint's path.
  std::string save(Snapshot snapshot);
  /// Saves the program's start if there is no checkpoint yet. It leaves the graph alone.
  void save_start();

  /// The path of the checkpoint that was last restored or saved; empty if there is none.
  const std::string& newest() const { return newest_; }
  bool interval_has_passed() const;

 private:
  using Clock = std::chrono::steady_clock;

  void write(Snapshot snapshot);

  StopListener listener_;
  CheckpointOptions options_;
  Folder folder_;
  std::shared_ptr<FileLedger> ledger_ = FileLedger::share();
  ReplacedFiles replaced_;
  std::set<std::string> damaged_;
  std::string newest_;
  Clock::time_point last_save_ = Clock::now();
};

}  // namespace tegula::checkpoint
