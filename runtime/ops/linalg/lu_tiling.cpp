#include <algorithm>

#include "kernels/lu.hpp"
#include "ops/bundle.hpp"
#include "ops/linalg/factoring.hpp"
#include "ops/linalg/lu.hpp"

namespace tegula {
namespace {

using Round = ChoosePivots::Round;

/// The most tiles that a task gathers rows from, and the most winners that meet in a later round.
constexpr std::size_t fan_in = 4;

/// Right-looking LU, one panel at a time. The permutation is one more column, after the matrix's.
class LuTiler {
 public:
  LuTiler(TaskBuilder& tasks, Index wanted)
      : tasks_(tasks),
        bundle_(tasks, wanted),
        state_(tasks.state<State>()),
        settings_(tasks.step().unpacked<LuSettings>()),
        grid_(tasks.operand(0).grid),
        dtype_(tasks.operand(0).dtype),
        rows_(grid_.counts()[0]),
        columns_(grid_.counts()[1]),
        panels_(std::min(rows_, columns_)),
        ranks_across_(tasks.layout().columns) {}

  Tile make() {
    if (state_.panels_done == 0) state_.pivots = factor_panel(0);
    while (!bundle_.is_done()) apply_panel(state_.panels_done++);
    return bundle_.finish();
  }

 private:
  struct State {
    WorkingTiles matrix;
    WorkingTiles permutation;
    /// Those of the panel that is factored but not yet applied.
    Tile pivots;
    Tile pivot_product;
    Index panels_done = 0;
  };
  struct Entrant {
    Tile tile;
    Index height;
    /// The row of tiles whose owner has it.
    Index home;
  };

  void apply_panel(Index k) {
    const Tile pivots = std::move(state_.pivots);
    for (Index j = k + 1; j < columns_; ++j) {
      update_column(j, k, pivots);
      if (j == k + 1 && j < panels_) state_.pivots = factor_panel(j);
    }
    if (settings_.for_determinant) return multiply_pivots(k, pivots);
    for (Index j = 0; j < k; ++j) exchange_rows(j, k, pivots);
    exchange_rows(columns_, k, pivots);
    for (Index i = k; i < (k + 1 < panels_ ? k + 1 : rows_); ++i) {
      for (Index j = 0; j < columns_; ++j) bundle_.deliver(0, index(i, j), std::move(a(i, j)));
      bundle_.deliver(1, i, std::move(a(i, columns_)));
    }
  }

  /// Returns the pivots.
  Tile factor_panel(Index k) {
    if (rows_ - k <= settings_.tiles_per_heat) {
      Tiles made = play(k, Round::only, entrants(k, k, rows_), 0);
      for (Index i = k; i < rows_; ++i) a(i, k) = std::move(made[i - k]);
      return std::move(made.back());
    }
    Tiles made = play_tournament(k);
    const Tile top = std::exchange(a(k, k), made[0]);
    // In the last panel of a tall matrix, the top has rows of L too.
    for (Index i = height(k) > width(k) ? k : k + 1; i < rows_; ++i) {
      const Tile own = i == k ? top : a(i, k);
      a(i, k) = tasks_.run(ScatterAndEliminate{scatter_to(i, k, k), dtype_},
                           {own, made[0], made[1], top}, own.bytes(),
                           hints(i, k, volume(height(i), width(k), width(k)), panel_importance));
    }
    return std::move(made[1]);
  }

  /// Returns the winners' factors and the pivots.
  Tiles play_tournament(Index k) {
    std::vector<Entrant> field;
    const auto heat = [&](std::span<const Entrant> group, Index first_row) {
      return Entrant{std::move(play(k, Round::heat, group, first_row)[0]),
                     std::min(width(k), total_height(group)), group[0].home};
    };
    for (Index i = k; i < rows_; i += settings_.tiles_per_heat) {
      field.push_back(
          heat(entrants(k, i, std::min(i + settings_.tiles_per_heat, rows_)), first_row(i, k)));
    }
    while (field.size() > fan_in) {
      std::vector<Entrant> winners;
      for (std::size_t i = 0; i < field.size(); i += fan_in) {
        const auto group = std::span(field).subspan(i, std::min(fan_in, field.size() - i));
        winners.push_back(group.size() == 1 ? group[0] : heat(group, -1));
        for (Entrant& entrant : group) entrant.tile = {};
      }
      field = std::move(winners);
    }
    return play(k, Round::final, field, -1);
  }

