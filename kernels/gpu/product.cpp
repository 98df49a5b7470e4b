#include "kernels/gpu/product.hpp"

#include <fmt/core.h>

#include <vector>

#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/instructions.hpp"
#include "kernels/gpu/map.hpp"
#include "kernels/product.hpp"
#include "kernels/slab_products.hpp"

namespace tegula::gpu {
namespace {

/// Unsigned arithmetic wraps, and gives the bits that signed arithmetic should.
DType sum_type(DType dtype) {
  if (dtype == DType::int64) return DType::uint64;
  return dtype == DType::float64 ? dtype : DType::float32;
}

void pass_matrix(Launch& launch, const std::string& name, DType dtype,
                 const DeviceProduct::Matrix& matrix) {
  launch.buffer(name, stored_type(dtype), matrix.data)
      .number(name + "_stack", matrix.stack_stride)
      .number(name + "_row", matrix.transposed ? 1 : matrix.row_stride)
      .number(name + "_column", matrix.transposed ? matrix.row_stride : 1)
      .define(fmt::format("#define {0}_at(i, j) {0}[matrix * {0}_stack + (i) * {0}_row + "
                          "(j) * {0}_column]\n#define read_{0}(i, j) (S){1}",
                          name, widened(dtype, name + "_at(i, j)")));
}

/// `stack` has three words for each leading axis, as in `Gemm`.
Index matrices_in(WordSpan stack) {
  Index count = 1;
  for (std::size_t axis = 0; axis < stack.size(); axis += 3) count *= stack[axis];
  return count;
}

/// Trailing axes that are evenly spaced in both operands go to the library as one.
void multiply_stack(Device& device, DeviceProduct product, WordSpan stack) {
  const Index a_size = product.m * product.k;
  const Index b_size = product.k * product.n;
  for (; !stack.empty(); stack = stack.first(stack.size() - 3)) {
    const WordSpan axis = stack.last(3);
    if (axis[0] == 1) continue;
    if (product.stack == 1) {
      product.a.stack_stride = axis[1] * a_size;
      product.b.stack_stride = axis[2] * b_size;
    } else if (axis[1] * a_size != product.stack * product.a.stack_stride ||
               axis[2] * b_size != product.stack * product.b.stack_stride) {
      break;
    }
    product.stack *= axis[0];
  }
  const Index count = matrices_in(stack);
  const Index size = size_of(product.dtype);
  const Index result_size = product.widens ? size_of(DType::float32) : size;
  for (Index i = 0; i < count; ++i) {
    DeviceProduct part = product;
    part.c.data += i * product.stack * product.c.stack_stride * result_size;
    Index rest = i;
    for (std::size_t end = stack.size(); end > 0; end -= 3) {
      const WordSpan axis = stack.subspan(end - 3, 3);
      part.a.data += rest % axis[0] * axis[1] * a_size * size;
      part.b.data += rest % axis[0] * axis[2] * b_size * size;
      rest /= axis[0];
    }
    multiply(device, part);
  }
}

void finish_product(const ProductFinish& finish, DType dtype, const DeviceCall& call,
                    std::size_t inputs_used) {
  if (finish.mirror > 1) {
    Launch(call.device, "mirror")
        .type("T", unsigned_of(size_of(dtype)))
        .buffer("matrix", "T", call.outputs[0].data)
        .number("side", finish.mirror)
        .for_each(finish.mirror * finish.mirror,
                  "if (i % side < i / side) matrix[i] = matrix[i % side * side + i / side];");
  }
  if (finish.epilogue.empty()) return;
  std::vector<TileBytes> inputs{call.outputs[0]};
  const auto rest = call.inputs.subspan(inputs_used);
  inputs.insert(inputs.end(), rest.begin(), rest.end());
  run_map(call.device, unpack<Map>(finish.epilogue), inputs, call.outputs[0].data);
}

Index gemm_scratch(Device& device, const Gemm& gemm) {
  return device.scratch_for({.dtype = gemm.dtype, .m = gemm.m, .n = gemm.n, .k = gemm.k});
}

void enqueue_gemm(const Gemm& gemm, const DeviceCall& call) {
  if (call.outputs[0].size == 0) return;
  if (gemm.accumulate) resume_output(call, 2);
  // Operands of 16 bits give their own type or float32, as the size of the output says.
  const bool widens =
      call.outputs[0].size > matrices_in(gemm.stack) * gemm.m * gemm.n * size_of(gemm.dtype);
  multiply_stack(
      call.device,
      {.dtype = gemm.dtype,
       .widens = widens,
       .m = gemm.m,
       .n = gemm.n,
       .k = gemm.k,
       .beta = gemm.accumulate ? 1.0 : 0.0,
       .a = {call.inputs[0].data, gemm.transpose_a ? gemm.m : gemm.k, 0, gemm.transpose_a},
       .b = {call.inputs[1].data, gemm.transpose_b ? gemm.k : gemm.n, 0, gemm.transpose_b},
       .c = {call.outputs[0].data, gemm.n, gemm.m * gemm.n},
       .scratch = call.scratch},
      gemm.stack);
  finish_product(gemm.finish, widens ? DType::float32 : gemm.dtype, call, gemm.accumulate ? 3 : 2);
}

void add_tiles(Device& device, DType dtype, TileBytes a, TileBytes b, std::byte* output) {
  const Index count = a.size / size_of(dtype);
  Program sum;
  const Slot left = sum.add({.op = Opcode::input, .type = dtype, .immediate = 0});
  const Slot right = sum.add({.op = Opcode::input, .type = dtype, .immediate = 1});
  sum.add({Opcode::add, dtype, {left, right, no_slot}});
  run_map(device, {sum.words(), {&count, 1}, std::array<Word, 2>{1, 1}}, std::array{a, b}, output);
}

void enqueue_add(const AddProducts& add, const DeviceCall& call) {
  if (call.outputs[0].size == 0) return;
  add_tiles(call.device, add.dtype, call.inputs[0], call.inputs[1], call.outputs[0].data);
  finish_product(add.finish, add.dtype, call, 2);
}

void enqueue_transpose(const TransposeProduct& tile, const DeviceCall& call) {
  copy_box(call.device, call.outputs[0].data, std::array<Word, 2>{tile.rows, 1},
           call.inputs[0].data, std::array<Word, 2>{1, tile.columns},
           std::array{tile.columns, tile.rows}, tile.element_size);
}

/// Calls `body` with each slab, its number of rows, and that of the rows above it times the size of
/// an element.
void for_each_slab(std::span<const TileBytes> slabs, Index width, DType dtype, const auto& body) {
  Index skipped = 0;
  for (const TileBytes& slab : slabs) {
    body(slab.data, slab.size / (width * size_of(dtype)), skipped);
    skipped += slab.size / width;
  }
}

void enqueue_times_slabs(const TimesSlabs& how, const DeviceCall& call) {
  std::byte* const x = call.inputs[0].data;
  std::byte* const y = call.outputs[0].data;
  const auto times_slab = [&](std::byte* slab, Index rows, Index skipped) {
    DeviceProduct product{.dtype = how.dtype, .m = how.rows, .n = how.width, .k = rows};
    product.b = {slab, how.width, 0, how.transposed};
    if (how.transposed) {
      std::swap(product.n, product.k);
      product.a = {x, how.width};
      product.c = {y + skipped, how.height};
    } else {
      product.beta = skipped == 0 ? 0 : 1;
      product.a = {x + skipped, how.height};
      product.c = {y, how.width};
    }
    multiply(call.device, product);
  };
  for_each_slab(call.inputs.subspan(1), how.width, how.dtype, times_slab);
}

Index into_slabs_scratch(Device& /*device*/, const IntoSlabs& how) {
  return how.rows > most_added_rows ? 0 : how.height * how.width * size_of(how.dtype);
}

/// The product of a further pair of inputs is made apart, so that it has the bits of a task's.
void enqueue_into_slabs(const IntoSlabs& how, const DeviceCall& call) {
  const auto fill_slab = [&](std::byte* slab, Index rows, Index skipped) {
    const Index bytes = rows * how.width * size_of(how.dtype);
    for (std::size_t pair = 0; pair < call.inputs.size(); pair += 2) {
      multiply(call.device, {.dtype = how.dtype,
                             .m = rows,
                             .n = how.width,
                             .k = how.rows,
                             .a = {call.inputs[pair].data + skipped, how.height, 0, true},
                             .b = {call.inputs[pair + 1].data, how.width},
                             .c = {pair == 0 ? slab : call.scratch, how.width}});
      if (pair > 0) add_tiles(call.device, how.dtype, {slab, bytes}, {call.scratch, bytes}, slab);
    }
  };
  for_each_slab(call.outputs, how.width, how.dtype, fill_slab);
}

const Entry<Gemm, enqueue_gemm, gemm_scratch> gemm_entry;
const Entry<AddProducts, enqueue_add> add_entry;
const Entry<TransposeProduct, enqueue_transpose> transpose_entry;
const Entry<TimesSlabs, enqueue_times_slabs> times_slabs_entry;
const Entry<IntoSlabs, enqueue_into_slabs, into_slabs_scratch> into_slabs_entry;

}  // namespace

void multiply(Device& device, const DeviceProduct& product) {
  if (product.stack * product.m * product.n == 0) return;
  if (product.k == 0 || product.dtype == DType::int64) return multiply_plainly(device, product);
  device.multiply(product);
}

void multiply_plainly(Device& device, const DeviceProduct& product) {
  const DType result = product.widens ? DType::float32 : product.dtype;
  Launch launch(device, "multiply");
  pass_matrix(launch, "a", product.dtype, product.a);
  pass_matrix(launch, "b", product.dtype, product.b);
  pass_matrix(launch, "c", result, product.c);
  launch.type("S", sum_type(product.dtype))
      .define(narrowing_functions)
      .define("#define rounded(x) " + rounded_to(result, "x"))
      .number("m", product.m)
      .number("n", product.n)
      .number("k", product.k)
      .real("alpha", product.alpha)
      .real("beta", product.beta)
      .for_each(product.stack * product.m * product.n, R"(
const i64 matrix = i / (m * n), row = i / n % m, column = i % n;
S sum = 0;
for (i64 p = 0; p < k; ++p) sum += read_a(row, p) * read_b(p, column);
sum *= (S)alpha;
if (beta != 0) sum += (S)beta * read_c(row, column);
c_at(row, column) = rounded(sum);)");
}

}  // namespace tegula::gpu
