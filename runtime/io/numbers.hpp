#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <tegula/enums.hpp>
#include <tegula/shape.hpp>

// Between elements and their text.

namespace tegula::io {

/// Stores the number that is all of `text` as one element, correctly rounded. False if it is no
/// number, or none that `dtype` can hold.
bool parse_element(std::string_view text, char decimal, DType dtype, std::byte* element);

bool is_number(std::string_view text, char decimal);

/// Whether `text` is a number whose whole part has `mark` between thousands, as in "-1,234.5".
bool has_thousands(std::string_view text, char mark);

/// The longest text that `format_element` writes.
constexpr Index longest_element = 24;

/// Writes the shortest text that reads back exactly, even as float64, and returns its end.
char* format_element(char* text, DType dtype, const std::byte* element);

}  // namespace tegula::io
