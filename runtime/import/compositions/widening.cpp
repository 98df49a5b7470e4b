#include "import/compositions/widening.hpp"

#include <tegula/elementwise.hpp>

#include "ops/promotion.hpp"
#include "ops/term.hpp"

namespace tegula::import {

Tensor widened(Tensor x) {
  const DType dtype = working_type(floating_type(x.dtype()));
  return astype(std::move(x), dtype);
}

}  // namespace tegula::import
