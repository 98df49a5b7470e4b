#include "import/elements.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "base/half.hpp"

namespace tegula::import {
namespace {

template <class Stored>
Stored stored_at(const std::byte* place) {
  Stored element{};
  std::memcpy(&element, place, sizeof element);
  return element;
}

Index integer_at(DType dtype, const std::byte* place) {
  switch (dtype) {
    case DType::int8:
      return static_cast<Index>(stored_at<std::int8_t>(place));
    case DType::int16:
      return stored_at<std::int16_t>(place);
    case DType::int32:
      return stored_at<std::int32_t>(place);
    case DType::int64:
      return stored_at<std::int64_t>(place);
    case DType::uint16:
      return stored_at<std::uint16_t>(place);
    case DType::uint32:
      return stored_at<std::uint32_t>(place);
    case DType::uint64:
      return static_cast<Index>(
          std::min<std::uint64_t>(stored_at<std::uint64_t>(place), INT64_MAX));
    default:
      return stored_at<std::uint8_t>(place);
  }
}

double real_at(DType dtype, const std::byte* place) {
  switch (dtype) {
    case DType::float16:
      return float_from_float16(stored_at<std::uint16_t>(place));
    case DType::bfloat16:
      return float_from_bfloat16(stored_at<std::uint16_t>(place));
    case DType::float32:
      return stored_at<float>(place);
    case DType::float64:
      return stored_at<double>(place);
    case DType::uint64:
      return static_cast<double>(stored_at<std::uint64_t>(place));
    default:
      return static_cast<double>(integer_at(dtype, place));
  }
}

template <class Number>
std::vector<Number> all_in(DType dtype, std::span<const std::byte> bytes,
                           Number (*number_at)(DType, const std::byte*)) {
  const auto size = static_cast<std::size_t>(size_of(dtype));
  std::vector<Number> numbers(bytes.size() / size);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = number_at(dtype, &bytes[i * size]);
  return numbers;
}

}  // namespace

void require_sane(const Shape& shape) {
  constexpr std::size_t most_axes = 64;  // As in NumPy.
  if (shape.size() > most_axes)
    refuse("it has {} axes, and {} are the most", shape.size(), most_axes);
  element_count(shape);
}

std::vector<double> reals_in(DType dtype, std::span<const std::byte> bytes) {
  return all_in(dtype, bytes, real_at);
}

std::vector<Index> integers_in(DType dtype, std::span<const std::byte> bytes) {
  if (is_floating(dtype)) refuse("whole numbers are needed, not {}", name_of(dtype));
  return all_in(dtype, bytes, integer_at);
}

}  // namespace tegula::import
