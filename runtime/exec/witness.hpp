#pragma once

#include <vector>

#include <tegula/tensor.hpp>

namespace tegula::exec {

/// A value without elements, which is made after every tile of `values` and fails if one does.
/// So one demand tells how several runs have ended.
Tensor witness(const std::vector<Tensor>& values);

}  // namespace tegula::exec
