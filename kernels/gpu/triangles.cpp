#include "kernels/gpu/triangles.hpp"

#include <array>
#include <utility>

#include "base/axes.hpp"

// A triangle is halved until it is small, so that most of the work is products.

namespace tegula::gpu {
namespace {

constexpr Index largest_added_side = 128;
constexpr Index largest_solved_side = 32;

const TriangleLibrary*& library_of(DeviceKind kind) {
  static std::array<const TriangleLibrary*, 3> by_kind{};
  return by_kind.at(static_cast<std::size_t>(kind));
}

void add_in_halves(Device& device, double alpha, const View& a, const View& b, const View& c) {
  const Index side = c.rows();
  if (side <= largest_added_side) {
    Launch launch(device, "add_lower_product");
    pass_view(launch, "a", a);
    pass_view(launch, "b", b);
    pass_view(launch, "c", c)
        .type("T", c.dtype)
        .number("side", side)
        .number("depth", a.columns())
        .real("alpha", alpha)
        .for_each(side * side, R"(
const i64 row = i / side, column = i % side;
if (column > row) return;
T sum = 0;
for (i64 p = 0; p < depth; ++p) sum = fma(a(row, p), b(p, column), sum);
c(row, column) += (T)alpha * sum;)");
    return;
  }
  const Index half = round_up(side / 2, largest_added_side);
  const Index rest = side - half;
  const View left = b.part(0, 0, b.rows(), half);
  add_in_halves(device, alpha, a.row_part(0, half), left, c.part(0, 0, half, half));
  multiply(device, alpha, a.row_part(half, rest), left, 1, c.part(half, 0, rest, half));
  add_in_halves(device, alpha, a.row_part(half, rest), b.part(0, half, b.rows(), rest),
                c.part(half, half, rest, rest));
}

/// A thread takes one right-hand side.
constexpr std::string_view substitute_column = R"(
for (i64 step = 0; step < side; ++step) {
  const i64 row = upper ? side - 1 - step : step;
  T rest = b(row, i);
  for (i64 earlier = 0; earlier < step; ++earlier) {
    const i64 known = upper ? side - 1 - earlier : earlier;
    rest -= t(row, known) * b(known, i);
  }
  b(row, i) = unit_diagonal ? rest : rest / t(row, row);
})";

void substitute_in_halves(Device& device, const Triangle& triangle, const View& b) {
  const Index side = b.rows();
  const View& t = triangle.matrix;
  if (side <= largest_solved_side) {
    Launch launch(device, "substitute");
    pass_view(launch, "t", t);
    pass_view(launch, "b", b)
        .type("T", b.dtype)
        .number("side", side)
        .number("upper", triangle.upper ? 1 : 0)
        .number("unit_diagonal", triangle.unit_diagonal ? 1 : 0)
        .for_each(b.columns(), substitute_column);
    return;
  }
  struct Rows {
    Index start;
    Index count;
  };
  const Index half = round_up(side / 2, largest_solved_side);
  Rows first{0, half};
  Rows second{half, side - half};
  if (triangle.upper) std::swap(first, second);
  const auto block = [&t](Rows rows, Rows columns) {
    return t.part(rows.start, columns.start, rows.count, columns.count);
  };
  const View known = b.row_part(first.start, first.count);
  const View unknown = b.row_part(second.start, second.count);
  substitute_in_halves(device, {block(first, first), triangle.upper, triangle.unit_diagonal},
                       known);
  multiply(device, -1, block(second, first), known, 1, unknown);
  substitute_in_halves(device, {block(second, second), triangle.upper, triangle.unit_diagonal},
                       unknown);
}

}  // namespace

TriangleLibrary::TriangleLibrary(DeviceKind kind, decltype(&add_lower_product) own_addition,
                                 decltype(&substitute) own_substitution)
    : addition(own_addition), substitution(own_substitution) {
  library_of(kind) = this;
}

void add_lower_product(Device& device, double alpha, const View& a, const View& b, const View& c) {
  if (a.frame.elements() == 0) return;
  const TriangleLibrary* library = library_of(device.kind());
  (library != nullptr ? library->addition : add_in_halves)(device, alpha, a, b, c);
}

void substitute(Device& device, const Triangle& triangle, const View& b) {
  if (b.frame.elements() == 0) return;
  const TriangleLibrary* library = library_of(device.kind());
  (library != nullptr ? library->substitution : substitute_in_halves)(device, triangle, b);
}

}  // namespace tegula::gpu
