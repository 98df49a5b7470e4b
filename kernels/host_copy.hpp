#pragma once

#include "kernels/kernel.hpp"

// Copies between tiles and the memory of the program on the rank that runs the task.

namespace tegula {

/// Copies a box between a tile and an array.
struct HostCopy {
  static constexpr std::string_view kernel = "host_copy";
  static constexpr bool on_host = true;
  /// From input 0 to the array. Otherwise from the array to the output, which starts as a copy of
  /// input 0 if there is one, and may reuse its buffer.
  bool to_host;
  Index element_size;
  WordSpan lengths;
  Index address;  ///< Of the box's first element in the array.
  WordSpan array_strides;
  Index tile_offset;  ///< In elements, as strides are.
  WordSpan tile_strides;

  auto fields() {
    return std::tie(to_host, element_size, lengths, address, array_strides, tile_offset,
                    tile_strides);
  }
};

/// Copies its input to the `std::vector<std::byte>` at `address`; with no input, the other way.
struct HostObject {
  static constexpr std::string_view kernel = "host_object";
  static constexpr bool on_host = true;
  Index address;

  auto fields() { return std::tie(address); }
};

/// Its output is its input, whose buffer it may reuse.
struct Duplicate {
  static constexpr std::string_view kernel = "duplicate";
  bool is_object;

  auto fields() { return std::tie(is_object); }
};

}  // namespace tegula
