#include <boost/container/flat_set.hpp>

#include <tegula/creation.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/assembly.hpp"
#include "ops/inference.hpp"
#include "ops/layout.hpp"

namespace tegula {
namespace {

/// The tiles of `other` that share a row-major position with one tile of `grid`.
boost::container::flat_set<Index> overlapping(const Grid& grid, Index tile, const Grid& other) {
  const TilePlace place(grid, tile);
  const Runs runs(place.box());
  boost::container::flat_set<Index> found;
  Coords coords(other.ndim());
  for (Index run = 0; run < runs.count(); ++run) {
    Index position = runs.start(run);
    for (const Index end = position + runs.length(); position < end;) {
      // The run of `other` ends at the edge of the last axis that is cut.
      Index next = other.elements();
      Index stride = 1;
      for (std::size_t axis = other.ndim(); axis-- > 0; stride *= other.shape()[axis]) {
        const Index along = position / stride % other.shape()[axis];
        coords[axis] = along / other.tile()[axis];
        const Index edge = other.start(axis, coords[axis]) + other.length(axis, coords[axis]);
        if (other.counts()[axis] > 1) {
          next = std::min(next, (position / stride + edge - along) * stride);
        }
      }
      found.insert(other.index_of(coords));
      position = next;
    }
  }
  return found;
}

Tile tile_reshape(TaskBuilder& tasks, Index tile) {
  const Grid& from = tasks.operand(0).grid;
  const TilePlace target(tasks.step().grid, tile);
  Assembly<CopyRuns> assembly(tasks, tile);
  for (const Index source : overlapping(tasks.step().grid, tile, from)) {
    assembly.add(tasks.input(0, source), TilePlace(from, source).box(), target.box());
  }
  return assembly.finish();
}

Index reshape_reads(const StepView& view, std::size_t operand, Index tile) {
  return std::ssize(overlapping(view.operand(operand).grid, tile, view.step().grid));
}

const Op reshape_op{"reshape", OpKind::cheap, tile_reshape, reshape_reads};
/// A reshape whose tiles hold the very bytes of its input's.
const Op relabel_op{"relabel", OpKind::cheap, same_tile};

/// Neighbouring axes that a reshape turns into other neighbouring axes.
struct AxisGroup {
  std::size_t first = 0;
  std::size_t end = 0;
};

/// The length of the equal runs into which `grid` cuts a group's elements, if it does so.
std::optional<Index> even_run(const Grid& grid, AxisGroup group) {
  Index run = 1;
  Index outer_tiles = 1;
  bool cut = false;
  bool ragged = false;
  for (std::size_t axis = group.end; axis-- > group.first;) {
    const Index length = grid.shape()[axis];
    const Index tile = grid.tile()[axis];
    if (cut && tile > 1) return std::nullopt;
    if (cut) outer_tiles *= length;
    run *= tile;
    cut = cut || tile < length;
    ragged = ragged || length % tile != 0;
  }
  return ragged && outer_tiles > 1 ? std::nullopt : std::optional(run);
}

/// The cuts under which `shape` has the same tiles as `from`, if there are any.
std::optional<Grid> relabelled(const Grid& from, const Shape& shape) {
  Shape tile(shape.size(), 1);
  AxisGroup old_axes;
  AxisGroup new_axes;
  while (old_axes.end < from.ndim()) {
    old_axes.first = old_axes.end;
    new_axes.first = new_axes.end;
    Index old_count = from.shape()[old_axes.end++];
    for (Index new_count = 1; new_count != old_count;) {
      if (new_count < old_count) {
        new_count *= shape[new_axes.end++];
      } else {
        old_count *= from.shape()[old_axes.end++];
      }
    }
    const std::optional<Index> run = even_run(from, old_axes);
    if (!run) return std::nullopt;
    Index rest = *run;
    for (std::size_t axis = new_axes.end; axis-- > new_axes.first; rest /= tile[axis]) {
      tile[axis] = std::min(rest, shape[axis]);
    }
    if (even_run(Grid(shape, tile), new_axes) != run) return std::nullopt;
  }
  return Grid(shape, tile);
}

/// Whether a run of elements takes a little from so many tiles that they may not fit in memory.
bool is_very_wide(const Grid& grid) {
  constexpr Index most_tiles_across = 8;
  return !tile_option() && grid.ndim() > 1 && grid.counts().back() > most_tiles_across;
}

/// Whether it has many times the tiles that its shape would get, as the rows of a reshaped vector
/// do.
bool has_slivers(const Grid& grid) {
  constexpr Index most_tiles_per_usual = 4;
  return grid.tile_count() > most_tiles_per_usual * default_grid(grid.shape()).tile_count();
}

/// A tile of the usual size that is one run.
Shape run_tile(const Shape& shape) {
  Shape tile(shape.size());
  Index room = tile_sizes().usual;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    tile[axis] = even_cut(shape[axis], room);
    room = tile[axis] < shape[axis] ? 1 : room / tile[axis];
  }
  return tile;
}

/// The cuts for a reshape that must copy. A very wide result of runs gets runs too, and so streams.
Grid copy_grid(const Grid& from, const Shape& shape) {
  const Grid usual = default_grid(shape);
  const bool from_runs = Runs(TilePlace(from, 0).box()).count() == 1;
  return {shape, from_runs && is_very_wide(usual) ? run_tile(shape) : usual.tile()};
}

Shape resolve_shape(const Tensor& x, Shape shape) {
  const std::string given = to_string(shape);
  const auto open = std::find(shape.begin(), shape.end(), -1);
  if (open != shape.end()) *open = 1;
  if (std::any_of(shape.begin(), shape.end(), [](Index length) { return length < 0; })) {
    refuse("reshape: shape {} may have one length of -1, and no other negative one", given);
  }
  const Index known = element_count(shape);
  if (open != shape.end() && known > 0) *open = x.size() / known;
  if (element_count(shape) != x.size() || (open != shape.end() && known == 0)) {
    refuse("reshape: the {} elements of shape {} do not fit shape {}", x.size(),
           to_string(x.shape()), given);
  }
  return shape;
}

}  // namespace

