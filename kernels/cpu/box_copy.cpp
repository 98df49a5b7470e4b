#include "kernels/cpu/box_copy.hpp"

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace tegula {
namespace {

/// One loop of a copy. Its strides count bytes.
struct Loop {
  Index length;
  Index target;
  Index source;
};
/// Innermost first.
using Loops = boost::container::small_vector<Loop, 8>;

/// Copies what the two innermost loops span.
using PlaneCopy = void (*)(std::byte* target, const std::byte* source, Loop rows, Loop row);

template <Index Size>
void copy_row(std::byte* __restrict target, const std::byte* __restrict source, Loop row) {
  const auto copy_with = [&](Index target_stride, Index source_stride) {
    for (Index i = 0; i < row.length; ++i) {
      std::memcpy(target + i * target_stride, source + i * source_stride, Size);
    }
  };
  // Constant strides let the compiler vectorise the common cases.
  if (row.target == Size && row.source == Size) {
    std::memcpy(target, source, static_cast<std::size_t>(row.length * Size));
  } else if (row.target == Size && row.source == 0) {
    copy_with(Size, 0);
  } else if (row.target == Size && row.source == -Size) {
    copy_with(Size, -Size);
  } else {
    copy_with(row.target, row.source);
  }
}

template <Index Size>
void copy_rows(std::byte* target, const std::byte* source, Loop rows, Loop row) {
  for (Index i = 0; i < rows.length; ++i) {
    copy_row<Size>(target + i * rows.target, source + i * rows.source, row);
  }
}

/// Transposes 4 × 4 elements of four bytes in registers. The strides count bytes.
void transpose_square(std::byte* target, Index target_stride, const std::byte* source,
                      Index source_stride) {
  using Quad [[gnu::vector_size(16)]] = std::uint32_t;
  Quad in[4];
  for (Index i = 0; i < 4; ++i) std::memcpy(&in[i], source + i * source_stride, sizeof(Quad));
  const auto low = [](Quad a, Quad b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
  const auto high = [](Quad a, Quad b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
  const Quad pairs[] = {low(in[0], in[2]), low(in[1], in[3]), high(in[0], in[2]),
                        high(in[1], in[3])};
  const Quad out[] = {low(pairs[0], pairs[1]), high(pairs[0], pairs[1]), low(pairs[2], pairs[3]),
                      high(pairs[2], pairs[3])};
  for (Index i = 0; i < 4; ++i) std::memcpy(target + i * target_stride, &out[i], sizeof(Quad));
}

/// For a source whose `rows` are a stride of `Size` apart.
template <Index Size>
void transpose_block(std::byte* target, const std::byte* source, Loop rows, Loop row) {
  if (Size != 4 || row.target != Size || std::min(rows.length, row.length) < 4) {
    return copy_rows<Size>(target, source, rows, row);
  }
  // The last square along each axis overlaps the one before.
  for (Index next_i = 0; next_i < rows.length; next_i += 4) {
    const Index i = std::min(next_i, rows.length - 4);
    for (Index next_j = 0; next_j < row.length; next_j += 4) {
      const Index j = std::min(next_j, row.length - 4);
      transpose_square(target + i * rows.target + j * Size, rows.target,
                       source + i * Size + j * row.source, row.source);
    }
  }
}

/// For a source that is dense across the rows. Blocks pass through a buffer, so that both sides
/// move whole cache lines, even where their strides map every row to the same cache set.
template <Index Size>
void copy_transposed(std::byte* target, const std::byte* source, Loop rows, Loop row) {
  constexpr Index side = Size == 8 ? 32 : 64;  // The block stays in the first-level cache.
  constexpr Index pitch = (side + 8) * Size;
  std::array<std::byte, side * pitch> block;
  for (Index i = 0; i < rows.length; i += side) {
    const Index height = std::min(side, rows.length - i);
    for (Index j = 0; j < row.length; j += side) {
      const Index width = std::min(side, row.length - j);
      copy_rows<Size>(block.data(), source + i * rows.source + j * row.source,
                      {width, pitch, row.source}, {height, Size, rows.source});
      transpose_block<Size>(target + i * rows.target + j * row.target, block.data(),
                            {height, rows.target, Size}, {width, row.target, pitch});
    }
  }
}

template <Index Size>
PlaneCopy plane_copy(bool transposed) {
  return transposed ? copy_transposed<Size> : copy_rows<Size>;
}

/// Orders the loops as the target lies in memory, and joins those that continue each other.
Loops merged(Loops loops) {
  std::sort(loops.begin(), loops.end(), [](Loop a, Loop b) { return a.target < b.target; });
  Loops result;
  for (const Loop& loop : loops) {
    if (!result.empty() && loop.target == result.back().target * result.back().length &&
        loop.source == result.back().source * result.back().length) {
      result.back().length *= loop.length;
    } else {
      result.push_back(loop);
    }
  }
  while (result.size() < 2) result.push_back({1, 0, 0});
  return result;
}

void copy_planes(std::byte* target, const std::byte* source, const Loops& loops, std::size_t depth,
                 PlaneCopy copy) {
  if (depth == 1) return copy(target, source, loops[1], loops[0]);
  const Loop loop = loops[depth];
  for (Index i = 0; i < loop.length; ++i) {
    copy_planes(target + i * loop.target, source + i * loop.source, loops, depth - 1, copy);
  }
}

}  // namespace

void copy_box(std::byte* target, WordSpan target_strides, const std::byte* source,
              WordSpan source_strides, WordSpan lengths, Index element_size) {
  Loops loops;
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    if (lengths[axis] == 0) return;
    if (lengths[axis] == 1) continue;
    loops.push_back(
        {lengths[axis], target_strides[axis] * element_size, source_strides[axis] * element_size});
  }
  const Index size = std::min<Index>(element_size & -element_size, 8);
  if (size != element_size) loops.push_back({element_size / size, size, size});
  loops = merged(std::move(loops));

  const auto dense = std::find_if(loops.begin() + 1, loops.end(),
                                  [size](Loop loop) { return std::abs(loop.source) == size; });
  const bool transposed = dense != loops.end() && std::abs(loops[0].source) > size;
  if (transposed) std::swap(loops[1], *dense);
  const PlaneCopy copy = size == 8   ? plane_copy<8>(transposed)
                         : size == 4 ? plane_copy<4>(transposed)
                         : size == 2 ? plane_copy<2>(transposed)
                                     : plane_copy<1>(transposed);
  copy_planes(target, source, loops, loops.size() - 1, copy);
}

}  // namespace tegula
