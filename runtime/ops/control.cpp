#include <tegula/control.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "graph/task_builder.hpp"
#include "kernels/host_copy.hpp"
#include "ops/function_table.hpp"

namespace tegula {
namespace {

struct RankGrid {
  Index rows;
  Index columns;
  Index first;

  auto fields() { return std::tie(rows, columns, first); }
};

/// A tile of its own, so that the operand's stays where others expect it.
Tile tile_placed(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const auto ranks = step.unpacked<RankGrid>();
  const Index width = step.grid.ndim() < 2 ? 1 : step.grid.counts().back();
  const Index rank =
      ranks.first + tile / width % ranks.rows * ranks.columns + tile % width % ranks.columns;
  const bool is_object = step.dtype == DType::object;
  const Tile source = tasks.input(0, tile);
  return tasks.run(Duplicate{is_object}, {source}, source.bytes(),
                   {.rank = static_cast<Rank>(rank), .reuse = 0, .makes_object = is_object});
}

const Op keep_op{"keep", OpKind::compute, same_tile};
const Op place_op{"distribute", OpKind::compute, tile_placed};

Tensor place(std::string_view name, Tensor x, RankGrid ranks) {
  const Index count = session_ranks();
  if (ranks.rows < 1 || ranks.columns < 1) {
    refuse("{}: a grid of {} by {} ranks is empty", name, ranks.rows, ranks.columns);
  }
  if (ranks.first < 0 || ranks.first >= count) {
    refuse("{}: there is no rank {}; the session has {}", name, ranks.first, count);
  }
  if (ranks.rows > (count - ranks.first) / ranks.columns) {
    refuse("{}: {} by {} ranks from rank {} on are more than the session's {}", name, ranks.rows,
           ranks.columns, ranks.first, count);
  }
  Step step{&place_op, x.dtype(), grid_of(x), {packed(ranks)}};
  return make_node(std::move(step), std::move(x));
}

Tensor pin_to(Tensor x, Index rank) {
  const Call call("pin", x, rank);
  return call.returns(place("pin", std::move(x), {1, 1, rank}));
}

Tensor deal(Tensor x, RankGrid ranks) {
  const Call call("distribute", x, ranks.rows, ranks.columns, ranks.first);
  return call.returns(place("distribute", std::move(x), ranks));
}

void list_functions(FunctionList& list) {
  list.add("keep(x)", "The same value, computed once and stored while it has a name.", {"keep(x)"},
           [](Tensor x) { return keep(std::move(x)); });
  list.add("pin(x, rank)", "The same value, kept on one rank.", {"pin(x, 0)"},
           [](Tensor x, Index rank) { return pin_to(std::move(x), rank); });
  list.add("distribute(x, rows=1, columns=1, first_rank=0)",
           "The same value, kept block-cyclically on a grid of ranks.", {"distribute(x)"},
           [](Tensor x, Index rows, Index columns, Index first) {
             return deal(std::move(x), {rows, columns, first});
           });
  list.add("rank_count()", "How many ranks the job runs on.", {},
           [] { return Dynamic(Index{session_ranks()}); });
}

const Family family{"Memory and placement", list_functions};

}  // namespace

Tensor keep(Tensor x) {
  const Call call("keep", x);
  Step step{&keep_op, x.dtype(), grid_of(x)};
  return call.returns(make_node(std::move(step), std::move(x)));
}

Tensor pin(Tensor x, int rank) { return pin_to(std::move(x), rank); }

Tensor distribute(Tensor x, Distribution distribution) {
  return deal(std::move(x), {distribution.rows, distribution.columns, distribution.first_rank});
}

}  // namespace tegula
