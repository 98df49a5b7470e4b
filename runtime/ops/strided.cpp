#include "ops/strided.hpp"

#include "base/axes.hpp"
#include "graph/build.hpp"
#include "ops/assembly.hpp"

namespace tegula {
namespace {

/// Along one axis, `count` elements of the result from `target` on are the operand's elements
/// `source`, `source + step`, ….
struct Stretch {
  Index target;
  Index count;
  Index source;
  Index step;

  /// How many of its elements come before `edge` is crossed, in the direction of travel.
  Index count_before(Index edge) const {
    const Index distance = step > 0 ? edge - source : source - edge + 1;
    return distance <= 0 ? 0 : std::min(count, ceil_div(distance, std::abs(step)));
  }
  Stretch part(Index first, Index end) const {
    return {target + first, end - first, source + first * step, step};
  }
  /// The part that lands in the tiles of `grid` at `coord`.
  Stretch into(const Grid& grid, std::size_t axis, Index coord) const {
    const Index first = grid.start(axis, coord) - target;
    return part(std::clamp<Index>(first, 0, count),
                std::clamp<Index>(first + grid.length(axis, coord), 0, count));
  }
  /// The part that comes from the tiles of `grid` at `coord`.
  Stretch out_of(const Grid& grid, std::size_t axis, Index coord) const {
    if (step == 0) return part(0, source / grid.tile()[axis] == coord ? count : 0);
    const Index low = count_before(grid.start(axis, coord));
    const Index high = count_before(grid.start(axis, coord) + grid.length(axis, coord));
    return part(std::min(low, high), std::max(low, high));
  }
};

/// One stretch for each axis.
using Region = boost::container::small_vector<Stretch, 6>;

/// Makes one tile of the result from regions of its operands.
class RegionCopier {
 public:
  RegionCopier(TaskBuilder& tasks, Index tile)
      : tasks_(tasks),
        grid_(tasks.step().grid),
        coords_(grid_.coords_of(tile)),
        lengths_(grid_.lengths_of(tile)),
        strides_(dense_strides(lengths_)),
        assembly_(tasks, tile) {}

  void add(std::size_t operand, Region region) {
    for (std::size_t axis = 0; axis < region.size(); ++axis) {
      region[axis] = region[axis].into(grid_, axis, coords_[axis]);
    }
    Coords source_coords(region.size());
    split(operand, region, source_coords, 0);
  }

  Tile finish() { return whole_ ? std::move(whole_) : assembly_.finish(); }

 private:
  /// Cuts `region` at the operand's tile edges, from `axis` on.
  void split(std::size_t operand, Region& region, Coords& source_coords, std::size_t axis) {
    const Grid& from = tasks_.operand(operand).grid;
    if (axis == region.size()) return add_piece(operand, from.index_of(source_coords), region);
    const Stretch all = region[axis];
    for (Index done = 0; done < all.count; done += region[axis].count) {
      source_coords[axis] = (all.source + done * all.step) / from.tile()[axis];
      region[axis] = all.out_of(from, axis, source_coords[axis]);
      split(operand, region, source_coords, axis + 1);
    }
    region[axis] = all;
  }

  void add_piece(std::size_t operand, Index source_tile, const Region& region) {
    const Grid& from = tasks_.operand(operand).grid;
    const Coords starts = from.starts_of(source_tile);
    const Coords source_lengths = from.lengths_of(source_tile);
    Coords strides = dense_strides(source_lengths);
    Coords lengths;
    Index source_offset = 0;
    Index target_offset = 0;
    Index elements = 1;
    bool in_order = true;
    for (std::size_t axis = 0; axis < region.size(); ++axis) {
      const auto [target, count, source, step] = region[axis];
      source_offset += (source - starts[axis]) * strides[axis];
      target_offset += (target - grid_.start(axis, coords_[axis])) * strides_[axis];
      strides[axis] *= step;
      lengths.push_back(count);
      elements *= count;
      in_order = in_order && (step == 1 || count == 1);
    }
    Tile source = tasks_.input(operand, source_tile);
    // A small part is cut out where its tile lies, so that only the part travels.
    const bool small = 4 * elements <= from.elements_of(source_tile);
    if (lengths == lengths_) {
      whole_ =
          in_order && lengths == source_lengths
              ? std::move(source)
              : extract(tasks_, source, source_offset, strides, lengths, {.follow_inputs = small});
      return;
    }
    if (small) {
      source = extract(tasks_, source, source_offset, strides, lengths, {.follow_inputs = true});
      source_offset = 0;
      strides = dense_strides(lengths);
    }
    assembly_.add(std::move(source), Piece{source_offset, span_of(strides), target_offset,
                                           span_of(strides_), span_of(lengths)});
  }

