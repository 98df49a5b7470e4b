#include "kernels/gpu/matrices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/axes.hpp"
#include "kernels/gpu/product.hpp"

namespace tegula::gpu {
namespace {

constexpr Index square_side = 32;

/// `part` is a `Part`.
constexpr std::string_view part_test = R"(
#define is_in(i, j) \
  (i < rows && j < columns && (part == 0 || (part == 1 ? j >= i : part == 2 ? j > i : j < i))))";

/// A group takes a square through shared memory, so that both sides go in the order of storage.
/// `how` is a `Merge`.
constexpr std::string_view merge_square = R"(
SHARED T square[32][33];
const i64 across = (columns + 31) / 32, top = GROUP_X / across * 32, left = GROUP_X % across * 32;
const int fast = LOCAL_ID % 32;
for (int slow = LOCAL_ID / 32; slow < 32; slow += THREADS / 32) {
  const int r = from_row == 1 ? fast : slow, c = from_row == 1 ? slow : fast;
  const i64 i = top + r, j = left + c;
  if (is_in(i, j)) square[r][c] = fills ? (T)value : from(i, j);
}
BARRIER();
for (int slow = LOCAL_ID / 32; slow < 32; slow += THREADS / 32) {
  const int r = to_row == 1 ? fast : slow, c = to_row == 1 ? slow : fast;
  const i64 i = top + r, j = left + c;
  if (!is_in(i, j)) continue;
  const T x = square[r][c];
  to(i, j) = how == 0 ? x : how == 1 ? to(i, j) + x : to(i, j) * x;
})";

/// If `from` has no tile, its elements are `value`.
void launch_merge(Device& device, const View& to, const View& from, Merge how, Part part,
                  double value) {
  Launch launch(device, "merge_matrix");
  pass_view(launch, "to", to);
  pass_view(launch, "from", from)
      .type("T", to.dtype)
      .define(part_test)
      .number("rows", to.rows())
      .number("columns", to.columns())
      .number("how", static_cast<Index>(how))
      .number("part", static_cast<Index>(part))
      .number("fills", from.tile == nullptr ? 1 : 0)
      .real("value", value)
      .run(merge_square, ceil_div(to.rows(), square_side) * ceil_div(to.columns(), square_side));
}

}  // namespace

View View::in(const KernelCall& call, DType type, const Frame& frame) {
  const auto tiles = frame.slot < 0 ? call.outputs : call.inputs;
  return {tiles[static_cast<std::size_t>(std::max(frame.slot, ~frame.slot))].data, type, frame};
}

View View::diagonal() const {
  const Index step = frame.row_stride + frame.column_stride;
  return {tile, dtype, {0, frame.offset, std::min(rows(), columns()), 1, step, 1}};
}

Launch& pass_view(Launch& launch, const std::string& name, const View& view) {
  return launch.buffer(name + "_data", "T", view.data())
      .number(name + "_row", view.frame.row_stride)
      .number(name + "_column", view.frame.column_stride)
      .define(fmt::format("#define {0}(i, j) {0}_data[(i) * {0}_row + (j) * {0}_column]", name));
}

void merge(Device& device, const View& to, const View& from, Merge how, Part part) {
  launch_merge(device, to, from, how, part, 0);
}

void fill(Device& device, const View& to, double value, Part part) {
  launch_merge(device, to, {}, Merge::replace, part, value);
}

void copy_triangle(Device& device, const View& to, const View& both, bool upper) {
  if (to.data() != both.data()) copy(device, to, both);
  fill(device, to, 0, upper ? Part::strictly_lower : Part::strictly_upper);
  if (!upper) fill(device, to.diagonal(), 1);
}

DeviceProduct::Matrix stored(const View& view) {
  const Frame& frame = view.frame;
  const bool is_row_major = frame.column_stride == 1 && frame.row_stride >= frame.columns;
  const Frame rows = is_row_major ? frame : frame.transposed();
  return {view.data(), std::max(rows.row_stride, rows.columns), 0, !is_row_major};
}

DeviceProduct product_of(double alpha, const View& a, const View& b, double beta, const View& c) {
  const bool turns = stored(c).transposed;
  const View result = turns ? c.transposed() : c;
  DeviceProduct::Matrix target = stored(result);
  target.transposed = false;
  return {.dtype = c.dtype,
          .m = result.rows(),
          .n = result.columns(),
          .k = a.columns(),
          .alpha = alpha,
          .beta = beta,
          .a = stored(turns ? b.transposed() : a),
          .b = stored(turns ? a.transposed() : b),
          .c = target};
}

void multiply(Device& device, double alpha, const View& a, const View& b, double beta,
              const View& c) {
  multiply(device, product_of(alpha, a, b, beta, c));
}

}  // namespace tegula::gpu
