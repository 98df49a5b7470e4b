#pragma once

#include <string>
#include <vector>

#include <tegula/scalar.hpp>

namespace tegula {

/// As Python writes it, with the fewest digits that read back exactly in `dtype`.
std::string number_text(Scalar number, DType dtype);

/// As NumPy writes the elements of one array: all in one notation and of one width.
std::vector<std::string> aligned_texts(const std::vector<Scalar>& numbers, DType dtype);

}  // namespace tegula
