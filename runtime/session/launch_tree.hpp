#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "task/plans.hpp"

// Launches go down a tree of ranks, and the ends of runs come up it, while all else that the
// manager says goes straight to its rank.

namespace tegula {

Rank parent_in_tree(Rank rank);
/// The first child, and one past the last.
std::pair<Rank, Rank> children_in_tree(Rank rank, Rank ranks);

/// On rank 0: marks messages so that each worker can put the two streams back in order.
class Stamper {
 public:
  explicit Stamper(Rank ranks) : sent_(static_cast<std::size_t>(ranks)) {}

  Words stamp_direct(Rank to, Words message);
  Words stamp_launch(const Words& items);

 private:
  struct Sent {
    Index messages = 0;
    bool since_launch = false;
  };

  std::vector<Sent> sent_;
  std::vector<Rank> since_launch_;
  Index launches_ = 0;
};

/// On the other ranks: gives the manager's messages back in the order in which they were stamped.
class Sequencer {
 public:
  explicit Sequencer(Rank rank) : rank_(rank) {}

  void add_direct(Words message) { direct_.push_back(std::move(message)); }
  void add_launch(Words message);
  /// Less its stamp; a launch is its channel, the rank count and its items. None if the next has
  /// yet to come.
  std::optional<Words> next();

 private:
  struct HeldLaunch {
    Words message;
    Index direct_before;
  };

  Rank rank_;
  std::deque<Words> direct_;
  std::deque<HeldLaunch> launches_;
  Index direct_given_ = 0;
  Index launches_given_ = 0;
};

/// Counts the ends of each run, until a rank and all its children have had theirs.
class RunEnds {
 public:
  void set_children(Index children) { children_ = children; }
  /// The runs among these items of a launch are for this rank alone.
  void expect_alone(WordSpan items);
  void add(const RunEnd& end);
  /// Whoever passes these on clears them.
  std::vector<RunEnd> whole;

 private:
  struct Count {
    Index ends = 0;
    Cause cause = Cause::none;
    bool is_alone = false;
  };

  Index children_ = 0;
  std::map<Ticket, Count> open_;
};

}  // namespace tegula
