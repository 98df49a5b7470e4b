#include "ops/files/picked_rows.hpp"

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "io/file_kernels.hpp"
#include "ops/files/source.hpp"

namespace tegula {
namespace {

Tile tile_picked(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const auto& source = *static_cast<const Source*>(step.attributes.resource.get());
  const WordSpan rows(step.attributes.words.data() + step.grid.start(0, tile),
                      static_cast<std::size_t>(step.grid.length(0, tile)));
  return tasks.run(io::PickRows{source.id(), source.contents.layout, rows}, {}, step.bytes_of(tile),
                   {.rank = source.access.rank_for(tasks.owner_of(tile), tile),
                    .scratch = io::longest_shared_read});
}

const Op picked_op{"load_rows", OpKind::compute, tile_picked};

}  // namespace

bool can_pick_rows(const Tensor& x) {
  const Source* source = source_behind(step_of(x));
  return source != nullptr && source->contents.layout.coding == io::Coding::binary && x.ndim() > 0;
}

Tensor pick_rows(const Tensor& x, Words rows, Index tile_rows) {
  ensure(can_pick_rows(x) && !rows.empty(), "some rows are picked from a plain file");
  Shape shape = x.shape();
  shape[0] = std::ssize(rows);
  Shape tile = shape;
  tile[0] = std::min(tile_rows, most_tile_elements / (x.size() / x.shape(0)));
  return make_node(
      {&picked_op, x.dtype(), {shape, tile}, {std::move(rows), step_of(x).attributes.resource}});
}

}  // namespace tegula
