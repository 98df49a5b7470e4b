#pragma once

#include "kernels/kernel.hpp"

namespace tegula {

/// Copies its input into a box of an array in this process; with no input, the box to its output.
struct HostCopy {
  static constexpr std::string_view kernel = "host_copy";
  Index address;  ///< Of the box's first element.
  Index element_size;
  WordSpan lengths;
  WordSpan strides;  ///< Of the array, in elements.

  auto fields() { return std::tie(address, element_size, lengths, strides); }
};

}  // namespace tegula
