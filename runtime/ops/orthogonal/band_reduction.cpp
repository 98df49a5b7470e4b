#include "ops/orthogonal/band_reduction.hpp"

#include <algorithm>

namespace tegula {
namespace {

using Piece = BlockReflector::Piece;

/// Copies the lower triangle of a square to the upper.
void mirror(BlockTask& task, const Frame& square) {
  task.add_step({BlockAction::copy_upper, square, square.transposed()});
}

/// A ← Qᵀ·A·Q on the tiles of the lower triangle, with those on the diagonal whole. With X = A·Y
/// and W = X − ½·V·Yᵀ·X, that is A − V·Wᵀ − W·Vᵀ.
class SymmetricUpdate {
 public:
  SymmetricUpdate(TileMatrix& a, const BlockReflector& q)
      : a_(a),
        shop_(a.shop()),
        pieces_(q.pieces),
        trailing_{q.pieces.front().rows.first, a.rows().length()},
        tiles_(a.rows().tiles_in(trailing_)),
        width_(q.pieces.front().v.frame.columns) {}

  void run() {
    const std::vector<TileBlock> terms = make_terms(multiply());
    for (Index j = tiles_.first; j < tiles_.end; ++j) {
      for (Index i = j; i < tiles_.end; ++i) {
        const TileBlock& left = terms[local(i)];
        const TileBlock& right = terms[local(j)];
        BlockTask task(shop_);
        const Frame to = task.update(a_.block(i, j, trailing_, trailing_));
        task.add_step({i == j ? BlockAction::lower_product : BlockAction::product, to,
                       task.read(left.part(0, 0, to.rows, 2 * width_)),
                       task.read(right.part(0, width_, to.columns, 2 * width_).transposed()), -1});
        if (i == j) mirror(task, to);
        a_.at(i, j) = task.run(a_.site(i, j, j == tiles_.first ? urgent : 0)).tile;
      }
    }
  }

 private:
  std::size_t local(Index tile) const { return static_cast<std::size_t>(tile - tiles_.first); }
  /// These sites go round the ranks, as those of the diagonal tiles may not.
  Site site_of_row(Index i) const { return a_.site(i, 0, urgent); }

  std::vector<TileBlock> multiply() const {
    std::vector sums(pieces_.size(), SumOfProducts(tiles_.length()));
    std::vector<TileBlock> x;
    for (Index j = tiles_.first; j < tiles_.end; ++j) {
      for (Index i = j; i < tiles_.end; ++i) {
        const TileBlock tile = a_.block(i, j, trailing_, trailing_);
        const Site site = a_.site(i, j);
        sums[local(i)].add(shop_, j, tile, pieces_[local(j)].y, site);
        if (i > j) sums[local(j)].add(shop_, i, tile.transposed(), pieces_[local(i)].y, site);
      }
      x.push_back(sums[local(j)].finish(shop_, site_of_row(j)));
    }
    return x;
  }

  /// [V W V] for each row of tiles, so that a tile's update is one product.
  std::vector<TileBlock> make_terms(std::vector<TileBlock> x) const {
    SumOfProducts sum(tiles_.length());
    for (Index i = tiles_.first; i < tiles_.end; ++i) {
      sum.add(shop_, i, pieces_[local(i)].y.transposed(), x[local(i)], site_of_row(i));
    }
    const TileBlock core = sum.finish(shop_, site_of_row(tiles_.end - 1));
    for (Index i = tiles_.first; i < tiles_.end; ++i) {
      const Piece& piece = pieces_[local(i)];
      const Index rows = piece.rows.length();
      BlockTask task(shop_);
      const Frame terms = task.fresh(rows, 3 * width_);
      const Frame v = terms.part(0, 0, rows, width_);
      const Frame w = terms.part(0, width_, rows, width_);
      task.copy(v, piece.v);
      task.copy(w, x[local(i)]);
      task.add_product(w, -0.5, v, task.read(core));
      task.add_step({BlockAction::copy, terms.part(0, 2 * width_, rows, width_), v});
      x[local(i)] = task.run(site_of_row(i));
    }
    return x;
  }

  TileMatrix& a_;
  const Workshop& shop_;
  const std::vector<Piece>& pieces_;
  Range trailing_;
  Range tiles_;
  Index width_;
};

class Reducer {
 public:
  Reducer(const Workshop& shop, const Band& band, bool keep_reflectors)
      : shop_(shop),
        band_(band),
        keeps_(keep_reflectors),
        a_(TileMatrix::of_operand(shop, 0, band.symmetric)) {}

  Reduction run() {
    if (band_.symmetric) mirror_diagonal_tiles();
    for (Index first = 0; first < band_.order; first += band_.width) {
      const Range panel{first, std::min(first + band_.width, band_.order)};
      add_to_band(band_.symmetric ? diagonal_block(panel) : clear_rows(panel), panel.first,
                  panel.first);
      if (panel.end < band_.order) add_to_band(clear_columns(panel), panel.end, panel.first);
      for (int side = 0; side < 2; ++side) {
        a_.drop_before(panel.end);
        a_.transpose();
      }
    }
    assemble_band();
    chase_bulges();
    return std::move(result_);
  }

