#pragma once

#include <optional>
#include <vector>

#include "ops/orthogonal/block_task.hpp"

namespace tegula {

/// The positions from `first` up to `end` along one axis.
struct Range {
  Index first;
  Index end;

  Index length() const { return end - first; }
  Range within(Range other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }
};

/// How one axis of a matrix is cut, not always evenly.
class Cuts {
 public:
  Cuts(Index length, Index tile);

  void append(const Cuts& other);
  Index length() const { return starts_.back(); }
  Index count() const { return std::ssize(starts_) - 1; }
  Range operator[](Index tile) const {
    const auto start = starts_.begin() + tile;
    return {start[0], start[1]};
  }
  Index tile_at(Index position) const;
  /// The tiles that share a position with `range`.
  Range tiles_in(Range range) const;

 private:
  std::vector<Index> starts_;
};

/// The newest version of each tile of a matrix that a tiling rule works on.
class TileMatrix {
 public:
  /// Without tiles so far. With a `home`, all belong to the rank of that number, counted round.
  TileMatrix(const Workshop& shop, Cuts rows, Cuts columns, std::optional<Index> home = {});

  /// Reads all tiles of an operand, or those of its lower triangle.
  static TileMatrix of_operand(const Workshop& shop, std::size_t operand, bool only_lower = false);

  const Workshop& shop() const { return *shop_; }
  const Cuts& rows() const { return rows_; }
  const Cuts& columns() const { return columns_; }
  /// Swaps rows and columns in this view. No tile changes or moves.
  void transpose();

  Tile& at(Index i, Index j) { return tiles_[position(i, j)]; }
  /// What tile (i, j) holds of the given rows and columns of the matrix.
  TileBlock block(Index i, Index j, Range rows, Range columns) const;
  TileBlock block(Index i, Index j) const { return block(i, j, rows_[i], columns_[j]); }
  /// Block-cyclic, and skewed, so that two ranks share a triangle evenly.
  Site site(Index i, Index j, int importance = 0) const;

  /// Has `task` copy part of the matrix to `to`.
  void copy_to(BlockTask& task, const Frame& to, Range rows, Range columns) const;
  /// Lets go of the tiles that lie wholly left of `column`.
  void drop_before(Index column);

 private:
  std::size_t position(Index i, Index j) const {
    return static_cast<std::size_t>(is_transposed_ ? j * rows_.count() + i
                                                   : i * columns_.count() + j);
  }

  const Workshop* shop_;
  Cuts rows_;
  Cuts columns_;
  std::optional<Index> home_;
  /// Of the grid of ranks.
  Index height_ = 1;
  bool is_transposed_ = false;
  std::vector<Tile> tiles_;
};

}  // namespace tegula
