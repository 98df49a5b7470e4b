// The steps of Cholesky's method, of triangular systems, and of LU outside its panels.

#include "kernels/cuda/exchanges.hpp"
#include "kernels/cuda/factoring.hpp"
#include "kernels/gpu/copies.hpp"
#include "kernels/lu.hpp"

namespace tegula::cuda {
namespace {

class Cholesky {
 public:
  Cholesky(Device& device, const FactorCholesky& tile)
      : tile_(tile),
        factoring_(device, Factoring::Method::cholesky, tile.dtype, tile.side, tile.side, layout_) {
  }

  Index scratch() const { return layout_.bytes(); }

  /// cuSOLVER is quicker on what it sees as the lower triangle, which is our upper one.
  void enqueue(const DeviceCall& call) const {
    if (tile_.side == 0) return;
    const View a = View::row_major(call.inputs[0].data, tile_.dtype, tile_.side, tile_.side);
    const View l = View::row_major(call.outputs[0].data, tile_.dtype, tile_.side, tile_.side);
    copy(call.device, l, a.transposed(), Part::upper);
    const View diagonal = View::row_major(factoring_.extras(call), tile_.dtype, tile_.side, 1);
    copy(call.device, diagonal, a.diagonal());
    factoring_.enqueue(call, l.data());
    require_positive_pivots(call, l, tile_.first_pivot, factoring_.info(call), diagonal.data());
    copy(call.device, l, l.transposed(), Part::strictly_lower);
    fill(call.device, l, 0, Part::strictly_upper);
  }

 private:
  FactorCholesky tile_;
  ScratchLayout layout_;
  Factoring factoring_;
};

void solve_triangle(const SolveTriangle& solve, const DeviceCall& call) {
  gpu::resume_output(call);
  View b = View::row_major(call.outputs[0].data, solve.dtype, solve.rows, solve.columns);
  if (solve.by_rows) b = b.transposed();
  const View t = View::row_major(call.inputs[1].data, solve.dtype, b.rows(), solve.triangle_stride)
                     .part(0, 0, b.rows(), b.rows());
  if (!solve.unit_diagonal) require_nonzero_pivots(call, t, solve.first_pivot);
  substitute(call.device, {t, solve.upper, solve.unit_diagonal}, b);
}

void subtract_from_output(const SubtractProduct& product, const DeviceCall& call) {
  const View c = View::row_major(call.outputs[0].data, product.dtype, product.m, product.n);
  const View a = View::row_major(call.inputs[1].data, product.dtype, product.m, product.k);
  const View b = (product.transpose_b ? View::column_major : View::row_major)(
      call.inputs[2].data, product.dtype, product.k, product.n);
  if (product.lower_only) {
    add_lower_product(call.device, -1, a, b, c);
  } else {
    multiply(call.device, -1, a, b, 1, c);
  }
}

void subtract(const SubtractProduct& product, const DeviceCall& call) {
  gpu::resume_output(call);
  subtract_from_output(product, call);
}

const OwnKernel exchange_kernel{"exchange_rows", R"(
KERNEL exchange_rows(u32* top, u32* tile, const i64* rows, i64 first_row, i64 tile_rows, i64 words,
                     i64 into_top) {
  const i64 row = rows[GROUP_X] - first_row;
  if (row < 0 || row >= tile_rows) return;
  u32* in_top = top + GROUP_X * words;
  u32* in_tile = tile + row * words;
  for (i64 i = LOCAL_ID; i < words; i += GROUP_SIZE) {
    if (into_top) in_top[i] = in_tile[i]; else in_tile[i] = in_top[i];
  }
})"};

const OwnKernel join_kernel{"join_rows", R"(
KERNEL join_rows(u32* both, const u32* first, const u32* second, i64 words) {
  const i64 i = GROUP_X * GROUP_SIZE + LOCAL_ID;
  if (i < words) both[i] = first[i] | second[i];
})"};

std::byte* sources_in(TileBytes pivots) { return pivots.data + sizeof(Index); }
std::byte* targets_in(TileBytes pivots) {
  return sources_in(pivots) + (pivots.size - Index{sizeof(Index)}) / 2;
}

void scatter_rows(const ScatterRows& scatter, const DeviceCall& call) {
  gpu::resume_output(call);
  RowExchange{call.inputs.back(), call.outputs[0], targets_in(call.inputs.end()[-2]),
              scatter.first_row, scatter.row_bytes}
      .scatter(call.device);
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
  if (gather.resumes) {
    gpu::resume_output(call);
  } else {
    gpu::fill_zeros(call.device, call.outputs[0]);
  }
  auto tile = call.inputs.begin() + (gather.resumes ? 1 : 0);
  for (const Index first_row : gather.first_rows) {
    RowExchange{call.outputs[0], *tile++, sources_in(call.inputs.back()), first_row,
                gather.row_bytes}
        .gather(call.device);
  }
}

void join_rows(const JoinRows& /*join*/, const DeviceCall& call) {
  const Index words = call.outputs[0].size / 4;
  join_kernel.launch(call.device, DType::float32, ceil_div(words, OwnKernel::group_size),
                     {call.outputs[0].data, call.inputs[0].data, call.inputs[1].data}, {words});
}

const WorkEntry<FactorCholesky, Cholesky> cholesky_entry({.explain = explain_pivot});
const FunctionEntry<SolveTriangle, solve_triangle> solve_entry({.explain = explain_pivot});
const FunctionEntry<SubtractProduct, subtract> subtract_entry;
const FunctionEntry<ScatterRows, scatter_rows> scatter_entry;
const FunctionEntry<ScatterAndSubtract, scatter_and_subtract> update_entry;
const FunctionEntry<ScatterAndEliminate, scatter_and_eliminate> eliminate_entry;
const FunctionEntry<GatherRows, gather_rows> gather_entry;
const FunctionEntry<JoinRows, join_rows> join_entry;

}  // namespace

void RowExchange::enqueue(Device& device, bool into_top) const {
  if (row_bytes == 0) return;
  exchange_kernel.launch(device, DType::float32, top.size / row_bytes, {top.data, tile.data, rows},
                         {first_row, tile.size / row_bytes, row_bytes / 4, into_top});
}

}  // namespace tegula::cuda
