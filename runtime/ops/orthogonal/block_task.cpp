#include "ops/orthogonal/block_task.hpp"

#include <algorithm>
#include <bit>

namespace tegula {

Frame BlockTask::fresh(Index rows, Index columns) { return result_ = temporary(rows, columns); }

Frame BlockTask::update(const TileBlock& block) {
  updates_ = true;
  output_bytes_.push_back(block.tile.bytes());
  result_ = read(block);
  result_.slot = ~Index{0};
  return result_;
}

Frame BlockTask::temporary(Index rows, Index columns) {
  Frame frame = Frame::dense(rows, columns);
  frame.slot = ~std::ssize(output_bytes_);
  output_bytes_.push_back(frame.elements() * size_of(shop_.dtype));
  return frame;
}

Frame BlockTask::read(const TileBlock& block) {
  const auto is_same = [&block](const Tile& tile) {
    return &tile.planned() == &block.tile.planned();
  };
  Frame frame = block.frame;
  frame.slot = std::find_if(inputs_.begin(), inputs_.end(), is_same) - inputs_.begin();
  if (frame.slot == std::ssize(inputs_)) inputs_.push_back(block.tile);
  return frame;
}

void BlockTask::add_step(const BlockStep& step) {
  pack(steps_, step);
  const auto terms = static_cast<double>(step.to.elements() * step.a.columns);
  if (step.action == BlockAction::product) flops_ += 2 * terms;
  if (step.action == BlockAction::lower_product) flops_ += terms;
}

TileBlock BlockTask::run(Site site) {
  Tiles outputs(output_bytes_.size());
  shop_.tasks.run(BlockSteps{shop_.dtype, updates_, steps_}, inputs_, span_of(output_bytes_),
                  {outputs.data(), outputs.size()}, site.hints(flops_, 0, updates_ ? 0 : -1));
  inputs_.clear();
  return {std::move(outputs[0]), result_};
}

SumOfProducts::SumOfProducts(Index terms)
    : chains_(std::bit_floor(static_cast<std::size_t>(std::clamp<Index>(terms / 8, 2, 8)))) {}

void SumOfProducts::add(const Workshop& shop, Index term, const TileBlock& a, const TileBlock& b,
                        Site site) {
  TileBlock& chain = chains_[static_cast<std::size_t>(term) % chains_.size()];
  BlockTask task(shop);
  const Frame sum = chain.tile ? task.update(chain) : task.fresh(a.frame.rows, b.frame.columns);
  task.add_product(sum, 1, task.read(a), task.read(b));
  chain = task.run(site);
}

TileBlock SumOfProducts::finish(const Workshop& shop, Site site) {
  std::vector<TileBlock> parts = std::move(chains_);
  std::erase_if(parts, [](const TileBlock& part) { return !part.tile; });
  if (parts.size() == 1) return parts[0];
  BlockTask task(shop);
  const Frame sum = task.update(parts[0]);
  for (const TileBlock& part : std::span(parts).subspan(1)) {
    task.add_step({BlockAction::add, sum, task.read(part)});
  }
  return task.run(site);
}

}  // namespace tegula