 private:
  struct Triangle {
    TileBlock block;
    Index row;
    Index column;
  };

  void mirror_diagonal_tiles() {
    for (Index i = 0; i < a_.rows().count(); ++i) {
      BlockTask task(shop_);
      mirror(task, task.update(a_.block(i, i)));
      a_.at(i, i) = task.run(a_.site(i, i)).tile;
    }
  }

  TileBlock diagonal_block(Range panel) const {
    const Index i = a_.rows().tile_at(panel.first);
    BlockTask task(shop_);
    a_.copy_to(task, task.fresh(panel.length(), panel.length()), panel, panel);
    return task.run(a_.site(i, i, urgent));
  }

  /// Returns the lower triangle that is left on the diagonal.
  TileBlock clear_rows(Range panel) {
    a_.transpose();
    auto [r, q] = factor_panel(a_, {{panel.first, band_.order}}, panel);
    reflect(q, Apply::q_transposed, a_, panel.end);
    a_.transpose();
    if (keeps_) result_.right.panels.push_back(std::move(q));
    return r.transposed();
  }

  /// Returns the upper triangle that is left below the diagonal block.
  TileBlock clear_columns(Range panel) {
    auto [r, q] = factor_panel(a_, {{panel.end, band_.order}}, panel);
    if (band_.symmetric) {
      SymmetricUpdate(a_, q).run();
    } else {
      reflect(q, Apply::q_transposed, a_, panel.end);
    }
    if (keeps_) result_.left.panels.push_back(std::move(q));
    return r.row_part(0, std::min(band_.width, band_.order - panel.end));
  }

  void add_to_band(TileBlock block, Index row, Index column) {
    triangles_.push_back({std::move(block), row, column});
  }

  void assemble_band() {
    BlockTask task(shop_);
    Frame whole = band_.frame();
    whole.slot = task.fresh(1, band_.bytes() / size_of(band_.dtype)).slot;
    for (const auto& [block, row, column] : triangles_) {
      task.copy(whole.part(row, column, block.frame.rows, block.frame.columns), block);
    }
    triangles_.clear();
    result_.diagonals = task.run(a_.site(0, 0)).tile;
  }

  void chase_bulges() {
    if (band_.width == 1) return;
    const Index order = band_.order;
    const Index together = std::clamp<Index>(usual_tile_elements / 2 / order, 8, 128);
    const std::size_t sides = band_.symmetric ? 1 : 2;
    for (Index first = 0; first + 1 < order; first += together) {
      const Sweeps sweeps{band_, first, std::min(together, order - 1 - first)};
      Coords bytes{band_.bytes()};
      if (keeps_) bytes.insert(bytes.end(), sides, sweeps.elements() * size_of(band_.dtype));
      Tiles outputs(bytes.size());
      const auto flops = static_cast<double>(16 * band_.width * sweeps.elements());
      shop_.tasks.run(ChaseBulges{sweeps}, {result_.diagonals}, span_of(bytes),
                      {outputs.data(), outputs.size()}, a_.site(0, 0).hints(flops, 0, 0));
      result_.diagonals = std::move(outputs[0]);
      for (std::size_t side = 1; side < outputs.size(); ++side) {
        // All records together are as large as the matrix, so they are dealt out.
        shop_.tasks.move_to(outputs[side], static_cast<Rank>(first / together % shop_.ranks));
        (side == 1 ? result_.left : result_.right).sweeps.emplace_back(sweeps, outputs[side]);
      }
    }
  }

  const Workshop& shop_;
  Band band_;
  bool keeps_;
  TileMatrix a_;
  std::vector<Triangle> triangles_;
  Reduction result_;
};

void apply_sweeps(const Sweeps& sweeps, const Tile& record, Apply apply, TileMatrix& strips) {
  for (Index j = 0; j < strips.columns().count(); ++j) {
    Tile& strip = strips.at(0, j);
    const Index columns = strips.columns()[j].length();
    const TaskHints hints =
        strips.site(0, j).hints(static_cast<double>(4 * columns * sweeps.elements()),
                                sweeps.band.order * ApplySweeps::scratch_per_row, 0);
    strip = strips.shop().tasks.run(ApplySweeps{sweeps, columns, apply == Apply::q_transposed},
                                    {strip, record}, strip.bytes(), hints);
  }
}

}  // namespace

void Transformation::apply_to(TileMatrix& strips, Apply apply) {
  const auto use_panels = [&] {
    for (; !panels.empty(); panels.pop_back()) reflect(panels.back(), apply, strips);
  };
  if (apply == Apply::q_transposed) {
    std::reverse(panels.begin(), panels.end());
    std::reverse(sweeps.begin(), sweeps.end());
    use_panels();
  }
  for (; !sweeps.empty(); sweeps.pop_back()) {
    apply_sweeps(sweeps.back().first, sweeps.back().second, apply, strips);
  }
  use_panels();
}

Reduction reduce_to_diagonals(const Workshop& shop, const Band& band, bool keep_reflectors) {
  return Reducer(shop, band, keep_reflectors).run();
}

}  // namespace tegula
