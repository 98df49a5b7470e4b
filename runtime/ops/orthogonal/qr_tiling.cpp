#include <bit>

#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "graph/build.hpp"
#include "ops/bundle.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/orthogonal/reflector.hpp"
#include "ops/orthogonal/tiled.hpp"

namespace tegula {
namespace {

struct Qr {
  Index ranks;
  /// Rows of tiles in each leaf of the tree but the last.
  Index leaf_tiles;
  Index leaves;

  auto fields() { return std::tie(ranks, leaf_tiles, leaves); }
};

constexpr Index widest_panel = 128;

/// One factorisation of the tree: of some rows of the operand, or of its two children's R factors.
struct Stage {
  Cuts rows;
  std::optional<Index> home;
  Range leaves;
  /// With the column at which each starts. Kept only if Q is wanted.
  std::vector<std::pair<Index, BlockReflector>> reflectors{};
  std::vector<Stage> children{};
};

class QrTiler {
 public:
  QrTiler(TaskBuilder& tasks, Bundle& bundle)
      : qr_(tasks.step().unpacked<Qr>()),
        shop_{tasks, tasks.operand(0).dtype, qr_.ranks},
        bundle_(bundle),
        grid_(tasks.operand(0).grid),
        columns_(bundle.parts()[0].grid.shape()[1], bundle.parts()[0].grid.tile()[1]),
        r_rows_(bundle.parts()[0].grid.shape()[0], bundle.parts()[0].grid.tile()[0]),
        wants_q_(bundle.parts().size() > 1) {}

  void run() {
    auto [root, r] = reduce({0, qr_.leaves});
    deliver(0, 0, r);
    if (wants_q_) form_q(root, nullptr, 0);
  }

 private:
  using Reduced = std::pair<Stage, TileMatrix>;

  /// Depth first, so that of the operand only a leaf need exist, and one R for each level.
  Reduced reduce(Range leaves) {
    if (leaves.length() == 1) return reduce_leaf(leaves.first);
    const Index middle = leaves.first + leaves.length() / 2;
    Reduced halves[] = {reduce({leaves.first, middle}), reduce({middle, leaves.end})};
    Stage stage{r_rows_, home_for(middle), leaves};
    stage.rows.append(r_rows_);
    TileMatrix a(shop_, stage.rows, columns_, stage.home);
    for (Index i = 0; i < stage.rows.count(); ++i) {
      TileMatrix& half = halves[i / r_rows_.count()].second;
      for (Index j = 0; j < columns_.count(); ++j) {
        a.at(i, j) = std::move(half.at(i % r_rows_.count(), j));
      }
    }
    if (wants_q_) {
      for (Reduced& half : halves) stage.children.push_back(std::move(half.first));
    }
    return factor(std::move(stage), a);
  }

  Reduced reduce_leaf(Index leaf) {
    const Index first = leaf * qr_.leaf_tiles;
    const Index end =
        leaf + 1 == qr_.leaves ? grid_.shape()[0] : grid_.start(0, first + qr_.leaf_tiles);
    Stage stage{{end - grid_.start(0, first), grid_.tile()[0]}, home_for(leaf), {leaf, leaf + 1}};
    TileMatrix a = read_rows(0, first, stage);
    if (shop_.tasks.operand_count() > 1) a = side_by_side(a, read_rows(1, first, stage), stage);
    return factor(std::move(stage), a);
  }

  TileMatrix read_rows(std::size_t operand, Index first, const Stage& stage) const {
    const Grid& grid = shop_.tasks.operand(operand).grid;
    TileMatrix a(shop_, stage.rows, {grid.shape()[1], grid.tile()[1]}, stage.home);
    for (Index j = 0; j < a.columns().count(); ++j) {
      for (Index i = 0; i < stage.rows.count(); ++i) {
        a.at(i, j) = shop_.tasks.input(operand, grid.index_of({first + i, j}));
      }
    }
    return a;
  }