  std::vector<Entrant> entrants(Index k, Index first, Index end) {
    std::vector<Entrant> tiles;
    for (Index i = first; i < end; ++i) tiles.push_back({a(i, k), height(i), i});
    return tiles;
  }

  static Index total_height(std::span<const Entrant> group) {
    Index total = 0;
    for (const Entrant& entrant : group) total += entrant.height;
    return total;
  }

  Tiles play(Index k, Round round, std::span<const Entrant> group, Index first) {
    const Index total = total_height(group);
    const Index winners = std::min(total, width(k));
    Tiles inputs;
    Coords heights;
    Coords bytes;
    for (const Entrant& entrant : group) {
      inputs.push_back(entrant.tile);
      heights.push_back(entrant.height);
      if (round == Round::only) bytes.push_back(entrant.tile.bytes());
    }
    if (round == Round::final) bytes.push_back(winners * row_bytes(k));
    bytes.push_back(round == Round::heat ? candidates_bytes(dtype_, winners, width(k))
                                         : pivots_bytes(height(k)));
    // Ranks take turns at the heats, though these may all start in rows of one owner.
    const Index turn = round == Round::heat && first >= 0
                           ? (group[0].home - k) / settings_.tiles_per_heat % std::ssize(group)
                           : 0;
    TaskHints where = hints(group[0].home + turn, k, volume(total - winners / 3, winners, width(k)),
                            panel_importance);
    where.reuse = round == Round::only ? 0 : -1;
    where.scratch = panel_scratch(dtype_, total, width(k));
    Tiles outputs(bytes.size());
    tasks_.run(ChoosePivots{dtype_, round, width(k), span_of(heights), first, height(k),
                            grid_.start(1, k), settings_.for_determinant},
               inputs, span_of(bytes), {outputs.data(), outputs.size()}, where);
    return outputs;
  }

  void update_column(Index j, Index k, const Tile& pivots) {
    const int importance = j == k + 1 ? next_column_importance : 0;
    const Tile top = replace_top(j, k, pivots, importance);
    a(k, j) = tasks_.run(SolveTriangle{dtype_, height(k), width(j), width(k), false, true},
                         {a(k, j), a(k, k)}, top.bytes(),
                         hints(k, j, volume(height(k), height(k), width(j)), importance));
    for (Index i = k + 1; i < rows_; ++i) {
      const SubtractProduct update{dtype_, height(i), width(j), width(k)};
      a(i, j) = tasks_.run(ScatterAndSubtract{scatter_to(i, j, k), update},
                           {a(i, j), a(i, k), a(k, j), pivots, top}, a(i, j).bytes(),
                           hints(i, j, 2 * volume(update.m, update.n, update.k), importance));
    }
    if (settings_.for_determinant) a(k, j) = {};
  }

  void exchange_rows(Index j, Index k, const Tile& pivots) {
    const Tile top = replace_top(j, k, pivots, 0);
    for (Index i = k + 1; i < rows_; ++i) {
      a(i, j) = tasks_.run(scatter_to(i, j, k), {a(i, j), pivots, top}, a(i, j).bytes(),
                           hints(i, j, 0, 0));
    }
  }

  /// Gathers the winning rows of column `j` into its top, and returns the top as it was. Each rank
  /// gathers from its own tiles, and sends one. That only copies, so no bit depends on the ranks.
  Tile replace_top(Index j, Index k, const Tile& pivots, int importance) {
    const Rank first_owner = tasks_.owner_of(place(k, j));
    std::map<std::pair<bool, Rank>, std::vector<Index>> rows_by_owner;
    for (Index i = k; i < rows_; ++i) {
      const Rank owner = tasks_.owner_of(place(i, j));
      rows_by_owner[{owner != first_owner, owner}].push_back(i);
    }
    std::vector<Entrant> shares;
    shares.reserve(rows_by_owner.size());
    for (const auto& [owner, rows] : rows_by_owner) {
      shares.push_back({gather_rows(j, k, rows, pivots, importance), height(k), rows[0]});
    }
    for (std::size_t gap = 1; gap < shares.size(); gap *= 2) {
      for (std::size_t i = 0; i + gap < shares.size(); i += 2 * gap) {
        shares[i].tile = tasks_.run(JoinRows{}, {shares[i].tile, std::move(shares[i + gap].tile)},
                                    a(k, j).bytes(), hints(shares[i].home, j, 0, importance));
      }
    }
    return std::exchange(a(k, j), std::move(shares[0].tile));
  }

