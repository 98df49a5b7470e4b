#include "ops/reduce.hpp"

#include "base/axes.hpp"
#include "ops/map.hpp"

namespace tegula {
namespace {

/// A result up to this size, from one tile, is reduced and ended in one task.
constexpr Index most_elements_to_end = 1024;

struct Partial {
  Tiles planes;
  Index count;  ///< How many elements each of its numbers stands for.
};

/// Makes one tile of a reduction. The domain's tiles behind it meet on a fixed binary tree, which
/// is walked depth first, so that only one partial result a level is alive.
class ReductionTree {
 public:
  ReductionTree(TaskBuilder& tasks, const Grid& domain, Index tile)
      : tasks_(tasks),
        how_(tasks.step().unpacked<ReduceAttributes>()),
        domain_(domain),
        coords_(domain.ndim()),
        position_steps_(domain.ndim()) {
    Index positions = 1;
    for (std::size_t axis = domain.ndim(); axis-- > 0;) {
      const Index tiles = domain.counts()[axis];
      if (how_.is_reduced[axis] != 0) {
        leaves_ *= tiles;
        position_steps_[axis] = std::exchange(positions, positions * domain.shape()[axis]);
      } else {
        coords_[axis] = tile % tiles;
        tile /= tiles;
        elements_ *= domain.length(axis, coords_[axis]);
      }
    }
  }

  Tile make() {
    const ProgramView ending(how_.ending);
    if (leaves_ == 1 && ending.size() > 1 && elements_ <= most_elements_to_end) {
      return reduce_leaf(0, how_.ending).planes[0];
    }
    const Partial whole = reduce_leaves(0, leaves_);
    if (ending.size() == 1) return whole.planes[static_cast<std::size_t>(ending[0].immediate)];
    const std::array<Word, most_planes> spans{1, 1, 1};
    const Map map{how_.ending, WordSpan(&elements_, elements_ == 1 ? 0 : 1), spans};
    return tasks_.run(map, whole.planes, elements_ * size_of(ending.result_type()), {.reuse = 0});
  }

 private:
  template <class Arguments>
  Partial emit(const Arguments& arguments, TileList inputs, Index count, const TaskHints& hints) {
    const std::size_t planes = plane_count(how_.reducer);
    std::array<Index, most_planes> bytes{};
    bytes.fill(elements_ * Index{sizeof(Word)});
    Partial partial{Tiles(planes), count};
    tasks_.run(arguments, inputs, {bytes.data(), planes}, {partial.planes.data(), planes}, hints);
    return partial;
  }

  /// With an `ending`, its one plane is the value.
  Partial reduce_leaf(Index leaf, WordSpan ending = {}) {
    Index count = 1;
    Index first_position = 0;
    for (std::size_t axis = domain_.ndim(); axis-- > 0;) {
      if (how_.is_reduced[axis] == 0) continue;
      coords_[axis] = leaf % domain_.counts()[axis];
      leaf /= domain_.counts()[axis];
      count *= domain_.length(axis, coords_[axis]);
      first_position += domain_.start(axis, coords_[axis]) * position_steps_[axis];
    }
    const TileSweep sweep(tasks_, domain_, domain_.index_of(coords_));
    Word axes = 0;
    Coords steps;
    for (std::size_t i = 0; i < sweep.axes().size(); ++i) {
      const auto axis = static_cast<std::size_t>(sweep.axes()[i]);
      axes |= how_.is_reduced[axis] << i;
      if (finds_position(how_.reducer)) steps.push_back(position_steps_[axis]);
    }
    const Index work = sweep.elements() * ProgramView(how_.program).cost();
    const Reduce reduce{how_.reducer,   sweep.map(how_.program), axes,
                        first_position, span_of(steps),          ending};
    TaskHints hints{.flops = static_cast<double>(work), .follow_inputs = true};
    if (ending.empty()) return emit(reduce, sweep.inputs, count, hints);
    hints.scratch = elements_ * Index{most_planes * sizeof(Word)};
    const Index bytes = elements_ * size_of(ProgramView(ending).result_type());
    return {{tasks_.run(reduce, sweep.inputs, bytes, hints)}, count};
  }

  Partial reduce_leaves(Index first, Index count) {
    if (count == 1) return reduce_leaf(first);
    Partial left = reduce_leaves(first, count / 2);
    Partial right = reduce_leaves(first + count / 2, count - count / 2);
    for (Tile& plane : right.planes) left.planes.push_back(std::move(plane));
    const DType dtype = ProgramView(how_.program).result_type();
    return emit(MergePartials{how_.reducer, dtype, left.count, right.count}, left.planes,
                left.count + right.count, {.follow_inputs = count < leaves_, .reuse = 0});
  }

  TaskBuilder& tasks_;
  ReduceAttributes how_;
  const Grid& domain_;
  Coords coords_;  ///< Of the domain's tile at hand.
  Coords position_steps_;
  Index leaves_ = 1;
  Index elements_ = 1;  ///< Of the result's tile.
};

Tile tile_reduction(TaskBuilder& tasks, Index tile) {
  const auto how = tasks.step().unpacked<ReduceAttributes>();
  // Without fusion, and mostly with it, the first input is cut just as the domain is.
  if (tasks.operand_count() > 0 && std::ranges::equal(tasks.operand(0).grid.shape(), how.shape)) {
    return ReductionTree(tasks, tasks.operand(0).grid, tile).make();
  }
  const Grid domain({how.shape.begin(), how.shape.end()}, {how.tile.begin(), how.tile.end()});
  return ReductionTree(tasks, domain, tile).make();
}

Index read_over_domain(const StepView& view, std::size_t operand, Index /*tile*/) {
  const auto how = view.step().unpacked<ReduceAttributes>();
  Index tiles = 1;
  for (std::size_t axis = 0; axis < how.shape.size(); ++axis) {
    tiles *= std::max<Index>(1, ceil_div(how.shape[axis], how.tile[axis]));
  }
  return tiles / view.operand(operand).grid.tile_count();
}

const Op reduction_op{"reduce", OpKind::compute, tile_reduction, read_over_domain};

}  // namespace

const Op& reduce_op() { return reduction_op; }

}  // namespace tegula