  /// Unlike `concat`, this leaves a leaf's rows on the rank that has them. It uses `left` up.
  TileMatrix side_by_side(TileMatrix& left, const TileMatrix& right, const Stage& stage) const {
    TileMatrix both(shop_, stage.rows, columns_, stage.home);
    const Index seam = left.columns().length();
    for (Index j = 0; j < columns_.count(); ++j) {
      const Range columns = columns_[j];
      const Index split = std::clamp(seam, columns.first, columns.end);
      for (Index i = 0; i < stage.rows.count(); ++i) {
        const Range rows = stage.rows[i];
        BlockTask task(shop_);
        const Frame tile = task.fresh(rows.length(), columns.length());
        left.copy_to(task, tile, rows, {columns.first, split});
        right.copy_to(task, tile.part(0, split - columns.first, tile.rows, columns.end - split),
                      rows, {split - seam, columns.end - seam});
        both.at(i, j) = task.run(both.site(i, j)).tile;
      }
      left.drop_before(std::min(columns.end, seam));
    }
    return both;
  }

  /// A stage of a tree that is one tile wide is a few tiles, and stays on one rank.
  std::optional<Index> home_for(Index leaf) const {
    if (qr_.leaves == 1 || columns_.count() > 1) return std::nullopt;
    return leaf;
  }

  /// A panel stays within about a tile's elements.
  Index panel_width(Index rows) const {
    const Index whole = columns_.length();
    if (whole <= 2 * widest_panel && whole * rows <= most_tile_elements) return whole;
    const auto fitting = std::bit_floor(static_cast<std::uint64_t>(usual_tile_elements / rows));
    return std::clamp<Index>(static_cast<Index>(fitting), 16, widest_panel);
  }

  Reduced factor(Stage stage, TileMatrix& a) {
    const Index rank = r_rows_.length();
    const Index height = a.rows().length();
    TileMatrix r(shop_, r_rows_, columns_, stage.home);
    std::vector<std::pair<Range, TileBlock>> triangles;
    for (Index j = 0; j < columns_.count(); ++j) {
      const Index end = std::min(columns_[j].end, rank);
      for (Index first = columns_[j].first; first < end;) {
        const Range panel{first, std::min(first + panel_width(height), end)};
        // Of two triangles, the other rows are zeros in these columns.
        const std::vector<Range> rows = stage.leaves.length() > 1
                                            ? std::vector<Range>{panel, {rank, rank + panel.end}}
                                            : std::vector<Range>{{first, height}};
        const bool is_last = panel.end == columns_.length();
        auto [triangle, q] =
            factor_panel(a, rows, panel, wants_q_ || !is_last ? Keep::q_and_r : Keep::r);
        if (!is_last) reflect(q, Apply::q_transposed, a, panel.end);
        triangles.emplace_back(panel, std::move(triangle));
        if (wants_q_) stage.reflectors.emplace_back(first, std::move(q));
        first = panel.end;
      }
      for (Index i = 0; i < r_rows_.count(); ++i) r.at(i, j) = tile_of_r(a, triangles, i, j);
      triangles.clear();
      a.drop_before(columns_[j].end);
    }
    return {std::move(stage), std::move(r)};
  }

  /// The panels' triangles, and what lies above them in `a`.
  Tile tile_of_r(const TileMatrix& a, const std::vector<std::pair<Range, TileBlock>>& triangles,
                 Index i, Index j) {
    const Range rows = r_rows_[i];
    BlockTask task(shop_);
    const Frame tile = task.fresh(rows.length(), columns_[j].length());
    const auto part = [&](Range down, Range across) {
      return tile.part(down.first - rows.first, across.first - columns_[j].first, down.length(),
                       across.length());
    };
    const auto copy_rows_before = [&](Index row, Range across) {
      const Range down = rows.within({0, row});
      a.copy_to(task, part(down, across), down, across);
    };
    Range rest = columns_[j];
    for (const auto& [panel, triangle] : triangles) {
      copy_rows_before(panel.first, panel);
      if (const Range down = rows.within(panel); down.length() > 0) {
        task.copy(part(down, panel), triangle.row_part(down.first - panel.first, down.length()));
      }
      rest.first = panel.end;
    }
    copy_rows_before(rows.end, rest);
    return task.run(a.site(a.rows().tile_at(rows.first), j)).tile;
  }

