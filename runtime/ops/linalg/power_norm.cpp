#include "ops/linalg/power_norm.hpp"

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "kernels/norms.hpp"
#include "ops/gradient.hpp"

// The norm of norms is the norm, so each tile is reduced on its own, with a scale of its own, and
// then the same is done to the results.

namespace tegula {
namespace {

struct Norms {
  double power;
  WordSpan axes;

  auto fields() { return std::tie(power, axes); }
};

Tile tile_norms(TaskBuilder& tasks, Index tile) {
  const auto norms = tasks.step().unpacked<Norms>();
  const Coords own = tasks.operand(0).grid.lengths_of(tile);
  // Neighbouring axes of one kind become one, from the last axis backwards.
  Coords lengths{1};
  Coords strides{0};
  Index kept = 1;
  for (Index axis = std::ssize(own); axis-- > 0;) {
    const Index length = own[static_cast<std::size_t>(axis)];
    if (length == 1) continue;
    const bool is_reduced = std::count(norms.axes.begin(), norms.axes.end(), axis) > 0;
    if (lengths.front() != 1 && (strides.front() == 0) != is_reduced) {
      lengths.insert(lengths.begin(), 1);
      strides.insert(strides.begin(), 0);
    }
    if (lengths.front() == 1) strides.front() = is_reduced ? 0 : kept;
    lengths.front() *= length;
    if (!is_reduced) kept *= length;
  }
  const Index bytes = tasks.step().bytes_of(tile);
  return tasks.run(
      TileNorms{tasks.operand(0).dtype, norms.power, span_of(lengths), span_of(strides)},
      {tasks.input(0, tile)}, bytes, {.follow_inputs = true, .scratch = bytes});
}

const Op norms_op{"vector_norm", OpKind::compute, tile_norms};

/// One norm for each tile along `axes`.
Tensor norms_of_tiles(Tensor x, const std::vector<Index>& axes, double power) {
  Shape shape = x.shape();
  Shape tile = x.tile_shape();
  for (const Index axis : axes) {
    shape[axis] = grid_of(x).counts()[axis];
    tile[axis] = 1;
  }
  return make_node({&norms_op, DType::float64, {shape, tile}, {packed(Norms{power, axes})}},
                   std::move(x));
}

/// Joins tiles along `axes`, up to the usual size.
Tensor with_joined_tiles(Tensor x, const std::vector<Index>& axes) {
  constexpr Index most_joined = 64;
  Shape tile = x.tile_shape();
  Index room = std::clamp<Index>(usual_tile_elements / element_count(tile), 2, most_joined);
  for (const Index axis : axes) {
    tile[axis] = std::min(room, x.shape(axis));
    room /= tile[axis];
  }
  return retile(std::move(x), tile);
}

/// Where a norm is 0, or an element is, the gradient is taken to be 0.
const Gradient rule{"power_norm", {{0, the_result}}, [](Backward& step) {
                      const auto power = step.plain<double>(2);
                      const Tensor x = step.tensor(0);
                      const Tensor norms = step.result();
                      const Tensor is_zero = norms == 0;
                      Tensor slope = x / where(is_zero, 1, norms);
                      if (power != 2)
                        slope = sign(x) * pow(where(x == 0, 1, abs(slope)), power - 1);
                      step.give(0, where(is_zero, 0, step.gradient()) * std::move(slope));
                    }};

}  // namespace

Tensor power_norm(Tensor x, const std::vector<Index>& axes, double power) {
  const Call call("power_norm", x, axes, power);
  const DType dtype = x.dtype();
  x = norms_of_tiles(std::move(x), axes, power);
  while (std::any_of(axes.begin(), axes.end(), [&x](Index axis) { return x.shape(axis) > 1; })) {
    x = norms_of_tiles(with_joined_tiles(std::move(x), axes), axes, power);
  }
  return call.returns(astype(std::move(x), dtype));
}

}  // namespace tegula
