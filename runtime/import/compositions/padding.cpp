#include "import/compositions/padding.hpp"

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "import/compositions/axes.hpp"
#include "ops/layout.hpp"
#include "ops/slice.hpp"
#include "ops/strided.hpp"

namespace tegula::import {
namespace {

/// As `concat`, but the cuts of `inner` grow with the margins, which would otherwise be slivers.
Tensor join_around(std::vector<Tensor> parts, const Grid& inner, std::size_t axis) {
  std::erase_if(parts, [](const Tensor& part) { return part.size() == 0; });
  const Call call("concat", parts, axis);
  Shape shape = inner.shape();
  Shape tile = inner.tile();
  shape[axis] = 0;
  for (const Tensor& part : parts) shape[axis] += part.shape()[axis];
  if (axis > 0 || inner.counts()[0] == 1) tile[axis] = ceil_div(shape[axis], inner.counts()[axis]);
  return call.returns(
      join(std::move(parts), derived_grid(shape, tile, inner.elements_of(0)), axis));
}

Tensor surround(Tensor x, std::size_t axis, Margin margin, const Operand& value) {
  const auto filling = [&](Index length) {
    Shape shape = x.shape();
    shape[axis] = length;
    if (value.is_number()) return full(shape, value.number(), {x.dtype()});
    return broadcast_to(reshape(astype(value.tensor(), x.dtype()), {}), shape);
  };
  if (x.size() == 0) return filling(margin.before + x.shape()[axis] + margin.after);
  const Grid inner = grid_of(x);
  std::vector<Tensor> parts{filling(margin.before), {}, filling(margin.after)};
  parts[1] = std::move(x);
  return join_around(std::move(parts), inner, axis);
}

/// Which of `length` elements each place of the padded axis repeats.
Tensor sources(Index length, Margin margin, PadMode mode) {
  Tensor places = arange(-margin.before, length + margin.after);
  if (mode == PadMode::wrap) return std::move(places) % length;
  const Index last = length - 1;
  if (mode == PadMode::edge || last == 0) return clip(std::move(places), {0, last});
  return last - abs(std::move(places) % (2 * last) - last);
}

Tensor crop(Tensor x, Index axis, Margin cut) {
  const Index length = x.shape(axis);
  if (cut.before + cut.after > length) {
    refuse("pad: axis {} of shape {} is too short to lose {} and {} elements", axis,
           to_string(x.shape()), cut.before, cut.after);
  }
  return slice_along(std::move(x), axis, {cut.before, length - cut.after});
}

}  // namespace

Tensor pad_axis(Tensor x, Index axis, Margin margin, PadMode mode, const Operand& value) {
  constexpr Index most = Index{1} << 59;
  const std::size_t resolved = resolve_axis("pad", axis, x.shape().size());
  if (std::min(margin.before, margin.after) < -most ||
      std::max(margin.before, margin.after) > most) {
    refuse("pad: margins of {} and {} are too large", margin.before, margin.after);
  }
  const Margin added{std::max<Index>(0, margin.before), std::max<Index>(0, margin.after)};
  const Margin cut{added.before - margin.before, added.after - margin.after};
  if (added == Margin{}) return crop(std::move(x), axis, cut);
  if (mode == PadMode::constant) {
    return crop(surround(std::move(x), resolved, added, value), axis, cut);
  }
  x = crop(std::move(x), axis, cut);
  const Index length = x.shape(axis);
  if (length == 0)
    refuse("pad: axis {} of shape {} has nothing to repeat", axis, to_string(x.shape()));
  return take(std::move(x), sources(length, added, mode), {axis});
}

Tensor pad(Tensor x, const std::vector<Margin>& margins, PadMode mode, const Operand& value) {
  require_elements("pad", x, std::ssize(margins));
  Index axis = x.ndim() - std::ssize(margins);
  for (const Margin margin : margins) x = pad_axis(std::move(x), axis++, margin, mode, value);
  return x;
}

}  // namespace tegula::import
