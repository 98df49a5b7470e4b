#pragma once

#include <tegula/tensor.hpp>

namespace tegula::import {

struct TopK {
  Tensor values;
  Tensor indices;  ///< int64. Among equal values, the lower comes first.
};

/// The `k` largest or smallest elements along an axis, in order. A NaN comes last.
TopK top_k(Tensor x, Index k, Index axis, bool largest = true);

}  // namespace tegula::import
