#include <tegula/creation.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/sorting.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "graph/task_builder.hpp"
#include "kernels/lines.hpp"
#include "ops/delivery.hpp"
#include "ops/function_table.hpp"
#include "ops/layout.hpp"

namespace tegula {
namespace {

struct Sorting {
  std::size_t axis;
  SortOrder order;

  auto fields() { return std::tie(axis, order); }
};

/// Batcher's odd-even merge sort. It always sends the lower keys to the lower place, so a short
/// last tile acts as if it were padded with keys above all others, and any count of tiles works.
template <class Exchange>
void for_each_comparator(Index count, Exchange exchange) {
  for (Index sorted = 1; sorted < count; sorted *= 2) {
    for (Index gap = sorted; gap > 0; gap /= 2) {
      for (Index first = gap % sorted; first + gap < count; first += 2 * gap) {
        for (Index low = first; low < std::min(first + gap, count - gap); ++low) {
          if (low / (2 * sorted) == (low + gap) / (2 * sorted)) exchange(low, low + gap);
        }
      }
    }
  }
}

/// Makes every tile that shares its lines with the one asked for.
Tile tile_sort(TaskBuilder& tasks, Index tile) {
  constexpr double flops_per_sorted_key = 1000;  // What a product gets done in the same time.
  const Step& step = tasks.step();
  const Grid& grid = step.grid;
  const auto sorting = step.unpacked<Sorting>();
  const Coords coords = grid.coords_of(tile);
  const auto place = [&](Index coord) { return tile_at(grid, coords, sorting.axis, coord); };
  const auto layout = [&](Index coord) { return layout_along(grid, place(coord), sorting.axis); };
  const Index count = grid.counts()[sorting.axis];

  std::vector<Tile> runs;
  for (Index i = 0; i < count; ++i) {
    const Index keys = grid.elements_of(place(i));
    runs.push_back(
        tasks.run(SortRuns{sorting.order, layout(i), grid.start(sorting.axis, i)},
                  {tasks.input(0, place(i))}, keys * sorting.order.key_size(),
                  {.flops = flops_per_sorted_key * static_cast<double>(keys), .tile = place(i)}));
  }
  for_each_comparator(count, [&, lines = layout(0).lines()](Index low, Index high) {
    const Tiles pair{std::move(runs[low]), std::move(runs[high])};
    runs[low] = tasks.run(MergeRuns{sorting.order, lines, false}, pair, pair[0].bytes(),
                          {.tile = place(low)});
    runs[high] = tasks.run(MergeRuns{sorting.order, lines, true}, pair, pair[1].bytes(),
                           {.tile = place(high)});
  });
  Delivery delivery(tasks, tile);
  for (Index i = 0; i < count; ++i) {
    Tile result = tasks.run(DecodeRuns{sorting.order, layout(i)}, {std::move(runs[i])},
                            step.bytes_of(place(i)), {.tile = place(i)});
    delivery.deliver(place(i), std::move(result));
  }
  return delivery.finish();
}

/// Operand 0 is sought in operand 1. A position is the sum of those in each of its tiles.
Tile tile_search(TaskBuilder& tasks, Index tile) {
  const auto count = tasks.step().unpacked<CountBelow>();
  const Tile sought = tasks.input(0, tile);
  Tile so_far;
  for (Index part = 0; part < tasks.operand(1).grid.tile_count(); ++part) {
    Tiles inputs{sought, tasks.input(1, part)};
    if (so_far) inputs.push_back(std::move(so_far));
    const Index bytes = tasks.step().bytes_of(tile);
    so_far =
        tasks.run(count, inputs, bytes,
                  {.follow_inputs = 4 * bytes <= inputs[1].bytes(), .reuse = part > 0 ? 2 : -1});
  }
  return so_far;
}

Index search_reads(const StepView& view, std::size_t operand, Index /*tile*/) {
  return operand == 0 ? 1 : view.step().grid.tile_count();
}

const Op sort_op{"sort", OpKind::compute, tile_sort};
const Op search_op{"searchsorted", OpKind::compute, tile_search, search_reads};

Tensor sort_along(std::string_view op, Tensor x, SortOptions options, bool positions) {
  const Call call(op, x, options.axis, options.descending, true);
  require_elements(op, x);
  const Sorting sorting{resolve_axis(op, options.axis, x.shape().size()),
                        {x.dtype(), options.descending, positions}};
  const DType dtype = positions ? DType::int64 : x.dtype();
  if (x.size() == 0) return call.returns(zeros_like(std::move(x), {dtype}));
  Step step{&sort_op, dtype, grid_of(x), {packed(sorting)}};
  return call.returns(make_node(std::move(step), std::move(x)));
}

void list_functions(FunctionList& list) {
  const auto always_stable = [](Tensor (*sorter)(Tensor, SortOptions)) {
    return [sorter](Tensor x, Index axis, bool descending, bool /*stable*/) {
      return sorter(std::move(x), {axis, descending});
    };
  };
  list.add("sort(x, axis=-1, descending=False, stable=True)",
           "The elements in order along an axis, with NaN last in either direction.",
           {"sort(x)", "sort(t, axis=1, descending=True)"}, always_stable(sort));
  list.add("argsort(x, axis=-1, descending=False, stable=True)",
           "The positions that would sort `x`. Equal elements always keep their order.",
           {"argsort(k)", "argsort(k, axis=0, descending=True)"}, always_stable(argsort));
  list.add("searchsorted(x1, x2, side=\"left\", sorter=None)",
           "Where each of `x2` would enter the ascending vector `x1`.",
           {"searchsorted(sort(v), x)", R"(searchsorted(v, v, side="right", sorter=argsort(v)))"},
           [](Tensor sorted, Tensor values, std::string side, std::optional<Tensor> sorter) {
             return searchsorted(std::move(sorted), std::move(values),
                                 {std::move(side), or_absent(std::move(sorter))});
           });
}

const Family family{"Sorting", list_functions};

}  // namespace

Tensor sort(Tensor x, SortOptions options) {
  return sort_along("sort", std::move(x), options, false);
}

Tensor argsort(Tensor x, SortOptions options) {
  return sort_along("argsort", std::move(x), options, true);
}

Tensor searchsorted(Tensor sorted, Tensor values, SearchOptions options) {
  const Call call("searchsorted", sorted, values, options.side, options.sorter);
  require_elements("searchsorted", sorted);
  require_elements("searchsorted", values);
  if (sorted.ndim() != 1) {
    refuse("searchsorted: shape {} is not that of a vector", to_string(sorted.shape()));
  }
  if (options.side != "left" && options.side != "right") {
    refuse(R"(searchsorted: side must be "left" or "right", not "{}")", options.side);
  }
  if (options.sorter.has_value()) {
    if (options.sorter.shape() != sorted.shape()) {
      refuse("searchsorted: the sorter's shape {} is not the vector's, {}",
             to_string(options.sorter.shape()), to_string(sorted.shape()));
    }
    sorted = take(std::move(sorted), std::move(options.sorter));
  }
  const DType dtype = promote(sorted.dtype(), values.dtype());
  Step step{&search_op,
            DType::int64,
            grid_of(values),
            {packed(CountBelow{dtype, options.side == "right"})}};
  return call.returns(make_node(std::move(step), asarray(std::move(values), {dtype}),
                                asarray(std::move(sorted), {dtype})));
}

}  // namespace tegula
