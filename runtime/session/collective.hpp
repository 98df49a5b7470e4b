#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "base/ids.hpp"
#include "base/words.hpp"

namespace tegula {

/// Starts a letter that is for no program: a rank passes on the signal in the second word.
constexpr Word signal_letter = INT64_MIN;

/// Where the program's own thread waits for the words that other ranks' programs send it.
class CollectiveMailbox {
 public:
  void deliver(Rank from, WordSpan words);
  /// `from` will send no more.
  void close(Rank from);
  /// Blocks. Empty if `from` will send no more.
  Words take(Rank from);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Rank, std::deque<Words>> letters_;
  std::set<Rank> closed_;
};

}  // namespace tegula
