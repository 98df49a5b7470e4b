#include <tegula/attention.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "kernels/checks.hpp"
#include "kernels/lines.hpp"
#include "kernels/scatter.hpp"
#include "ops/function_table.hpp"
#include "ops/gradient.hpp"
#include "ops/layout.hpp"
#include "ops/take.hpp"
#include "ops/term.hpp"

// Unlike `take`, it leaves each tile of the indices where it is, in both directions.

namespace tegula {
namespace {

Tile tile_check(TaskBuilder& tasks, Index tile) {
  return tasks.run(RequireRows{tasks.step().unpacked<Index>()}, {tasks.input(0, tile)},
                   tasks.step().bytes_of(tile), {.reuse = 0});
}

/// Operands: the indices and the table. An index may point into any tile of the table's column.
Tile tile_rows(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const Grid& table = tasks.operand(1).grid;
  const Index columns = table.counts()[1];
  const Tile indices = tasks.input(0, tile / columns);
  const AxisLayout rows{1, tasks.operand(0).grid.elements_of(tile / columns),
                        table.length(1, tile % columns)};
  Tiles inputs;
  for (Index part = 0; part < table.counts()[0]; ++part) {
    inputs.push_back(tasks.input(1, part * columns + tile % columns));
    inputs.push_back(indices);
    const Gather gather{
        size_of(step.dtype), part > 0, true, rows, table.start(0, part), table.length(0, part), 0,
        table.shape()[0]};
    inputs = {tasks.run(gather, inputs, step.bytes_of(tile), {.reuse = part > 0 ? 0 : -1})};
  }
  return std::move(inputs.front());
}

Index rows_reads(const StepView& view, std::size_t operand, Index /*tile*/) {
  return operand == 0 ? view.operand(1).grid.counts()[1] : view.operand(0).grid.tile_count();
}

/// A whole table of sums for each tile of the rows (operand 0) and their indices (operand 1).
Tile tile_sums(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const Index columns = step.grid.counts()[2];
  const Index count = step.grid.shape()[1];
  const AxisLayout rows{1, tasks.operand(1).grid.elements_of(tile / columns),
                        step.grid.length(2, tile % columns)};
  return tasks.run(ScatterAdd{step.dtype, false, true, rows, 0, count, count},
                   {tasks.input(0, tile), tasks.input(1, tile / columns)}, step.bytes_of(tile),
                   {.follow_inputs = true});
}

Index sums_reads(const StepView& view, std::size_t operand, Index /*tile*/) {
  return operand == 0 ? 1 : view.step().grid.counts()[2];
}

const Op check_op{"embedding", OpKind::cheap, tile_check};
const Op rows_op{"embedding_rows", OpKind::compute, tile_rows, rows_reads};
const Op sums_op{"embedding_sums", OpKind::compute, tile_sums, sums_reads};

Grid rows_grid(const Grid& indices, const Grid& table) {
  Shape shape = indices.shape();
  Shape tile = indices.tile();
  shape.push_back(table.shape()[1]);
  tile.push_back(table.tile()[1]);
  return {std::move(shape), std::move(tile)};
}

/// As int64, checked, and cut finely enough for their rows to make tiles of a sound size.
Tensor prepared(Tensor indices, const Grid& table) {
  Shape tile = indices.tile_shape();
  if (element_count(tile) * table.tile()[1] > tile_sizes().most) {
    Index room = std::max<Index>(1, tile_sizes().usual / table.tile()[1]);
    for (std::size_t axis = tile.size(); axis-- > 0; room = std::max<Index>(1, room / tile[axis])) {
      tile[axis] = even_cut(tile[axis], room);
    }
  }
  indices = retile(astype(std::move(indices), DType::int64), tile);
  Step step{&check_op, DType::int64, grid_of(indices), {packed(table.shape()[0])}};
  return make_node(std::move(step), std::move(indices));
}

Tensor summed_rows(Tensor rows, Tensor indices, const Grid& table) {
  const Call call("embedding_sums", rows, indices);
  indices = prepared(std::move(indices), table);
  const Index count = table.shape()[0];
  const Index width = table.shape()[1];
  // A table for each tile pays only while it is no larger than the tile's rows.
  if (count > grid_of(indices).elements_of(0)) {
    const Index length = indices.size();
    return call.returns(scatter_add(reshape(std::move(rows), {length, width}),
                                    reshape(std::move(indices), {length}), 0, table));
  }
  const DType dtype = rows.dtype();
  Step step{&sums_op,
            working_type(dtype),
            {{grid_of(indices).tile_count(), count, width}, {1, count, table.tile()[1]}}};
  rows = astype(retile(std::move(rows), rows_grid(grid_of(indices), table).tile()), step.dtype);
  Tensor tables = make_node(std::move(step), std::move(rows), std::move(indices));
  return call.returns(astype(sum(std::move(tables), {.axis = 0}), dtype));
}

const Gradient embedding_rule{"embedding", {{}, {0}}, [](Backward& step) {
                                step.give(
                                    1, summed_rows(step.gradient(), step.tensor(0), step.grid(1)));
                              }};
const Gradient sums_rule{"embedding_sums", {{1}}, [](Backward& step) {
                           step.give(0, embedding(step.tensor(1), step.gradient()));
                         }};

void list_functions(FunctionList& list) {
  list.add("embedding(indices, weight)",
           "The rows of `weight` that `indices` name. An index that is negative or past the last "
           "row is an error.",
           {"embedding(k[0, 0], x)", "embedding(k[0, :3], x)", "embedding(k, x)"}, embedding);
}

const Family family{"Embeddings", list_functions};

}  // namespace

Tensor embedding(Tensor indices, Tensor weight) {
  const Call call("embedding", indices, weight);
  require_elements("embedding", weight);
  if (!is_integer(indices.dtype()) || weight.ndim() != 2) {
    refuse("embedding: it takes integer indices and a matrix, not {} indices and shape {}",
           name_of(indices.dtype()), to_string(weight.shape()));
  }
  indices = prepared(std::move(indices), grid_of(weight));
  Step step{&rows_op, weight.dtype(), rows_grid(grid_of(indices), grid_of(weight))};
  return call.returns(make_node(std::move(step), std::move(indices), std::move(weight)));
}

}  // namespace tegula
