#pragma once

#include <memory>
#include <vector>

#include <tegula/tensor.hpp>

#include "base/ids.hpp"

// Values that come from, or go to, the program's own memory.

namespace tegula {

/// A box of a tensor, as a dense row-major array at `address` in the process of `rank`.
struct HostBlock {
  Rank rank;
  Index address;
  Shape start;
  Shape shape;
};

/// A value made of blocks that cover it exactly. `owner` is kept until they have been read.
Tensor gather_blocks(const Shape& shape, DType dtype, std::vector<HostBlock> blocks,
                     std::shared_ptr<const void> owner = nullptr);

/// The elements of a value that was made from one array on rank 0 and keeps it; otherwise null.
const std::byte* elements_on_host(const Tensor& x);

/// A value whose tiles are empty, and whose tasks copy `x` into the blocks.
Tensor scatter_blocks(Tensor x, std::vector<HostBlock> blocks,
                      std::shared_ptr<const void> owner = nullptr);

/// The same for one array on rank 0 that takes the whole of `x`.
Tensor deliver(Tensor x, std::shared_ptr<void> destination);
Tensor deliver_object(Tensor x, std::shared_ptr<std::vector<std::byte>> destination);

}  // namespace tegula
