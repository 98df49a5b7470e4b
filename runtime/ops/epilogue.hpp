#pragma once

#include "ops/map.hpp"

namespace tegula {

/// The packed `Map` that ends one tile of a product with `program`, if there is one: see
/// `Product::epilogue`. Appends what it reads to `inputs`.
inline Words epilogue_for(TaskBuilder& tasks, Index tile, WordSpan program, Tiles& inputs) {
  if (program.empty()) return {};
  const TileSweep sweep(tasks, tasks.step().grid, tile, 2);
  Map map = sweep.map(program);
  Coords spans{(Index{1} << map.lengths.size()) - 1};
  spans.insert(spans.end(), map.spans.begin(), map.spans.end());
  map.spans = span_of(spans);
  inputs.insert(inputs.end(), sweep.inputs.begin(), sweep.inputs.end());
  return packed(map);
}

}  // namespace tegula
