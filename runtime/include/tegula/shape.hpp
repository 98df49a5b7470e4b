#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tegula {

/// A count of elements, tiles or bytes, or a position among them.
using Index = std::int64_t;

/// The length of each axis. Elements lie in row-major order.
using Shape = std::vector<Index>;

/// The product of the lengths. Throws if one is negative or the product is past 2^59.
Index element_count(const Shape& shape);

/// As Python writes it: "()", "(3,)", "(3, 41)".
std::string to_string(const Shape& shape);

}  // namespace tegula
