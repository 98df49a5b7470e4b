#include <array>
#include <unordered_map>

#include <tegula/creation.hpp>
#include <tegula/cumulative.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "graph/task_builder.hpp"
#include "kernels/lines.hpp"
#include "ops/function_table.hpp"
#include "ops/layout.hpp"
#include "ops/slice.hpp"

namespace tegula {
namespace {

struct Scanning {
  std::size_t axis;
  bool multiplies;

  auto fields() { return std::tie(axis, multiplies); }
};

/// How far the scan of one row of tiles has come.
struct Progress {
  Index next = 0;
  Tile carry;
};
/// The unfinished rows, by their first tile.
using Rows = std::unordered_map<Index, Progress>;

Tile scan_next(TaskBuilder& tasks, Index tile, Progress& progress) {
  const Step& step = tasks.step();
  const auto [axis, multiplies] = step.unpacked<Scanning>();
  const AxisLayout layout = layout_along(step.grid, tile, axis);
  Tiles inputs{tasks.input(0, tile)};
  if (progress.carry) inputs.push_back(std::move(progress.carry));
  const std::size_t count = ++progress.next < step.grid.counts()[axis] ? 2 : 1;
  const std::array bytes{step.bytes_of(tile), layout.lines() * size_of(step.dtype)};
  std::array<Tile, 2> outputs;
  tasks.run(Scan{step.dtype, multiplies, layout}, inputs, {bytes.data(), count},
            {outputs.data(), count}, {.tile = tile, .reuse = 0});
  progress.carry = std::move(outputs[1]);
  return std::move(outputs[0]);
}

/// Also makes the tiles before the one asked for, if they are not made yet.
Tile tile_scan(TaskBuilder& tasks, Index tile) {
  const Grid& grid = tasks.step().grid;
  const std::size_t axis = tasks.step().unpacked<Scanning>().axis;
  const Coords coords = grid.coords_of(tile);
  const Index row = tile_at(grid, coords, axis, 0);
  Progress& progress = tasks.state<Rows>()[row];
  while (progress.next < coords[axis]) {
    const Index earlier = tile_at(grid, coords, axis, progress.next);
    tasks.set_output(earlier, scan_next(tasks, earlier, progress));
  }
  Tile result = scan_next(tasks, tile, progress);
  if (!progress.carry) tasks.state<Rows>().erase(row);
  return result;
}

const Op scan_op{"cumulative", OpKind::compute, tile_scan};

/// Integers and truth values at 64 bits.
DType widened(DType dtype) {
  if (is_floating(dtype)) return dtype;
  return is_unsigned_integer(dtype) ? DType::uint64 : DType::int64;
}

/// `x` with `before` and `after` at its ends, where they are given.
Tensor extended(Tensor before, Tensor x, Tensor after, std::size_t axis) {
  Shape edge = x.shape();
  edge[axis] = 1;
  std::vector<Tensor> parts;
  if (before.has_value()) parts.push_back(std::move(before));
  parts.push_back(std::move(x));
  if (after.has_value()) parts.push_back(std::move(after));
  for (Tensor& part : parts) {
    if (part.ndim() == 0) part = broadcast_to(std::move(part), edge);
  }
  return concat(std::move(parts), {static_cast<Index>(axis)});
}

Tensor scan(std::string_view op, Tensor x, const CumulativeOptions& options, bool multiplies) {
  const Call call(op, x, options.axis, options.dtype, options.include_initial);
  require_elements(op, x);
  if (x.ndim() == 0) x = reshape(std::move(x), {1});
  if (x.ndim() > 1 && !options.axis) {
    refuse("{}: shape {} has several axes, so choose one with 'axis'", op, to_string(x.shape()));
  }
  const std::size_t axis = resolve_axis(op, options.axis.value_or(0), x.shape().size());
  const DType dtype = options.dtype.value_or(widened(x.dtype()));
  x = asarray(std::move(x), {dtype});
  if (x.size() > 0) {
    const DType working = size_of(widened(dtype)) == 2 ? DType::float32 : widened(dtype);
    Step step{&scan_op, working, grid_of(x), {packed(Scanning{axis, multiplies})}};
    x = asarray(make_node(std::move(step), asarray(std::move(x), {working})), {dtype});
  }
  if (!options.include_initial) return call.returns(std::move(x));
  return call.returns(extended(full({}, multiplies, {dtype}), std::move(x), {}, axis));
}

void list_functions(FunctionList& list) {
  const auto running = [](Tensor (*total)(Tensor, const CumulativeOptions&)) {
    return [total](Tensor x, std::optional<Index> axis, std::optional<DType> dtype, bool initial) {
      return total(std::move(x), {axis, dtype, initial});
    };
  };
  list.add("cumulative_sum(x, axis=None, dtype=None, include_initial=False)",
           "Running sums along an axis, which only a vector need not name.",
           {"cumulative_sum(v)", "cumulative_sum(t, axis=1, include_initial=True)"},
           running(cumulative_sum));
  list.add("cumulative_prod(x, axis=None, dtype=None, include_initial=False)",
           "Running products along an axis, which only a vector need not name.",
           {"cumulative_prod(v)", "cumulative_prod(k + 1, axis=0)"}, running(cumulative_prod));
  list.add(
      "diff(x, axis=-1, n=1, prepend=None, append=None)",
      "Each element less the one before it, `n` times over.",
      {"diff(x)", "diff(t, axis=1, n=2)", "diff(k, prepend=0, append=x)"},
      [](Tensor x, Index axis, Index n, std::optional<Tensor> before, std::optional<Tensor> after) {
        return diff(std::move(x),
                    {axis, n, or_absent(std::move(before)), or_absent(std::move(after))});
      });
}

const Family family{"Running totals and differences", list_functions};

}  // namespace

Tensor cumulative_sum(Tensor x, const CumulativeOptions& options) {
  return scan("cumulative_sum", std::move(x), options, false);
}

Tensor cumulative_prod(Tensor x, const CumulativeOptions& options) {
  return scan("cumulative_prod", std::move(x), options, true);
}

Tensor diff(Tensor x, DiffOptions options) {
  const Call call("diff", x, options.axis, options.n, options.prepend, options.append);
  require_elements("diff", x);
  const std::size_t axis = resolve_axis("diff", options.axis, x.shape().size());
  if (options.n < 0) refuse("diff: n = {} is negative", options.n);
  if (options.n == 0) return call.returns(std::move(x));
  x = extended(std::move(options.prepend), std::move(x), std::move(options.append), axis);
  for (Index round = 0; round < options.n && x.shape()[axis] > 0; ++round) {
    Tensor later = slice_along(x, options.axis, {.start = 1});
    Tensor earlier = slice_along(std::move(x), options.axis, {.stop = -1});
    x = later.dtype() == DType::boolean ? not_equal(std::move(later), std::move(earlier))
                                        : std::move(later) - std::move(earlier);
  }
  return call.returns(std::move(x));
}

}  // namespace tegula
