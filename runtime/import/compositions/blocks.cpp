#include "import/compositions/blocks.hpp"

#include <tegula/manipulation.hpp>

#include "base/fail.hpp"

namespace tegula::import {
namespace {

Shape image_shape(const Tensor& x, Index block) {
  constexpr Index largest_block = Index{1} << 20;
  if (x.ndim() != 4 || block < 1 || block > largest_block) {
    refuse("blocks of {} do not fit shape {}, which must be (batch, channels, height, width)",
           block, to_string(x.shape()));
  }
  return x.shape();
}

}  // namespace

Tensor interleave(Tensor x) {
  const Index axes = x.ndim() / 2 - 1;
  std::vector<Index> order{0, 1};
  Shape shape{x.shape(0), x.shape(1)};
  for (Index block = 2; block < axes + 2; ++block) {
    order.insert(order.end(), {block + axes, block});
    shape.push_back(x.shape(block + axes) * x.shape(block));
  }
  return reshape(permute_dims(std::move(x), order), shape);
}

Tensor depth_to_space(Tensor x, Index block, bool channels_first) {
  const Shape s = image_shape(x, block);
  const Index channels = s[1] / (block * block);
  if (channels_first)
    return interleave(reshape(std::move(x), {s[0], channels, block, block, s[2], s[3]}));
  return interleave(
      moveaxis(reshape(std::move(x), {s[0], block, block, channels, s[2], s[3]}), {3}, {1}));
}

Tensor space_to_depth(Tensor x, Index block, bool channels_first) {
  const Shape s = image_shape(x, block);
  const Index height = s[2] / block;
  const Index width = s[3] / block;
  x = reshape(std::move(x), {s[0], s[1], height, block, width, block});
  x = permute_dims(std::move(x),
                   channels_first ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4});
  return reshape(std::move(x), {s[0], element_count({s[1], block, block}), height, width});
}

}  // namespace tegula::import
