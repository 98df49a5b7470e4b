#include "ops/layout.hpp"

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "ops/sharding.hpp"

namespace tegula {

void require_elements(std::string_view op, const Tensor& x, Index least_axes) {
  if (x.dtype() == DType::object) refuse("{}: an object has no elements", op);
  if (x.ndim() < least_axes) {
    refuse("{}: shape {} has too few axes: it needs at least {}", op, to_string(x.shape()),
           least_axes);
  }
}

std::vector<std::size_t> distinct_axes(std::string_view op, const std::vector<Index>& axes,
                                       std::size_t ndim) {
  std::vector<std::size_t> resolved;
  for (const Index given : axes) {
    const std::size_t axis = resolve_axis(op, given, ndim);
    if (std::find(resolved.begin(), resolved.end(), axis) != resolved.end()) {
      refuse("{}: axis {} is given twice in {}", op, axis, to_string(axes));
    }
    resolved.push_back(axis);
  }
  return resolved;
}

bool within_tile_limits(const Grid& grid) {
  const std::optional<Index> side = tile_option();
  if (!side) return grid.elements_of(0) <= tile_sizes().most;
  const Shape& tile = grid.tile();
  const auto last_two = tile.end() - std::min<Index>(2, std::ssize(tile));
  return std::all_of(last_two, tile.end(), [&side](Index length) { return length <= *side; }) &&
         grid.elements_of(0) <=
             std::max(tile_sizes().most, default_grid(grid.shape()).elements_of(0));
}

Grid derived_grid(const Shape& shape, const Shape& tile,
                  std::optional<Index> operand_tile_elements) {
  constexpr Index far = 4;
  Grid derived(shape, tile);
  Grid usual = default_grid(shape);
  const bool has_only_shards = Sharding::is_on() && !shape.empty() &&
                               derived.tile_count() == derived.counts()[0] &&
                               derived.tile_count() <= Sharding::count();
  const bool tiny =
      !has_only_shards &&
      far * derived.elements_of(0) <=
          std::min(operand_tile_elements.value_or(tile_sizes().usual), usual.elements_of(0));
  return tiny || !within_tile_limits(derived) ? std::move(usual) : std::move(derived);
}

}  // namespace tegula
