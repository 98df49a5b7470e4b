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

// These give the mean over all elements. `targets` have the shape of the first argument; they do
// not broadcast.

/// `-t log(p) - (1 - t) log(1 - p)`. As in PyTorch, no logarithm falls below -100. A probability
/// outside [0, 1] gives NaN.
Tensor binary_cross_entropy(Tensor probabilities, Tensor targets);
/// The same for the probabilities `sigmoid(logits)`, with its digits at any size of logit.
Tensor binary_cross_entropy_with_logits(Tensor logits, Tensor targets);
/// The squared error `(x - t)²`.
Tensor mse_loss(Tensor x, Tensor targets);
/// The power error `|x - t|^power`, for a positive `power`. Where `x == t` the gradient is zero.
Tensor power_loss(Tensor x, Tensor targets, double power);

}  // namespace tegula
