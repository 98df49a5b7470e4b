#pragma once

#include <cstdint>
#include <string_view>

#include <tegula/tensor.hpp>

namespace tegula {

/// The bits of `value` as an element. `op` is named if the type cannot hold it.
std::uint64_t element_bits(std::string_view op, Scalar value, DType dtype);

}  // namespace tegula
