#pragma once

#include <vector>

#include "base/ids.hpp"
#include "io/file.hpp"

namespace tegula {

/// Which ranks see a file. That decides where its tasks run, and nothing else.
class FileAccess {
 public:
  /// Rank 0 alone, which opened the file.
  FileAccess() = default;

  /// Asks every rank about every file, and waits for the answers.
  static std::vector<FileAccess> probe(const std::vector<io::FileId>& files, bool for_writing);

  /// One of the ranks, which take turns.
  Rank rank_in_turn(Index turn) const;
  /// The hint for a task on the tile that belongs at `owner`: `no_rank` if any rank will do.
  Rank rank_for(Rank owner, Index tile) const;

 private:
  std::vector<Rank> ranks_{manager_rank};  ///< Ascending.
  bool everywhere_ = false;
};

}  // namespace tegula
