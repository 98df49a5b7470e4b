#pragma once

#include <tegula/tensor.hpp>

namespace tegula {

inline std::size_t class_axis(const Shape& logits) { return logits.size() == 1 ? 0 : 1; }

/// The mean cross-entropy of `logits`, of a working type, at integer labels that fit them. Only for
/// use within another call.
Tensor loss_at_labels(Tensor logits, Tensor labels);

}  // namespace tegula
