#pragma once

#include <cstdint>
#include <vector>

#include <tegula/tensor.hpp>

namespace tegula::import {

enum class PadMode : std::uint8_t {
  constant,
  reflect,  ///< Mirrors about the outermost element, as often as it takes.
  edge,
  wrap,
};

/// How many elements to add on each side of an axis. A negative count removes some.
struct Margin {
  Index before = 0;
  Index after = 0;

  bool operator==(const Margin&) const = default;
};

/// `margins` are for the last axes of `x`. `value` is a number or a tensor of one element.
Tensor pad(Tensor x, const std::vector<Margin>& margins, PadMode mode = PadMode::constant,
           const Operand& value = 0);

/// The same for one axis.
Tensor pad_axis(Tensor x, Index axis, Margin margin, PadMode mode = PadMode::constant,
                const Operand& value = 0);

}  // namespace tegula::import