Tensor reshape(Tensor x, const Shape& shape) {
  const Call call("reshape", x, shape);
  require_elements("reshape", x);
  const Shape resolved = resolve_shape(x, shape);
  if (resolved == x.shape()) return call.returns(std::move(x));
  if (x.size() == 0) return call.returns(zeros(resolved, {x.dtype()}));
  if (step_of(x).op->kind == OpKind::generator && is_very_wide(grid_of(x)) &&
      !relabelled(grid_of(x), resolved)) {
    const Shape runs = run_tile(x.shape());
    x = retile(std::move(x), runs);
  }
  const Grid& from = grid_of(x);
  const std::optional<Grid> same = relabelled(from, resolved);
  // Cuts that the user chose past the limits stay as they are.
  const bool free = same && (within_tile_limits(*same) || !within_tile_limits(from)) &&
                    (!has_slivers(*same) || has_slivers(from) || Inference::has_shards(from));
  Step step{free ? &relabel_op : &reshape_op, x.dtype(), free ? *same : copy_grid(from, resolved)};
  return call.returns(make_node(std::move(step), std::move(x)));
}

Tensor expand_dims(Tensor x, AxisOptions options) {
  const Call call("expand_dims", x, options.axis);
  require_elements("expand_dims", x);
  Shape shape = x.shape();
  const auto axis = static_cast<Index>(resolve_axis("expand_dims", options.axis, shape.size() + 1));
  shape.insert(shape.begin() + axis, 1);
  return call.returns(reshape(std::move(x), shape));
}

Tensor squeeze(Tensor x, const AxesOptions& options) {
  const auto& listed = options.axis.listed();
  const Call call("squeeze", x, listed);
  require_elements("squeeze", x);
  Shape shape = x.shape();
  constexpr Index dropped = -1;
  if (listed) {
    for (const std::size_t axis : distinct_axes("squeeze", *listed, shape.size())) {
      if (std::exchange(shape[axis], dropped) != 1) {
        refuse("squeeze: axis {} of shape {} is not of length 1", axis, to_string(x.shape()));
      }
    }
  }
  std::erase(shape, listed ? dropped : 1);
  return call.returns(reshape(std::move(x), shape));
}

}  // namespace tegula
