// The steps of triangular systems, and of Cholesky's method and LU outside their panels.

#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/exchanges.hpp"
#include "kernels/gpu/pivots.hpp"
#include "kernels/gpu/product.hpp"
#include "kernels/gpu/triangles.hpp"
#include "kernels/lu.hpp"

namespace tegula::gpu {
namespace {

void solve_triangle(const SolveTriangle& solve, const DeviceCall& call) {
  resume_output(call);
  View b = View::row_major(call.outputs[0].data, solve.dtype, solve.rows, solve.columns);
  if (solve.by_rows) b = b.transposed();
  const View t = View::row_major(call.inputs[1].data, solve.dtype, b.rows(), solve.triangle_stride)
                     .part(0, 0, b.rows(), b.rows());
  if (!solve.unit_diagonal) require_nonzero_pivots(call, t, solve.first_pivot);
  substitute(call.device, {t, solve.upper, solve.unit_diagonal}, b);
}

Index subtract_scratch(Device& device, const SubtractProduct& how) {
  if (how.lower_only) return 0;
  return device.scratch_for({.dtype = how.dtype, .m = how.m, .n = how.n, .k = how.k});
}

void subtract_from_output(const SubtractProduct& how, const DeviceCall& call) {
  const View c = View::row_major(call.outputs[0].data, how.dtype, how.m, how.n);
  const View a = View::row_major(call.inputs[1].data, how.dtype, how.m, how.k);
  const View b = (how.transpose_b ? View::column_major : View::row_major)(call.inputs[2].data,
                                                                          how.dtype, how.k, how.n);
  if (how.lower_only) return add_lower_product(call.device, -1, a, b, c);
  DeviceProduct product = product_of(-1, a, b, 1, c);
  product.scratch = call.scratch;
  multiply(call.device, product);
}

void subtract(const SubtractProduct& product, const DeviceCall& call) {
  resume_output(call);
  subtract_from_output(product, call);
}

std::byte* sources_in(TileBytes pivots) { return pivots.data + sizeof(Index); }
std::byte* targets_in(TileBytes pivots) {
  return sources_in(pivots) + (pivots.size - Index{sizeof(Index)}) / 2;
}

void scatter_rows(const ScatterRows& scatter, const DeviceCall& call) {
  resume_output(call);
  RowExchange{call.inputs.back(), call.outputs[0], targets_in(call.inputs.end()[-2]),
              scatter.first_row, scatter.row_bytes}
      .scatter(call.device);
}

Index update_scratch(Device& device, const ScatterAndSubtract& both) {
  return subtract_scratch(device, both.product);
}

void scatter_and_subtract(const ScatterAndSubtract& both, const DeviceCall& call) {
  scatter_rows(both.scatter, call);
  subtract_from_output(both.product, call);
}

void scatter_and_eliminate(const ScatterAndEliminate& both, const DeviceCall& call) {
  scatter_rows(both.scatter, call);
  const Index width = both.scatter.row_bytes / size_of(both.dtype);
  const Index height = call.outputs[0].size / both.scatter.row_bytes;
  const View factors = View::row_major(call.inputs[1].data, both.dtype, width, width);
  View rows = View::row_major(call.outputs[0].data, both.dtype, height, width);
  if (both.scatter.first_row == 0) {
    copy(call.device, rows.row_part(0, width), factors);
    rows = rows.row_part(width, height - width);
  }
  substitute(call.device, {factors.transposed()}, rows.transposed());
}

void gather_rows(const GatherRows& gather, const DeviceCall& call) {
  start_sums(call, gather.resumes);
  auto tile = call.inputs.begin() + (gather.resumes ? 1 : 0);
  for (const Index first_row : gather.first_rows) {
    RowExchange{call.outputs[0], *tile++, sources_in(call.inputs.back()), first_row,
                gather.row_bytes}
        .gather(call.device);
  }
}

void join_rows(const JoinRows& /*join*/, const DeviceCall& call) {
  Launch(call.device, "join_rows")
      .buffer("both", "u32", call.outputs[0].data)
      .buffer("first", "u32", call.inputs[0].data)
      .buffer("second", "u32", call.inputs[1].data)
      .for_each(call.outputs[0].size / 4, "both[i] = first[i] | second[i];");
}

const struct SolveEntry {
  SolveEntry() {
    const auto enqueue = [](const DeviceCall& call) {
      solve_triangle(unpack<SolveTriangle>(call.arguments), call);
    };
    register_device_kernel(SolveTriangle::kernel, {.enqueue = enqueue, .explain = explain_pivot});
  }
} solve_entry;
const Entry<SubtractProduct, subtract, subtract_scratch> subtract_entry;
const Entry<ScatterRows, scatter_rows> scatter_entry;
const Entry<ScatterAndSubtract, scatter_and_subtract, update_scratch> update_entry;
const Entry<ScatterAndEliminate, scatter_and_eliminate> eliminate_entry;
const Entry<GatherRows, gather_rows> gather_entry;
const Entry<JoinRows, join_rows> join_entry;

}  // namespace

void RowExchange::enqueue(Device& device, bool into_top) const {
  if (row_bytes == 0) return;
  Launch(device, "exchange_rows")
      .buffer("top", "u32", top.data)
      .buffer("tile", "u32", tile.data)
      .buffer("rows", "i64", rows)
      .number("first_row", first_row)
      .number("tile_rows", tile.size / row_bytes)
      .number("words", row_bytes / 4)
      .number("into_top", into_top ? 1 : 0)
      .run(R"(
const u64 row = (u64)rows[GROUP_X] - (u64)first_row;
if (row >= (u64)tile_rows) return;
GLOBAL u32* const in_top = top + GROUP_X * words;
GLOBAL u32* const in_tile = tile + (i64)row * words;
for (i64 i = LOCAL_ID; i < words; i += THREADS) {
  if (into_top) in_top[i] = in_tile[i]; else in_tile[i] = in_top[i];
})",
           top.size / row_bytes);
}

}  // namespace tegula::gpu
