#include "kernels/cpu/row_exchanges.hpp"

#include <functional>
#include <numeric>
#include <utility>

#include "kernels/copies.hpp"
#include "kernels/cpu/triangular.hpp"
#include "kernels/lu.hpp"

namespace tegula {
namespace {

struct Pivots {
  explicit Pivots(TileBytes tile)
      : sign(*reinterpret_cast<Index*>(tile.data)),
        sources(&sign + 1, static_cast<std::size_t>(tile.size) / sizeof(Index) / 2),
        targets(sources.data() + sources.size(), sources.size()) {}

  Index& sign;
  std::span<Index> sources;
  std::span<Index> targets;
};

/// Calls `move` with the offsets, in the top and in `tile`, of each of `rows` that lies in `tile`.
void for_rows_in(TileBytes tile, Index first_row, Index row_bytes, std::span<const Index> rows,
                 const auto& move) {
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const Index offset = (rows[i] - first_row) * row_bytes;
    if (offset >= 0 && offset < tile.size) move(i * row_bytes, offset);
  }
}

void run_scatter(const ScatterRows& scatter, const KernelCall& call) {
  resume_output(call);
  const TileBytes tile = call.outputs[0];
  const std::byte* top = call.inputs.back().data;
  for_rows_in(tile, scatter.first_row, scatter.row_bytes, Pivots(call.inputs.end()[-2]).targets,
              [&](Index in_top, Index in_tile) {
                std::copy_n(top + in_top, scatter.row_bytes, tile.data + in_tile);
              });
}

void run_subtract(const ScatterAndSubtract& both, const KernelCall& call) {
  run_scatter(both.scatter, call);
  subtract_product(both.product, call);
}

void run_eliminate(const ScatterAndEliminate& both, const KernelCall& call) {
  run_scatter(both.scatter, call);
  blas::with_real_type(both.dtype, [&](auto zero) {
    using T = decltype(zero);
    const Index width = both.scatter.row_bytes / Index{sizeof(T)};
    const auto factors = blas::view_of<T>(call.inputs[1], width, width);
    auto rows =
        blas::view_of<T>(call.outputs[0], call.outputs[0].size / both.scatter.row_bytes, width);
    if (both.scatter.first_row == 0) {
      blas::copy(factors, rows.row_range(0, width));
      rows = rows.row_range(width, rows.rows);
    }
    substitute(blas::Triangle::lower, blas::Diagonal::stored, factors.transposed(),
               rows.transposed());
  });
}

void run_gather(const GatherRows& gather, const KernelCall& call) {
  const TileBytes top = call.outputs[0];
  start_sums(call, gather.resumes);
  for (std::size_t i = 0; i < gather.first_rows.size(); ++i) {
    const TileBytes tile = call.inputs[i + (gather.resumes ? 1 : 0)];
    for_rows_in(tile, gather.first_rows[i], gather.row_bytes, Pivots(call.inputs.back()).sources,
                [&](Index in_top, Index in_tile) {
                  std::copy_n(tile.data + in_tile, gather.row_bytes, top.data + in_top);
                });
  }
}

void run_join(const JoinRows& /*join*/, const KernelCall& call) {
  const TileBytes first = call.inputs[0];
  std::transform(first.data, first.data + first.size, call.inputs[1].data, call.outputs[0].data,
                 std::bit_or<>());
}

const KernelEntry<ScatterRows, run_scatter> scatter_entry;
const KernelEntry<ScatterAndSubtract, run_subtract> subtract_entry;
const KernelEntry<ScatterAndEliminate, run_eliminate> eliminate_entry;
const KernelEntry<GatherRows, run_gather> gather_entry;
const KernelEntry<JoinRows, run_join> join_entry;

}  // namespace

void write_pivots(TileBytes tile, std::span<const Index> winners, bool is_singular) {
  const Pivots pivots(tile);
  const Index top_rows = std::ssize(pivots.sources);
  std::iota(pivots.sources.begin(), pivots.sources.end(), 0);
  std::iota(pivots.targets.begin(), pivots.targets.end(), 0);
  pivots.sign = is_singular ? 0 : 1;
  for (Index row = 0; row < std::ssize(winners); ++row) {
    // A row below the top stays where it is until it wins, so the one that gives way is the top's.
    const Index winner = winners[row];
    const Index place = winner < top_rows ? pivots.targets[winner] : winner;
    if (place == row) continue;
    const Index displaced = std::exchange(pivots.sources[row], winner);
    pivots.targets[displaced] = place;
    if (place < top_rows) pivots.sources[place] = displaced;
    if (winner < top_rows) pivots.targets[winner] = row;
    pivots.sign = -pivots.sign;
  }
}

Index sign_of_pivots(TileBytes pivots) { return Pivots(pivots).sign; }

}  // namespace tegula
