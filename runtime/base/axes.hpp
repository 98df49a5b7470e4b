#pragma once

#include <cstddef>
#include <string_view>

#include <tegula/shape.hpp>

namespace tegula {

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index step) { return ceil_div(a, step) * step; }

/// Counts a negative axis from the end. `op` is named if there is no such axis.
std::size_t resolve_axis(std::string_view op, Index axis, std::size_t ndim);

/// The shape to which both stretch. `op` and both shapes are named if there is none.
Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);

/// Elements between neighbours along each axis, in row-major order.
Shape strides_of(const Shape& shape);

}  // namespace tegula
