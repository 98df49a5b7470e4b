#include "kernels/reduce.hpp"

#include <bit>
#include <memory>

#include "kernels/cpu/cascade.hpp"
#include "kernels/cpu/strip_interpreter.hpp"

namespace tegula {
namespace {

/// The most columns that are reduced side by side.
constexpr Index widest_row = 2 * strip_length;
/// Slabs up to this size are too short to fill vectors, so several are reduced side by side.
constexpr Index short_slab = 32;

struct BoxAxis {
  Index length;
  Index stride;
};
using BoxAxes = boost::container::small_vector<BoxAxis, 4>;

Index count_of(const BoxAxes& axes) {
  Index count = 1;
  for (const BoxAxis& axis : axes) count *= axis.length;
  return count;
}

/// `axes` are listed last first, and `index` runs through them in row-major order.
Index offset_of(const BoxAxes& axes, Index index) {
  Index offset = 0;
  for (const BoxAxis& axis : axes) {
    offset += index % axis.length * axis.stride;
    index /= axis.length;
  }
  return offset;
}

/// A box as slabs. Each is contiguous, and has `rows` that are reduced of `columns` that are kept.
struct Slabs {
  explicit Slabs(const Reduce& reduce) {
    Index stride = 1;
    for (std::size_t axis = reduce.elements.lengths.size(); axis-- > 0;) {
      const Index length = reduce.elements.lengths[axis];
      const bool is_reduced = ((reduce.axes >> axis) & 1) != 0;
      if (!is_reduced && stride == columns) {
        columns *= length;
      } else if (is_reduced && stride == rows * columns) {
        rows *= length;
      } else {
        (is_reduced ? reduced : kept).push_back({length, stride});
      }
      stride *= length;
    }
  }

  Index rows = 1;
  Index columns = 1;
  /// The axes that lead from slab to slab.
  BoxAxes kept;
  BoxAxes reduced;
};

/// What a thread keeps between reductions.
struct Workspace {
  using Strip = std::array<Word, strip_length>;
  Strip zeros{};
  Strip positions{};
  Strip gathered{};
  std::vector<Word> within_slab;
  std::vector<Word> across_slabs;
  std::vector<Word> planes;
};

Workspace& workspace() {
  thread_local const auto space = std::make_unique<Workspace>();
  return *space;
}

/// One run of the kernel. Positions count the box's reduced elements in row-major order.
class BoxReduction {
 public:
  BoxReduction(const Reduce& reduce, const KernelCall& call)
      : reducer_(reduce.reducer),
        merger_(merger_for(reducer_, ProgramView(reduce.elements.program).result_type())),
        outputs_(call.outputs),
        slabs_(reduce),
        elements_(reduce.elements, call.inputs),
        within_(reducer_, merger_, slabs_.rows, widest_row, space_.within_slab),
        across_(reducer_, merger_, count_of(slabs_.reduced), widest_row, space_.across_slabs) {}

  void run() {
    const Index groups = count_of(slabs_.kept);
    if (slabs_.reduced.empty() && groups > 1 && slabs_.rows * slabs_.columns <= short_slab) {
      return reduce_short_slabs(groups);
    }
    for (Index group = 0; group < groups; ++group) {
      for (Index column = 0; column < slabs_.columns; column += widest_row) {
        const Index width = std::min(widest_row, slabs_.columns - column);
        store(reduce_slabs(offset_of(slabs_.kept, group) + column, width),
              group * slabs_.columns + column, width);
      }
    }
  }

 private:
  /// Elements as partial results of one each. The position rises by one every `width` lanes.
  Partials singles(const void* values, Index lanes, Index position, Index width) {
    Word* second = space_.zeros.data();
    if (finds_position(reducer_)) {
      second = space_.positions.data();
      if (width == 1) {
        for (Index lane = 0; lane < lanes; ++lane) second[lane] = position + lane;
      } else {
        for (Index lane = 0; lane < lanes; lane += width) {
          std::fill_n(second + lane, std::min(width, lanes - lane), position++);
        }
      }
    }
    auto* rest = reinterpret_cast<std::byte*>(second);
    return {{static_cast<std::byte*>(const_cast<void*>(values)), rest, rest}, 1};
  }

  /// Reduces `width` columns of the slab whose first is at `start`. Narrow rows are taken several
  /// at once, as a block; halving the block then folds them, and takes in the rows left over.
  Partials reduce_slab(Index start, Index width, Index first_position) {
    const Index fitting = std::clamp<Index>(strip_length / slabs_.columns, 1, slabs_.rows);
    auto block = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(fitting)));
    Index row = 0;
    const auto read = [&](Index first_lane, Index lanes) {
      return singles(elements_.evaluate(start + row * slabs_.columns + first_lane, lanes), lanes,
                     first_position + row, width);
    };
    for (; row + block <= slabs_.rows; row += block) {
      within_.start_row(block * width);
      for (Index lane = 0; lane < block * width; lane += strip_length) {
        const Index lanes = std::min(strip_length, block * width - lane);
        within_.add(lane, read(lane, lanes), lanes);
      }
    }
    Partials total = within_.finish();
    while ((block /= 2) > 0) {
      const Index lanes = block * width;
      merger_(total, total, total.from(lanes), lanes);
      total.count *= 2;
      if (row + block > slabs_.rows) continue;
      merger_(total, total, read(0, lanes), lanes);
      total.count += 1;
      row += block;
    }
    return total;
  }

