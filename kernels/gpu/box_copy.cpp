#include <algorithm>

#include "base/axes.hpp"
#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/launch.hpp"

namespace tegula::gpu {
namespace {

/// Both sides have the same lengths.
struct BoxCopy {
  std::byte* target;
  std::byte* source;
  Index size;
  Axes to{};
  Axes from{};

  void add_axis(Index length, Index target_stride, Index source_stride) {
    if (length == 1) return;
    if (!to.empty() && to.back().stride == length * target_stride &&
        from.back().stride == length * source_stride) {
      length *= to.back().length;
      to.pop_back();
      from.pop_back();
    }
    to.push_back({length, target_stride});
    from.push_back({length, source_stride});
  }

  bool has_unbroken_rows() const { return to.back().stride == 1 && from.back().stride == 1; }

  /// Takes two neighbours as one element, if all pairs are aligned.
  bool widen() {
    constexpr Index widest = 16;
    if (size == widest || !has_unbroken_rows()) return false;
    Index bits = to.back().length;
    for (std::size_t axis = 0; axis + 1 < to.size(); ++axis) {
      bits |= to[axis].stride | from[axis].stride;
    }
    bits |= (std::bit_cast<Index>(target) | std::bit_cast<Index>(source)) / size;
    if ((bits & 1) != 0) return false;
    for (Axes* side : {&to, &from}) {
      for (Axis& axis : *side) (&axis == &side->back() ? axis.length : axis.stride) /= 2;
    }
    size *= 2;
    return true;
  }

  Launch start(Device& device, std::string_view name) const {
    Launch launch(device, name, count_of(to));
    if (size > Index{sizeof(Word)}) {
      launch.define("typedef struct ALIGNED(16) { u64 low, high; } T;");
    } else {
      launch.type("T", unsigned_of(size));
    }
    launch.buffer("target", "T", target).buffer("source", "T", source);
    return launch;
  }
};

constexpr Index square_side = 32;

/// A group reads a square along the source's rows, and writes it along the target's.
constexpr std::string_view through_square = R"(
SHARED T square[32][33];
const i64 across = (columns + 31) / 32, down = (rows + 31) / 32;
const i64 left = GROUP_X % across * 32, top = GROUP_X / across % down * 32;
const i64 matrix = GROUP_X / (across * down);
GLOBAL T* const from = source + source_offset(matrix);
GLOBAL T* const to = target + target_offset(matrix);
const int x = LOCAL_ID % 32;
for (int y = LOCAL_ID / 32; y < 32; y += THREADS / 32) {
  if (top + x < rows && left + y < columns) {
    square[y][x] = from[(left + y) * source_stride + top + x];
  }
}
BARRIER();
for (int y = LOCAL_ID / 32; y < 32; y += THREADS / 32) {
  if (top + y < rows && left + x < columns) to[(top + y) * target_stride + left + x] = square[x][y];
})";

/// False unless the two sides are unbroken along different axes that are long enough.
bool copy_transposed(Device& device, BoxCopy copy) {
  const auto unbroken = [](const Axes& axes) {
    const auto found = std::find_if(axes.begin(), axes.end(), [](const Axis& axis) {
      return axis.stride == 1 && axis.length >= square_side / 2;
    });
    return static_cast<std::size_t>(found - axes.begin());
  };
  const std::size_t row_axis = unbroken(copy.from);
  const std::size_t column_axis = unbroken(copy.to);
  if (row_axis == column_axis || std::max(row_axis, column_axis) == copy.to.size()) return false;
  Launch launch = copy.start(device, "transpose");
  const Axis rows = copy.to[row_axis];
  const Axis columns = copy.from[column_axis];
  for (Axes* side : {&copy.to, &copy.from}) {
    (*side)[row_axis].length = (*side)[column_axis].length = 1;
  }
  launch.offsets("target_offset", copy.to)
      .offsets("source_offset", copy.from)
      .number("rows", rows.length)
      .number("columns", columns.length)
      .number("target_stride", rows.stride)
      .number("source_stride", columns.stride)
      .run(through_square, count_of(copy.to) * ceil_div(rows.length, square_side) *
                               ceil_div(columns.length, square_side));
  return true;
}

}  // namespace

void copy_box(Device& device, std::byte* target, WordSpan target_strides, std::byte* source,
              WordSpan source_strides, WordSpan lengths, Index element_size) {
  const Index count = count_of(lengths);
  if (count == 0) return;
  BoxCopy copy{target, source, element_size};
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    copy.add_axis(lengths[axis], target_strides[axis], source_strides[axis]);
  }
  if (copy.to.empty() || (copy.to.size() == 1 && copy.has_unbroken_rows())) {
    return device.copy(Queue::compute, target, source, count * element_size);
  }
  if (count > few_elements) {
    if (copy_transposed(device, copy)) return;
    while (copy.widen()) continue;
  }
  copy.start(device, "copy_box")
      .offsets("target_offset", copy.to)
      .offsets("source_offset", copy.from)
      .for_each(count_of(copy.to), "target[target_offset(i)] = source[source_offset(i)];");
}

}  // namespace tegula::gpu
