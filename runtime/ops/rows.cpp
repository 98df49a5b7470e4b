#include "ops/rows.hpp"

#include <tegula/manipulation.hpp>

#include "graph/build.hpp"
#include "ops/bundle.hpp"

namespace tegula {

Tensor with_batch_cut(Tensor x, Index length) {
  Shape tile = x.tile_shape();
  tile[0] = length;
  const Grid grid(x.shape(), std::move(tile));
  if (grid == grid_of(x) || grid.elements_of(0) > tile_sizes().most) return x;
  return retile(std::move(x), grid.tile());
}

std::optional<Shape> whole_tile(const Tensor& x, Index axes, const Tensor& leader) {
  if (x.size() == 0) return std::nullopt;
  Shape tile = x.shape();
  std::copy_n(leader.tile_shape().begin(), x.ndim() - axes, tile.begin());
  tile = Grid(x.shape(), tile).tile();
  if (tile == x.tile_shape()) return tile;
  const std::optional<Index> side = tile_option();
  const bool is_past_option =
      side && std::any_of(tile.end() - axes, tile.end(), [&side](Index n) { return n > *side; });
  if (is_past_option || element_count(tile) > tile_sizes().most) return std::nullopt;
  return tile;
}

Rows rows_of(const Step& value, Index tile) {
  const Index width = value.grid.shape().back();
  return {value.dtype, value.grid.elements_of(tile) / width, width};
}

Index read_by_rows(const StepView& view, std::size_t operand, Index /*tile*/) {
  return view.operand(0).grid.tile_count() / view.operand(operand).grid.tile_count();
}

Tile make_parts_together(TaskBuilder& tasks, Index tile, RowTask emit) {
  Bundle bundle(tasks, tile);
  const Index own = bundle.wanted_tile();
  const std::size_t count = bundle.parts().size();
  Coords bytes(count);
  for (std::size_t part = 0; part < count; ++part) bytes[part] = bundle.bytes_of(part, own);
  Tiles outputs(count);
  emit(tasks, own, span_of(bytes), {outputs.data(), count});
  for (std::size_t part = 0; part < count; ++part)
    bundle.deliver(part, own, std::move(outputs[part]));
  return bundle.finish();
}

}  // namespace tegula
