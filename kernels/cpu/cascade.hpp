#pragma once

#include <boost/container/static_vector.hpp>
#include <vector>

#include "kernels/cpu/mergers.hpp"

namespace tegula {

/// Merges rows of partial results pairwise as they arrive, so that rounding errors grow with the
/// logarithm of their number. A few rows in turn make one leaf of the tree.
class Cascade {
 public:
  /// For up to `most_rows` rows of up to `most_lanes`, kept in `room`.
  Cascade(Reducer reducer, Merger merger, Index most_rows, Index most_lanes,
          std::vector<Word>& room);

  /// Starts a row of `lanes`, all of which `add` must then be given.
  void start_row(Index lanes);
  void add(Index first_lane, const Partials& piece, Index lanes);
  /// The merge of all rows, which lasts until the next row starts a new cascade.
  Partials finish();

 private:
  struct Level {
    Partials partials;
    Index rows;
    Index count_before_row;
  };
  void merge_top();

  std::size_t planes_;
  Merger merger_;
  Index plane_words_;
  Word* room_;
  Index lanes_ = 0;
  boost::container::static_vector<Level, 64> levels_;
};

}  // namespace tegula
