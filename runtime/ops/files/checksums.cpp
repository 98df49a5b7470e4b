#include "ops/files/checksums.hpp"

#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "io/file_kernels.hpp"

namespace tegula {
namespace {

constexpr Index checksum_bytes = sizeof(std::uint64_t);

Tile tile_summed(TaskBuilder& tasks, Index tile) {
  return tasks.run(io::SumTile{tile}, {tasks.input(0, tile)}, checksum_bytes,
                   {.follow_inputs = true});
}

Tile tile_written(TaskBuilder& tasks, Index tile) {
  const auto& slot = *static_cast<const ArraySlot*>(tasks.step().attributes.resource.get());
  const Step& array = tasks.operand(0);
  const Coords starts = array.grid.starts_of(tile);
  const Coords lengths = array.grid.lengths_of(tile);
  const io::WriteBox write{slot.name,
                           slot.path,
                           slot.offset,
                           size_of(array.dtype),
                           {array.grid.shape(), span_of(starts), span_of(lengths)}};
  return tasks.run(
      io::WriteSummedBox{write, {tile}}, {tasks.input(0, tile)}, checksum_bytes,
      {.follow_inputs = true, .rank = slot.access.rank_for(tasks.owner_of(tile), tile)});
}

const Op sum_op{"checksum", OpKind::compute, tile_summed};
const Op write_op{"checkpoint", OpKind::compute, tile_written};

Tensor one_for_each_tile(const Op& op, Tensor x, Attributes attributes) {
  Step step{&op, DType::uint64, Grid({grid_of(x).tile_count()}, {1}), std::move(attributes)};
  return make_node(std::move(step), std::move(x));
}

}  // namespace

Tensor tile_checksums(Tensor x) { return one_for_each_tile(sum_op, std::move(x), {}); }

Tensor write_with_checksums(Tensor x, ArraySlot slot) {
  return one_for_each_tile(write_op, std::move(x),
                           {.resource = std::make_shared<ArraySlot>(std::move(slot))});
}

}  // namespace tegula