  Partials reduce_slabs(Index start, Index width) {
    if (slabs_.reduced.empty()) return reduce_slab(start, width, 0);
    for (Index slab = 0, slabs = count_of(slabs_.reduced); slab < slabs; ++slab) {
      const Index slab_start = start + offset_of(slabs_.reduced, slab);
      across_.start_row(width);
      across_.add(0, reduce_slab(slab_start, width, slab * slabs_.rows), width);
    }
    return across_.finish();
  }

  void reduce_short_slabs(Index slabs) {
    const Index columns = slabs_.columns;
    const Index size = slabs_.rows * columns;
    for (Index first = 0; first < slabs; first += strip_length / size) {
      const Index taken = std::min(strip_length / size, slabs - first);
      const Index lanes = taken * columns;
      const std::byte* values = elements_.evaluate(first * size, taken * size);
      for (Index row = 0; row < slabs_.rows; ++row) {
        Word* gathered = space_.gathered.data();
        for (Index column = 0; column < columns; ++column) {
          for (Index slab = 0; slab < taken; ++slab) {
            std::memcpy(gathered + slab * columns + column,
                        values + (slab * size + row * columns + column) * word_bytes, word_bytes);
          }
        }
        within_.start_row(lanes);
        within_.add(0, singles(gathered, lanes, row, lanes), lanes);
      }
      store(within_.finish(), first * columns, lanes);
    }
  }

  void store(const Partials& results, Index first, Index lanes) const {
    for (std::size_t plane = 0; plane < outputs_.size(); ++plane) {
      std::memcpy(outputs_[plane].data + first * word_bytes, results.planes[plane],
                  static_cast<std::size_t>(lanes * word_bytes));
    }
  }

  static constexpr Index word_bytes = sizeof(Word);
  Workspace& space_ = workspace();
  Reducer reducer_;
  Merger merger_;
  std::span<const TileBytes> outputs_;
  Slabs slabs_;
  StripInterpreter elements_;
  Cascade within_;
  Cascade across_;
};

void store_identity(const Reduce& reduce, const KernelCall& call) {
  const bool is_real = ProgramView(reduce.elements.program).result_type() == DType::float64;
  const Word one = is_real ? std::bit_cast<Word>(1.0) : 1;
  for (const TileBytes& plane : call.outputs) {
    std::fill_n(reinterpret_cast<Word*>(plane.data), plane.size / Index{sizeof(Word)},
                reduce.reducer == Reducer::product ? one : 0);
  }
}

/// Turns positions in the box into positions in the tensor.
void place_positions(const Reduce& reduce, const KernelCall& call) {
  BoxAxes steps;
  for (std::size_t axis = reduce.elements.lengths.size(); axis-- > 0;) {
    if (((reduce.axes >> axis) & 1) == 0) continue;
    steps.push_back({reduce.elements.lengths[axis], reduce.position_steps[axis]});
  }
  const auto count = static_cast<std::size_t>(call.outputs[1].size) / sizeof(Index);
  for (Index& position : std::span(call.output<Index>(1), count)) {
    position = reduce.first_position + offset_of(steps, position);
  }
}

void make_planes(const Reduce& reduce, const KernelCall& call) {
  const WordSpan box = reduce.elements.lengths;
  if (std::find(box.begin(), box.end(), 0) != box.end()) return store_identity(reduce, call);
  BoxReduction(reduce, call).run();
  if (finds_position(reduce.reducer)) place_positions(reduce, call);
}

void run_reduce(const Reduce& reduce, const KernelCall& call) {
  if (reduce.ending.empty()) return make_planes(reduce, call);
  const Index elements = call.outputs[0].size / size_of(ProgramView(reduce.ending).result_type());
  if (elements == 0) return;
  const Index stride = elements + elements % 2;  // Keeps each plane aligned as a tile is.
  std::vector<Word>& room = workspace().planes;
  room.resize(static_cast<std::size_t>(stride) * most_planes);
  boost::container::static_vector<TileBytes, most_planes> planes;
  for (Word* next = room.data(); planes.size() < plane_count(reduce.reducer); next += stride) {
    planes.push_back({reinterpret_cast<std::byte*>(next), elements * Index{sizeof(Word)}});
  }
  const std::span<const TileBytes> made(planes.data(), planes.size());
  make_planes(reduce, {call.inputs, made, call.arguments});
  const std::array<Word, most_planes> spans{1, 1, 1};
  const Map ending{reduce.ending, WordSpan(&elements, elements == 1 ? 0 : 1), spans};
  StripInterpreter(ending, made).evaluate_all(call.outputs[0].data);
}

void run_merge(const MergePartials& merge, const KernelCall& call) {
  Partials out;
  Partials left{.count = merge.left_count};
  Partials right{.count = merge.right_count};
  const std::size_t planes = call.outputs.size();
  for (std::size_t plane = 0; plane < planes; ++plane) {
    out.planes[plane] = call.outputs[plane].data;
    left.planes[plane] = call.inputs[plane].data;
    right.planes[plane] = call.inputs[planes + plane].data;
  }
  merger_for(merge.reducer, merge.dtype)(out, left, right,
                                         call.outputs[0].size / Index{sizeof(Word)});
}

const KernelEntry<Reduce, run_reduce> reduce_entry;
const KernelEntry<MergePartials, run_merge> merge_entry;

}  // namespace
}  // namespace tegula