  /// Applies a stage's Q to its rows of its parent's, or to the identity. Those are upper
  /// triangular, so a reflector leaves the columns before its own as they are.
  void form_q(Stage& stage, const TileMatrix* parent, Index first_row) {
    const Grid& grid = bundle_.parts()[1].grid;
    TileMatrix q(shop_, stage.rows, {grid.shape()[1], grid.tile()[1]}, stage.home);
    for (Index j = 0; j < q.columns().count(); ++j) {
      for (Index i = 0; i < q.rows().count(); ++i) {
        const Range rows = q.rows()[i];
        const Range columns = q.columns()[j];
        BlockTask task(shop_);
        const Frame tile = task.fresh(rows.length(), columns.length());
        if (parent != nullptr) {
          const Index end = std::min(rows.end, r_rows_.length());
          parent->copy_to(task, tile, {first_row + rows.first, first_row + end}, columns);
        } else if (const Range both = rows.within(columns); both.length() > 0) {
          task.add_step({BlockAction::set_diagonal,
                         tile.part(both.first - rows.first, both.first - columns.first,
                                   both.length(), both.length())});
        }
        q.at(i, j) = task.run(q.site(i, j)).tile;
      }
    }
    for (; !stage.reflectors.empty(); stage.reflectors.pop_back()) {
      reflect(stage.reflectors.back().second, Apply::q, q, stage.reflectors.back().first);
    }
    if (stage.children.empty()) return deliver(1, stage.leaves.first * qr_.leaf_tiles, q);
    form_q(stage.children[0], &q, 0);
    form_q(stage.children[1], &q, r_rows_.length());
  }

  void deliver(std::size_t part, Index first_row, TileMatrix& matrix) {
    for (Index i = 0; i < matrix.rows().count(); ++i) {
      for (Index j = 0; j < matrix.columns().count(); ++j) {
        bundle_.deliver(part, bundle_.parts()[part].grid.index_of({first_row + i, j}),
                        std::move(matrix.at(i, j)));
      }
    }
  }

  Qr qr_;
  Workshop shop_;
  Bundle& bundle_;
  const Grid& grid_;
  Cuts columns_;
  Cuts r_rows_;
  bool wants_q_;
};

Tile tile_qr(TaskBuilder& tasks, Index tile) {
  Bundle bundle(tasks, tile);
  QrTiler(tasks, bundle).run();
  return bundle.finish();
}

const Op qr_op{"qr", OpKind::compute, tile_qr};

/// Tall tiles: a reflector then meets each in one task, which works in place.
Shape choose_working_tile(const Tensor& a, Index columns, Index rank, bool may_be_tree) {
  if (const std::optional<Index> side = tile_option()) return {*side, *side};
  constexpr Index widest_leaf = 1024;
  const Index rows = a.shape(0);
  if (may_be_tree && columns <= widest_leaf && rows >= 3 * rank) {
    const Index usual = default_grid({rows, columns}).tile()[0];
    const Shape& own = a.tile_shape();
    const bool is_fine = own[1] == a.shape(1) && own[0] >= usual / 2 && own[0] <= usual + usual / 2;
    return {std::max(is_fine ? own[0] : usual, 2 * rank), columns};
  }
  // One panel wide, so that the next panel waits for the least work; wider if there are many.
  constexpr Index many = 64;
  const Index height = even_cut(rows, usual_tile_elements / widest_panel);
  const Index panels = std::min(columns / many, usual_tile_elements / height) / widest_panel;
  return {height, std::max<Index>(panels, 1) * widest_panel};
}

}  // namespace

std::vector<Tensor> tiled_qr(Tensor a, Index factored, Index q_columns, Tensor beside) {
  const Index columns = a.shape(1) + (beside.has_value() ? beside.shape(1) : 0);
  const Index rows = a.shape(0);
  const Index rank = std::min(rows, factored);
  const bool may_be_tree = q_columns <= rank;
  const Grid grid({rows, columns}, choose_working_tile(a, columns, rank, may_be_tree));
  const Shape& tile = grid.tile();
  // A leaf has at least twice R's rows, but for the last, which has at least as many as R.
  const Index leaf_tiles = ceil_div(2 * rank, tile[0]);
  const Qr qr{session_ranks(), leaf_tiles,
              may_be_tree ? (rows - rank) / (leaf_tiles * tile[0]) + 1 : 1};
  std::vector<Part> parts{{a.dtype(), {{rank, columns}, tile}}};
  if (q_columns > 0) {
    const Index width = q_columns > rank ? tile_option().value_or(widest_panel) : tile[1];
    parts.push_back({a.dtype(), {{rows, q_columns}, {tile[0], width}}});
  }
  std::vector<Tensor> operands = tensors(retile(std::move(a), tile));
  if (beside.has_value()) operands.push_back(retile(std::move(beside), tile));
  return make_bundle(qr_op, parts[0].grid, parts, packed(qr), std::move(operands));
}

}  // namespace tegula
