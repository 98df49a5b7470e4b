#pragma once

#include <string_view>
#include <vector>

#include <tegula/tensor.hpp>

namespace tegula::import {

/// As NumPy's, in the operands' type. They are multiplied from left to right, by `matmul`.
Tensor einsum(std::string_view equation, std::vector<Tensor> operands);

}  // namespace tegula::import
