#include "ops/generators.hpp"

#include <cmath>
#include <limits>

#include <tegula/creation.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "graph/task_builder.hpp"
#include "kernels/float_bits.hpp"
#include "kernels/generators.hpp"

namespace tegula {
namespace {

Tile tile_full(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  return tasks.run(step.unpacked<WholeRamp>(), {}, step.bytes_of(tile));
}

Tile tile_whole_ramp(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  auto ramp = step.unpacked<WholeRamp>();
  ramp.start += static_cast<std::uint64_t>(step.grid.start(0, tile)) * ramp.step;
  return tasks.run(ramp, {}, step.bytes_of(tile));
}

Tile tile_real_ramp(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  auto ramp = step.unpacked<RealRamp>();
  ramp.first = step.grid.start(0, tile);
  return tasks.run(ramp, {}, step.bytes_of(tile));
}

Tile tile_random(TaskBuilder& tasks, Index tile) {
  constexpr double flops_per_element = 40;  // What a product gets done in the same time.
  const Step& step = tasks.step();
  const TilePlace place(step.grid, tile);
  return tasks.run(DrawRandom{step.dtype, step.unpacked<RandomStream>(), place.box()}, {},
                   step.bytes_of(tile),
                   {.flops = flops_per_element * static_cast<double>(step.grid.elements_of(tile))});
}

const Op full_op{"full", OpKind::generator, tile_full};
const Op whole_ramp_op{"arange", OpKind::generator, tile_whole_ramp};
const Op real_ramp_op{"linspace", OpKind::generator, tile_real_ramp};
const Op random_op{"random", OpKind::generator, tile_random};

constexpr Index no_element = -1;

Grid grid_for(std::string_view op, const Shape& shape) {
  try {
    return default_grid(shape);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", op, error.what()));
  }
}

Tensor filled(std::string_view op, Grid grid, Scalar value, DType dtype) {
  const WholeRamp constant{size_of(dtype), element_bits(op, value, dtype), 0};
  return make_node({&full_op, dtype, std::move(grid), {packed(constant)}});
}

Tensor filled(std::string_view op, const Shape& shape, Scalar value, CreationOptions options) {
  return filled(op, grid_for(op, shape), value, options.dtype.value_or(value.dtype()));
}

Tensor filled_like(std::string_view op, Tensor x, Scalar value, CreationOptions options) {
  Grid grid = grid_of(x);
  const DType dtype = options.dtype.value_or(x.dtype());
  x = {};
  return filled(op, std::move(grid), value, dtype);
}

DType floating_type(std::string_view op, std::optional<DType> given) {
  const DType dtype = given.value_or(DType::float64);
  if (!is_floating(dtype)) refuse("{}: dtype must be a floating type, not {}", op, name_of(dtype));
  return dtype;
}

std::uint64_t seed_or_next(std::optional<std::uint64_t> seed) {
  return seed ? *seed : first_automatic_seed + next_seed();
}

/// The largest value of a floating type below the one that has `bits`.
double value_below(std::uint64_t bits, DType dtype) {
  const double value = float_value(bits, dtype);
  if (value == 0) return -float_value(1, dtype);
  return float_value(value > 0 ? bits - 1 : bits + 1, dtype);
}

/// Holds every int64 and uint64, and their differences.
__extension__ using Wide = __int128;

/// Drops a fraction. A floating `number` must be within the range of `Wide`.
Wide wide(Scalar number) { return number.as<Wide>(); }

std::uint64_t whole_bits(std::string_view op, Wide whole, DType dtype) {
  const Wide span = Wide{1} << (8 * size_of(dtype));
  const Wide lowest = is_signed_integer(dtype) ? -span / 2 : 0;
  if (whole < lowest || whole >= lowest + span) {
    refuse("{}: {} does not fit in {}", op, whole, name_of(dtype));
  }
  return static_cast<std::uint64_t>(whole);
}

Index arange_length(Scalar start, Scalar stop, Scalar step, bool whole) {
  if (step.as<double>() == 0) refuse("arange: step must not be zero");
  constexpr double most = 0x1p59;
  const double steps = (stop.as<double>() - start.as<double>()) / step.as<double>();
  if (!(steps < most)) {
    refuse("arange: the steps of {} from {} to {} cannot be counted", step.as<double>(),
           start.as<double>(), stop.as<double>());
  }
  if (!whole) return static_cast<Index>(std::ceil(std::max(steps, 0.0)));
  const Wide rounding = wide(step) > 0 ? wide(step) - 1 : wide(step) + 1;
  return static_cast<Index>(std::max<Wide>(0, (wide(stop) - wide(start) + rounding) / wide(step)));
}

}  // namespace

std::uint64_t element_bits(std::string_view op, Scalar value, DType dtype) {
  if (dtype == DType::object) refuse("{}: an object has no elements", op);
  if (dtype == DType::boolean) return value.as<bool>() ? 1 : 0;
  if (is_floating(dtype)) return float_bits(value.as<double>(), dtype);
  if (!(std::abs(value.as<double>()) <= 0x1p64)) {
    refuse("{}: {} does not fit in {}", op, value.as<double>(), name_of(dtype));
  }
  return whole_bits(op, wide(value), dtype);
}

Tensor full(const Shape& shape, Scalar value, CreationOptions options) {
  const Call call("full", shape, value, options.dtype);
  return call.returns(filled("full", shape, value, options));
}

Tensor zeros(const Shape& shape, CreationOptions options) {
  const Call call("zeros", shape, options.dtype);
  return call.returns(filled("zeros", shape, 0.0, options));
}

Tensor ones(const Shape& shape, CreationOptions options) {
  const Call call("ones", shape, options.dtype);
  return call.returns(filled("ones", shape, 1.0, options));
}

Tensor empty(const Shape& shape, CreationOptions options) {
  const Call call("empty", shape, options.dtype);
  return call.returns(filled("empty", shape, 0.0, options));
}

Tensor full_like(Tensor x, Scalar value, CreationOptions options) {
  const Call call("full_like", x, value, options.dtype);
  return call.returns(filled_like("full_like", std::move(x), value, options));
}

Tensor zeros_like(Tensor x, CreationOptions options) {
  const Call call("zeros_like", x, options.dtype);
  return call.returns(filled_like("zeros_like", std::move(x), 0, options));
}

Tensor ones_like(Tensor x, CreationOptions options) {
  const Call call("ones_like", x, options.dtype);
  return call.returns(filled_like("ones_like", std::move(x), 1, options));
}

Tensor empty_like(Tensor x, CreationOptions options) {
  const Call call("empty_like", x, options.dtype);
  return call.returns(filled_like("empty_like", std::move(x), 0, options));
}

void Tensor::fill(Scalar value) {
  const Call call("full_like", *this, value, dtype());
  *this = call.returns(filled("fill", grid_of(*this), value, dtype()));
}

Tensor uniform(const Shape& shape, const UniformOptions& options) {
  const DType dtype = floating_type("uniform", options.dtype);
  const double low = float_value(float_bits(options.low, dtype), dtype);
  const std::uint64_t high_bits = float_bits(options.high, dtype);
  const double width = float_value(high_bits, dtype) - low;
  if (!(width > 0) || std::isinf(width)) {
    refuse("uniform: low = {} must be below high = {}, by a finite amount, in {}", options.low,
           options.high, name_of(dtype));
  }
  const RandomStream stream{RandomLaw::uniform, seed_or_next(options.seed), low, width,
                            value_below(high_bits, dtype)};
  const Call call("uniform", shape, static_cast<Index>(stream.seed), options.low, options.high,
                  options.dtype);
  return call.returns(make_node({&random_op, dtype, grid_for("uniform", shape), {packed(stream)}}));
}

Tensor normal(const Shape& shape, const NormalOptions& options) {
  const DType dtype = floating_type("normal", options.dtype);
  const RandomStream stream{RandomLaw::normal, seed_or_next(options.seed), 0, 1,
                            std::numeric_limits<double>::infinity()};
  const Call call("normal", shape, static_cast<Index>(stream.seed), options.dtype);
  return call.returns(make_node({&random_op, dtype, grid_for("normal", shape), {packed(stream)}}));
}

Tensor arange(Scalar start, Scalar stop, Scalar step, CreationOptions options) {
  const Call call("arange", start, stop, step, options.dtype);
  const bool whole =
      !is_floating(start.dtype()) && !is_floating(stop.dtype()) && !is_floating(step.dtype());
  const DType dtype = options.dtype.value_or(whole ? DType::int64 : DType::float64);
  const Index length = arange_length(start, stop, step, whole);
  Grid grid = grid_for("arange", {length});
  if (is_floating(dtype)) {
    // NumPy steps by the distance between the first two elements.
    const auto first = start.as<double>();
    const RealRamp ramp{dtype, first, (first + step.as<double>()) - first, no_element, 0, 0};
    return call.returns(make_node({&real_ramp_op, dtype, std::move(grid), {packed(ramp)}}));
  }
  const auto has_fraction = [](Scalar x) { return x.as<double>() != std::trunc(x.as<double>()); };
  if (!is_integer(dtype) || has_fraction(start) || has_fraction(step)) {
    refuse("arange: {} cannot count from {} in steps of {}", name_of(dtype), start.as<double>(),
           step.as<double>());
  }
  if (length == 0) return call.returns(filled("arange", std::move(grid), 0, dtype));
  const WholeRamp ramp{size_of(dtype), element_bits("arange", start, dtype),
                       element_bits("arange", step, DType::int64)};
  whole_bits("arange", wide(start) + (length - 1) * wide(step), dtype);
  return call.returns(make_node({&whole_ramp_op, dtype, std::move(grid), {packed(ramp)}}));
}

Tensor arange(Scalar stop, CreationOptions options) { return arange(0, stop, 1, options); }

Tensor linspace(double start, double stop, Index count, LinspaceOptions options) {
  const Call call("linspace", start, stop, count, options.dtype, options.endpoint);
  const DType dtype = floating_type("linspace", options.dtype);
  if (count < 0) refuse("linspace: the count {} is negative", count);
  const Index steps = options.endpoint ? count - 1 : count;
  const double step = steps > 0 ? (stop - start) / static_cast<double>(steps) : 0;
  const RealRamp ramp{dtype, start, step, steps > 0 ? steps : no_element, stop, 0};
  return call.returns(
      make_node({&real_ramp_op, dtype, grid_for("linspace", {count}), {packed(ramp)}}));
}

}  // namespace tegula