  Tile gather_rows(Index j, Index k, std::span<const Index> rows, const Tile& pivots,
                   int importance) {
    Tile so_far;
    for (std::size_t first = 0; first < rows.size(); first += fan_in) {
      Tiles inputs;
      if (first > 0) inputs.push_back(std::move(so_far));
      Coords first_rows;
      for (const Index i : rows.subspan(first, std::min(fan_in, rows.size() - first))) {
        inputs.push_back(a(i, j));
        first_rows.push_back(first_row(i, k));
      }
      inputs.push_back(pivots);
      TaskHints where = hints(rows[0], j, 0, importance);
      where.reuse = first > 0 ? 0 : -1;
      so_far = tasks_.run(GatherRows{row_bytes(j), span_of(first_rows), first > 0}, inputs,
                          height(k) * row_bytes(j), where);
    }
    return so_far;
  }

  void multiply_pivots(Index k, const Tile& pivots) {
    Tiles inputs{std::move(a(k, k)), pivots};
    if (k > 0) inputs.push_back(std::move(state_.pivot_product));
    for (Index i = k + 1; i < rows_; ++i) a(i, k) = {};
    const bool is_last = k + 1 == panels_;
    const Coords bytes = is_last ? Coords(3, size_of(dtype_)) : Coords(1, sizeof(PivotProduct));
    Tiles outputs(bytes.size());
    tasks_.run(MultiplyPivots{dtype_, width(k)}, inputs, span_of(bytes),
               {outputs.data(), outputs.size()}, {.follow_inputs = true, .tile = place(k, k)});
    if (!is_last) state_.pivot_product = std::move(outputs[0]);
    for (std::size_t i = 0; is_last && i < outputs.size(); ++i) {
      bundle_.deliver(i, 0, std::move(outputs[i]));
    }
  }

  /// For a task that overwrites its first input.
  TaskHints hints(Index i, Index j, double flops, int importance) const {
    return {.flops = flops,
            .follow_inputs = grid_.tile_count() == 1,
            .tile = place(i, j),
            .reuse = 0,
            .importance = importance};
  }

  ScatterRows scatter_to(Index i, Index j, Index k) const {
    return {row_bytes(j), first_row(i, k)};
  }
  Index first_row(Index i, Index k) const { return grid_.start(0, i - k); }
  Index height(Index i) const { return grid_.length(0, i); }
  Index width(Index j) const { return grid_.length(1, j); }
  Index row_bytes(Index j) const {
    return j == columns_ ? size_of(DType::int64) : width(j) * size_of(dtype_);
  }
  Index index(Index i, Index j) const { return i * columns_ + j; }
  /// The tile with whose owner the work on a tile is done. Each column has more work than the one
  /// before, so columns go to the ranks forwards and backwards in turn.
  Index place(Index i, Index j) const {
    if (j == columns_) return index(i, 0);
    const Index first = j / ranks_across_ * ranks_across_;
    const Index last = first + ranks_across_ - 1;
    return index(i, j / ranks_across_ % 2 == 1 && last < columns_ ? first + last - j : j);
  }
  Tile& a(Index i, Index j) {
    return j == columns_ ? state_.permutation.at(tasks_, 1, i)
                         : state_.matrix.at(tasks_, 0, index(i, j));
  }

  TaskBuilder& tasks_;
  Bundle bundle_;
  State& state_;
  LuSettings settings_;
  const Grid& grid_;
  DType dtype_;
  Index rows_;
  Index columns_;
  Index panels_;
  Index ranks_across_;
};

}  // namespace

Tile tile_lu(TaskBuilder& tasks, Index tile) { return LuTiler(tasks, tile).make(); }

}  // namespace tegula
