#include <tegula/activations.hpp>

#include "base/fail.hpp"
#include "nn/layers/parts.hpp"

// Dropout, and the layers of evaluation networks.

namespace tegula::nn {

Dropout::Dropout(double p) : p_(probability("Dropout", p)) {}

Tensor Dropout::process(Tensor x) const {
  if (!is_training() || p_ == 0) return x;
  return dropout(std::move(x), p_, graph().next_key());
}

CReLU::CReLU() : Activation(crelu) {}
SCReLU::SCReLU() : Activation(screlu) {}
SqrReLU::SqrReLU() : Activation(sqrrelu) {}
PairwiseMultiply::PairwiseMultiply() : Activation(pairwise_multiply) {}

SparseAffine::SparseAffine(Index inputs, Index outputs, LinearOptions options) {
  require_affine("SparseAffine", inputs, outputs, options.dtype);
  draw_affine(*this, {inputs, outputs}, inputs, outputs, options);
}

Tensor SparseAffine::process(Tensor x) const {
  Tensor rows = read(weight);
  return sparse_affine(std::move(x), std::move(rows), read(bias));
}

SelectBucket::SelectBucket(Index buckets)
    : buckets_(at_least("SelectBucket", "the number of buckets", buckets)) {}

std::vector<Tensor> SelectBucket::process_all(std::vector<Tensor> inputs) const {
  if (inputs.size() % 2 != 0) {
    refuse("SelectBucket: takes pairs of values and buckets, not {} inputs", inputs.size());
  }
  std::vector<Tensor> outputs;
  for (std::size_t i = 0; i < inputs.size(); i += 2) {
    outputs.push_back(select_bucket(std::move(inputs[i]), std::move(inputs[i + 1]), buckets_));
  }
  return outputs;
}

}  // namespace tegula::nn
