#include <tegula/elementwise.hpp>
#include <tegula/losses.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "graph/call.hpp"
#include "ops/function_table.hpp"
#include "ops/label_losses.hpp"
#include "ops/layout.hpp"
#include "ops/promotion.hpp"
#include "ops/term.hpp"

namespace tegula {
namespace {

/// A masked class costs nothing if its probability is zero.
Tensor loss_over_probabilities(Tensor logits, Tensor probabilities) {
  const auto axis = static_cast<Index>(class_axis(logits.shape()));
  Tensor terms = log_softmax(std::move(logits), {axis});
  Tensor is_masked = isinf(terms);
  terms = where(std::move(is_masked) & (probabilities == 0), 0, std::move(terms));
  return mean(sum(-std::move(terms) * std::move(probabilities), {.axis = axis}));
}

void list_functions(FunctionList& list) {
  list.add("cross_entropy(logits, labels)",
           "The mean over rows of `-log_softmax(logits)` at each row's label. Floating `labels` in "
           "the shape of `logits` are probabilities.",
           {"cross_entropy(x, k[:, 0])", "cross_entropy(v, k[0, 0])",
            "cross_entropy(x, softmax(y))", "cross_entropy(t, k[:3, :5] % 4)"},
           cross_entropy);
}

const Family family{"Losses", list_functions};

}  // namespace

Tensor cross_entropy(Tensor logits, Tensor labels) {
  constexpr std::string_view name = "cross_entropy";
  const Call call(name, logits, labels);
  require_elements(name, logits, 1);
  const std::size_t axis = class_axis(logits.shape());
  if (logits.shape()[axis] == 0) {
    refuse("{}: logits of shape {} have no classes", name, to_string(logits.shape()));
  }
  Shape rows = logits.shape();
  rows.erase(rows.begin() + static_cast<Index>(axis));
  const bool are_probabilities = is_floating(labels.dtype()) && labels.shape() == logits.shape();
  if (!are_probabilities && !(is_integer(labels.dtype()) && labels.shape() == rows)) {
    refuse("{}: logits of shape {} need integer labels of shape {}, or probabilities, not {}", name,
           to_string(logits.shape()), to_string(rows), describe(labels));
  }
  DType dtype = floating_type(logits.dtype());
  if (are_probabilities) dtype = promote(dtype, labels.dtype());
  logits = astype(std::move(logits), working_type(dtype));
  const auto loss = are_probabilities ? loss_over_probabilities : loss_at_labels;
  return call.returns(astype(loss(std::move(logits), std::move(labels)), dtype));
}

}  // namespace tegula
