#pragma once

#include <string>

#include <tegula/tensor.hpp>

#include "ops/files/access.hpp"

namespace tegula {

/// Where in an existing file an array goes.
struct ArraySlot {
  std::string name;  ///< For errors.
  std::string path;  ///< Absolute.
  Index offset = 0;
  FileAccess access{};
};

/// A vector of uint64: the checksum of each of `x`'s tiles, seeded with the tile's number.
Tensor tile_checksums(Tensor x);
/// The same, and the task that sums a tile writes it into `slot`.
Tensor write_with_checksums(Tensor x, ArraySlot slot);

}  // namespace tegula
