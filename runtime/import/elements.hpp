#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <tegula/enums.hpp>
#include <tegula/shape.hpp>

namespace tegula::import {

/// Refuses a negative length, and so many axes or elements that the file must be damaged.
void require_sane(const Shape& shape);

/// The elements of `dtype` that the bytes hold.
std::vector<double> reals_in(DType dtype, std::span<const std::byte> bytes);
/// Refuses a floating type. What is past the range of int64 becomes its largest value.
std::vector<Index> integers_in(DType dtype, std::span<const std::byte> bytes);

}  // namespace tegula::import