  TaskBuilder& tasks_;
  const Grid& grid_;
  Coords coords_;
  Coords lengths_;
  Coords strides_;
  Assembly<CopyPieces> assembly_;
  Tile whole_;  ///< Set if one piece fills the tile.
};

/// How many of the result's tiles take something from one tile of an operand.
Index readers_of(const StepView& view, std::size_t operand, Index tile, const Region& region) {
  const Grid& from = view.operand(operand).grid;
  const Coords coords = from.coords_of(tile);
  Index readers = 1;
  for (std::size_t axis = 0; axis < region.size(); ++axis) {
    const Stretch part = region[axis].out_of(from, axis, coords[axis]);
    if (part.count == 0) return 0;
    const Index cut = view.step().grid.tile()[axis];
    readers *= (part.target + part.count - 1) / cut - part.target / cut + 1;
  }
  return readers;
}

/// The attributes are a start and a step for each axis.
Region strided_region(const Step& step) {
  WordSpan words = step.attributes.words;
  Region region;
  for (const Index length : step.grid.shape()) {
    region.push_back({0, length, take<Index>(words), take<Index>(words)});
  }
  return region;
}

Tile tile_strided(TaskBuilder& tasks, Index tile) {
  RegionCopier copier(tasks, tile);
  copier.add(0, strided_region(tasks.step()));
  return copier.finish();
}

Index strided_reads(const StepView& view, std::size_t operand, Index tile) {
  return readers_of(view, operand, tile, strided_region(view.step()));
}

struct Joints {
  std::size_t axis;
  WordSpan starts;  ///< Of each operand along the axis.

  auto fields() { return std::tie(axis, starts); }
};

Region joined_region(const StepView& view, std::size_t operand) {
  const auto joints = view.step().unpacked<Joints>();
  Region region;
  for (const Index length : view.operand(operand).grid.shape()) region.push_back({0, length, 0, 1});
  region[joints.axis].target = joints.starts[operand];
  return region;
}

Tile tile_join(TaskBuilder& tasks, Index tile) {
  const auto [axis, starts] = tasks.step().unpacked<Joints>();
  const Grid& grid = tasks.step().grid;
  const Index first = grid.starts_of(tile)[axis];
  const Index end = first + grid.lengths_of(tile)[axis];
  RegionCopier copier(tasks, tile);
  for (auto start = std::upper_bound(starts.begin(), starts.end(), first) - 1;
       start != starts.end() && *start < end; ++start) {
    const auto operand = static_cast<std::size_t>(start - starts.begin());
    copier.add(operand, joined_region(tasks, operand));
  }
  return copier.finish();
}

Index join_reads(const StepView& view, std::size_t operand, Index tile) {
  return readers_of(view, operand, tile, joined_region(view, operand));
}

const Op strided_op{"strided_copy", OpKind::cheap, tile_strided, strided_reads};
const Op join_op{"concat", OpKind::cheap, tile_join, join_reads};

}  // namespace

Tensor strided_copy(Tensor x, Grid grid, const std::vector<Stride>& strides) {
  Step step{&strided_op, x.dtype(), std::move(grid)};
  for (const Stride& stride : strides) {
    pack(step.attributes.words, stride.start);
    pack(step.attributes.words, stride.step);
  }
  return make_node(std::move(step), std::move(x));
}

Tensor join(std::vector<Tensor> parts, Grid grid, std::size_t axis) {
  const DType dtype = parts.front().dtype();
  Words starts;
  Index start = 0;
  for (const Tensor& part : parts) {
    starts.push_back(start);
    start += part.shape()[axis];
  }
  return make_node({&join_op, dtype, std::move(grid), {packed(Joints{axis, starts})}},
                   std::move(parts));
}

bool is_copy(const Step& step) { return step.op == &strided_op || step.op == &join_op; }

Words permuted_copy(const Step& step, std::span<const Index> order) {
  if (step.op == &join_op) {
    auto joints = step.unpacked<Joints>();
    const auto found = std::find(order.begin(), order.end(), static_cast<Index>(joints.axis));
    joints.axis = static_cast<std::size_t>(found - order.begin());
    return packed(joints);
  }
  const Region region = strided_region(step);
  Words words;
  for (const Index axis : order) {
    const Stretch& stretch = region[static_cast<std::size_t>(axis)];
    words.insert(words.end(), {stretch.source, stretch.step});
  }
  return words;
}

}  // namespace tegula
