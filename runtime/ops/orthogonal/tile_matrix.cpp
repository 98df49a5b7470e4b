#include "ops/orthogonal/tile_matrix.hpp"

#include <algorithm>

namespace tegula {

Cuts::Cuts(Index length, Index tile) {
  for (Index start = 0; start < length; start += tile) starts_.push_back(start);
  starts_.push_back(length);
}

void Cuts::append(const Cuts& other) {
  const Index before = length();
  for (Index tile = 0; tile < other.count(); ++tile) starts_.push_back(before + other[tile].end);
}

Index Cuts::tile_at(Index position) const {
  return std::upper_bound(starts_.begin(), starts_.end(), position) - starts_.begin() - 1;
}

Range Cuts::tiles_in(Range range) const {
  if (range.length() <= 0) return {0, 0};
  return {tile_at(range.first), tile_at(range.end - 1) + 1};
}

TileMatrix::TileMatrix(const Workshop& shop, Cuts rows, Cuts columns, std::optional<Index> home)
    : shop_(&shop),
      rows_(std::move(rows)),
      columns_(std::move(columns)),
      home_(home),
      tiles_(static_cast<std::size_t>(rows_.count() * columns_.count())) {
  for (Index height = 2; height * height <= shop.ranks && height <= rows_.count(); ++height) {
    if (shop.ranks % height == 0) height_ = height;
  }
}

TileMatrix TileMatrix::of_operand(const Workshop& shop, std::size_t operand, bool only_lower) {
  const Grid& grid = shop.tasks.operand(operand).grid;
  TileMatrix matrix(shop, {grid.shape()[0], grid.tile()[0]}, {grid.shape()[1], grid.tile()[1]});
  for (Index tile = 0; tile < grid.tile_count(); ++tile) {
    const Coords at = grid.coords_of(tile);
    if (!only_lower || at[1] <= at[0]) matrix.at(at[0], at[1]) = shop.tasks.input(operand, tile);
  }
  return matrix;
}

void TileMatrix::transpose() {
  std::swap(rows_, columns_);
  is_transposed_ = !is_transposed_;
}

TileBlock TileMatrix::block(Index i, Index j, Range rows, Range columns) const {
  const Range own_rows = rows_[i];
  const Range own_columns = columns_[j];
  const Frame whole = is_transposed_
                          ? Frame::dense(own_columns.length(), own_rows.length()).transposed()
                          : Frame::dense(own_rows.length(), own_columns.length());
  rows = rows.within(own_rows);
  columns = columns.within(own_columns);
  return {tiles_[position(i, j)],
          whole.part(rows.first - own_rows.first, columns.first - own_columns.first, rows.length(),
                     columns.length())};
}

Site TileMatrix::site(Index i, Index j, int importance) const {
  if (home_) return {static_cast<Rank>(*home_ % shop_->ranks), importance};
  if (tiles_.size() == 1) return {no_rank, importance};
  if (is_transposed_) std::swap(i, j);
  const Index width = shop_->ranks / height_;
  return {static_cast<Rank>(i % height_ + (j + i / height_) % width * height_), importance};
}

void TileMatrix::copy_to(BlockTask& task, const Frame& to, Range rows, Range columns) const {
  const Range down = rows_.tiles_in(rows);
  const Range across = columns_.tiles_in(columns);
  for (Index i = down.first; i < down.end; ++i) {
    for (Index j = across.first; j < across.end; ++j) {
      const TileBlock from = block(i, j, rows, columns);
      task.copy(to.part(rows.within(rows_[i]).first - rows.first,
                        columns.within(columns_[j]).first - columns.first, from.frame.rows,
                        from.frame.columns),
                from);
    }
  }
}

void TileMatrix::drop_before(Index column) {
  for (Index j = columns_.tile_at(column); j-- > 0;) {
    for (Index i = 0; i < rows_.count(); ++i) at(i, j) = {};
  }
}

}  // namespace tegula
