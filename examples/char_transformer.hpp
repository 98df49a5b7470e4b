#pragma once

#include <utility>
#include <vector>

#include <tegula/layers.hpp>
#include <tegula/tegula.hpp>
#include <tegula/trainer.hpp>

namespace example {

using tegula::Index;
using tegula::Tensor;
namespace nn = tegula::nn;

struct TransformerSizes {
  Index alphabet{};
  Index context{64};
  Index width{128};
  Index heads{4};
  Index layers{2};
};

/// From characters (batch, length) to the logits of each one's successor (batch, length, alphabet).
class CharTransformer : public nn::Model {
 public:
  explicit CharTransformer(const TransformerSizes& sizes)
      : characters_(sizes.alphabet, sizes.width),
        positions_(sizes.context, sizes.width),
        blocks_(nn::make_models(sizes.layers,
                                [&sizes](Index /*layer*/) {
                                  return nn::TransformerBlock(sizes.width, sizes.heads,
                                                              {.feedforward = 4 * sizes.width,
                                                               .dropout = 0,
                                                               .activation = nn::GELU(),
                                                               .norm_first = true,
                                                               .causal = true});
                                })),
        norm_(sizes.width),
        head_(sizes.width, sizes.alphabet) {}

 private:
  void declare(nn::Members& members) override {
    members.add("characters", characters_);
    members.add("positions", positions_);
    members.add("blocks", blocks_);
    members.add("norm", norm_);
    members.add("head", head_);
  }

  Tensor process(Tensor text) const override {
    const Index length = text.shape(1);
    Tensor x = characters_(std::move(text)) + positions_(tegula::arange(length));
    for (const nn::TransformerBlock& block : blocks_) x = block(std::move(x));
    return head_(norm_(std::move(x)));
  }

  nn::Embedding characters_;
  nn::Embedding positions_;
  std::vector<nn::TransformerBlock> blocks_;
  nn::LayerNorm norm_;
  nn::Linear head_;
};

/// A batch is characters and their successors.
inline Tensor next_character_loss(const nn::AnyModel& processor, const std::vector<Tensor>& batch) {
  Tensor logits = processor(batch[0]);
  const Index alphabet = logits.shape(-1);
  return tegula::cross_entropy(tegula::reshape(std::move(logits), {-1, alphabet}),
                               tegula::reshape(batch[1], {-1}));
}

}  // namespace example
