#include "ops/padding.hpp"

#include <tegula/creation.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "ops/slice.hpp"

namespace tegula {

Tensor pad_along(Tensor x, Index axis, Index start, Index length) {
  const Index own = x.shape(axis);
  if (own == length) return x;
  const auto margin = [&](Index width) {
    Shape shape = x.shape();
    shape[resolve_axis("concat", axis, shape.size())] = width;
    return zeros(shape, {x.dtype()});
  };
  std::vector<Tensor> parts{margin(start), {}, margin(length - start - own)};
  parts[1] = std::move(x);
  return concat(std::move(parts), {axis});
}

}  // namespace tegula
