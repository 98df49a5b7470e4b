#include <fmt/format.h>

#include <algorithm>

#include "base/axes.hpp"
#include "base/fail.hpp"

namespace tegula {

Index element_count(const Shape& shape) {
  constexpr Index most = Index{1} << 59;  // Leaves room to count the bytes.
  Index count = 1;
  bool empty = false;
  for (const Index length : shape) {
    if (length < 0) refuse("shape {} has a negative length", to_string(shape));
    empty = empty || length == 0;
    if (__builtin_mul_overflow(count, std::max<Index>(length, 1), &count) || count > most) {
      refuse("shape {} has too many elements", to_string(shape));
    }
  }
  return empty ? 0 : count;
}

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::size_t resolve_axis(std::string_view op, Index axis, std::size_t ndim) {
  const auto count = static_cast<Index>(ndim);
  if (axis < -count || axis >= count) {
    refuse("{}: axis {} is out of range for {} {}", op, axis, ndim, ndim == 1 ? "axis" : "axes");
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  Shape result(std::max(a.size(), b.size()));
  for (std::size_t back = 1; back <= result.size(); ++back) {
    const Index left = back <= a.size() ? a[a.size() - back] : 1;
    const Index right = back <= b.size() ? b[b.size() - back] : 1;
    if (left != right && left != 1 && right != 1) {
      refuse("{}: shapes {} and {} do not fit: {} != {}", op, to_string(a), to_string(b), left,
             right);
    }
    result[result.size() - back] = left == 1 ? right : left;
  }
  return result;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

}  // namespace tegula
