#include "ops/orthogonal/reflector.hpp"

#include "kernels/orthogonal.hpp"

namespace tegula {
namespace {

/// Where a piece of a reflector meets one row of tiles. C −= outer·(innerᵀ·C).
struct Overlap {
  Index tile_row;
  Range rows;
  TileBlock inner;
  TileBlock outer;
};

std::vector<Overlap> overlaps_of(const BlockReflector& q, Apply apply, const Cuts& cuts) {
  std::vector<Overlap> overlaps;
  for (const BlockReflector::Piece& piece : q.pieces) {
    const Range tiles = cuts.tiles_in(piece.rows);
    for (Index i = tiles.first; i < tiles.end; ++i) {
      const Range rows = piece.rows.within(cuts[i]);
      TileBlock v = piece.v.row_part(rows.first - piece.rows.first, rows.length());
      TileBlock y = piece.y.row_part(rows.first - piece.rows.first, rows.length());
      if (apply == Apply::q_transposed) std::swap(v, y);
      overlaps.push_back({i, rows, std::move(v), std::move(y)});
    }
  }
  return overlaps;
}

/// All overlaps lie in one row of tiles, so one task does it, in place.
void reflect_tile(const std::vector<Overlap>& overlaps, TileMatrix& c, Index j, Range columns,
                  int importance) {
  const Index i = overlaps.front().tile_row;
  BlockTask task(c.shop());
  const Frame tile = task.update(c.block(i, j, c.rows()[i], columns));
  const Frame products = task.temporary(overlaps.front().inner.frame.columns, tile.columns);
  const auto part = [&](const Overlap& overlap) {
    return tile.part(overlap.rows.first - c.rows()[i].first, 0, overlap.rows.length(),
                     tile.columns);
  };
  for (const Overlap& overlap : overlaps) {
    task.add_product(products, 1, task.read(overlap.inner.transposed()), part(overlap));
  }
  for (const Overlap& overlap : overlaps) {
    task.add_product(part(overlap), -1, task.read(overlap.outer), products);
  }
  c.at(i, j) = task.run(c.site(i, j, importance)).tile;
}

TileBlock inner_products(const std::vector<Overlap>& overlaps, const TileMatrix& c, Index j,
                         Range columns, int importance) {
  SumOfProducts sum(std::ssize(overlaps));
  for (const Overlap& overlap : overlaps) {
    const Index i = overlap.tile_row;
    sum.add(c.shop(), i, overlap.inner.transposed(), c.block(i, j, overlap.rows, columns),
            c.site(i, j, importance));
  }
  // The sum is short, and other ranks wait for it.
  return sum.finish(c.shop(), c.site(overlaps.front().tile_row, j, urgent));
}

void subtract_products(const std::vector<Overlap>& overlaps, const TileBlock& products,
                       TileMatrix& c, Index j, Range columns, int importance) {
  for (const Overlap& overlap : overlaps) {
    const Index i = overlap.tile_row;
    BlockTask task(c.shop());
    const Frame to = task.update(c.block(i, j, overlap.rows, columns));
    task.add_product(to, -1, task.read(overlap.outer), task.read(products));
    c.at(i, j) = task.run(c.site(i, j, importance)).tile;
  }
}

}  // namespace

FactoredPanel factor_panel(const TileMatrix& a, const std::vector<Range>& rows, Range columns,
                           Keep keep) {
  const Workshop& shop = a.shop();
  const Index width = columns.length();
  const Index size = size_of(shop.dtype);
  const Index j = a.columns().tile_at(columns.first);
  const Site site = a.site(a.rows().tile_at(rows.front().first), j, urgent);
  FactoredPanel panel;
  Tiles inputs;
  Words frames;
  Coords bytes{width * width * size};
  Index height = 0;
  for (const Range& range : rows) {
    const Range tiles = a.rows().tiles_in(range);
    for (Index i = tiles.first; i < tiles.end; ++i) {
      TileBlock piece = a.block(i, j, range, columns);
      // Beyond the first tile, only the panel's own columns may have to be at one place.
      if (height > 0 && width < a.columns()[j].length()) {
        BlockTask task(shop);
        task.copy(task.fresh(piece.frame.rows, width), piece);
        piece = task.run(a.site(i, j, urgent));
      }
      piece.frame.slot = std::ssize(inputs);
      pack(frames, piece.frame);
      inputs.push_back(piece.tile);
      height += piece.frame.rows;
      if (keep == Keep::r) continue;
      bytes.insert(bytes.end(), 2, piece.frame.elements() * size);
      const Frame column_major = Frame::dense(width, piece.frame.rows).transposed();
      panel.q.pieces.push_back({range.within(a.rows()[i]), {{}, column_major}, {{}, column_major}});
    }
  }
  Tiles outputs(bytes.size());
  const auto flops = static_cast<double>((keep == Keep::r ? 3 : 5) * height * width * width);
  shop.tasks.run(FactorPanel{shop.dtype, height, width, frames}, inputs, span_of(bytes),
                 {outputs.data(), outputs.size()},
                 site.hints(flops, (height + 2 * width + 40) * (width + 1) * size));
  auto output = outputs.begin();
  panel.r = {*output++, Frame::dense(width, width)};
  for (BlockReflector::Piece& piece : panel.q.pieces) {
    piece.v.tile = *output++;
    piece.y.tile = *output++;
  }
  return panel;
}

void reflect(const BlockReflector& q, Apply apply, TileMatrix& c, Index first_column) {
  const std::vector<Overlap> overlaps = overlaps_of(q, apply, c.rows());
  const Range columns{first_column, c.columns().length()};
  const Range tiles = c.columns().tiles_in(columns);
  // In a factorisation, the next panel lies in the first column of tiles.
  const auto importance = [&](Index j) {
    return apply == Apply::q_transposed && j == tiles.first ? urgent : 0;
  };
  if (overlaps.front().tile_row == overlaps.back().tile_row) {
    for (Index j = tiles.first; j < tiles.end; ++j) {
      reflect_tile(overlaps, c, j, columns, importance(j));
    }
    return;
  }
  // The sums go some columns ahead of the updates, so that no rank has to wait for one.
  const Index lead = c.shop().ranks;
  std::vector<TileBlock> products(static_cast<std::size_t>(tiles.end));
  for (Index j = tiles.first; j < tiles.end + lead; ++j) {
    if (j < tiles.end) {
      products[static_cast<std::size_t>(j)] =
          inner_products(overlaps, c, j, columns, importance(j));
    }
    if (const Index due = j - lead; due >= tiles.first) {
      const TileBlock sum = std::move(products[static_cast<std::size_t>(due)]);
      subtract_products(overlaps, sum, c, due, columns, importance(due));
    }
  }
}

}  // namespace tegula
