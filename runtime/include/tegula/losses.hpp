#pragma once

#include <tegula/tensor.hpp>

namespace tegula {

/// The mean over rows of `-log_softmax(logits)` at each row's label, as in PyTorch. The classes lie
/// along axis 1, or along the only axis; a logit of -inf masks its class.
///
/// `labels` are integers in the shape of `logits` less that axis. One that is negative or too large
/// is an error when the result is computed. Floating `labels` in the shape of `logits` are
/// probabilities.
Tensor cross_entropy(Tensor logits, Tensor labels);

}  // namespace tegula
