#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include <tegula/session.hpp>
#include <tegula/tensor.hpp>

// For an MPI program whose ranks hold blocks of a matrix. Both calls are collective: every rank of
// the session makes them in the same order, and all throw if one has an error. Blocks go from rank
// to rank without passing through rank 0, and are free for other use when the call returns.

namespace tegula {

/// A box of a tensor, and this rank's dense row-major array for it.
template <class Element>
struct Block {
  Shape start;
  Shape shape;
  std::span<Element> elements;
};

namespace detail {

struct RawBlock {
  Shape start;
  Shape shape;
  const void* data;
  Index elements;
};

template <class Element>
std::vector<RawBlock> raw_blocks(const std::vector<Block<Element>>& blocks) {
  std::vector<RawBlock> raw;
  raw.reserve(blocks.size());
  for (const Block<Element>& block : blocks) {
    raw.push_back({block.start, block.shape, block.elements.data(), std::ssize(block.elements)});
  }
  return raw;
}

Tensor from_local(Session& session, const Shape& shape, DType dtype,
                  const std::vector<RawBlock>& blocks);
void to_local(Session& session, Tensor x, DType dtype, const std::vector<RawBlock>& blocks);

}  // namespace detail

/// The tensor that all ranks' blocks cover exactly. A rank may give any number of them.
/// Only on rank 0 does the result hold a value.
template <class Element>
Tensor from_local(Session& session, const Shape& shape,
                  const std::vector<Block<const Element>>& blocks) {
  return detail::from_local(session, shape, dtype_of<Element>(), detail::raw_blocks(blocks));
}

/// Fills each rank's blocks, which may overlap or leave gaps, from rank 0's `x`.
template <class Element>
void to_local(Session& session, Tensor x, const std::vector<Block<Element>>& blocks) {
  Tensor source = std::move(x);
  detail::to_local(session, std::move(source), dtype_of<Element>(), detail::raw_blocks(blocks));
}

}  // namespace tegula
