#pragma once

#include <vector>

#include <tegula/session.hpp>

#include "base/words.hpp"

namespace tegula {

/// What Tegula's own code may do with a session.
struct SessionAccess {
  static bool is_running();
  /// The sums of the running session's budgets and threads.
  static Index memory();
  static Index threads();
  static bool is_quiet();
  /// The two halves of a collective call, for the programs' own threads. `gather` gives rank 0 the
  /// words of each process by rank, and no words for one that has called `finish` instead.
  static std::vector<Words> gather(Session& session, const Words& own);
  /// Gives every rank the words of rank 0, or none if rank 0 has finished instead.
  static Words broadcast(Session& session, const Words& words);
};

}  // namespace tegula
