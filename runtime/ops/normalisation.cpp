#include <algorithm>
#include <limits>

#include <tegula/attention.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "kernels/rows.hpp"
#include "ops/bundle.hpp"
#include "ops/function_table.hpp"
#include "ops/fused_function.hpp"
#include "ops/gradient.hpp"
#include "ops/layout.hpp"
#include "ops/promotion.hpp"
#include "ops/rows.hpp"
#include "ops/term.hpp"

namespace tegula {
namespace {

/// `inputs` are `x`, a weight, and a bias if it centres.
Tensor composed_norm(std::vector<Tensor> inputs, const Words& settings) {
  const auto norm = unpack<RowNorm>(settings);
  const ReduceOptions along{.axis = -1, .keepdims = true};
  Tensor x = std::move(inputs[0]);
  if (norm.centres) x = x - mean(x, along);
  Tensor scale = reciprocal(sqrt(mean(square(x), along) + norm.eps));
  x = std::move(x) * std::move(scale) * std::move(inputs[1]);
  return norm.centres ? std::move(x) + std::move(inputs[2]) : std::move(x);
}

Tile tile_norm(TaskBuilder& tasks, Index tile) {
  Tiles inputs{tasks.input(0, tile)};
  for (std::size_t i = 1; i < tasks.operand_count(); ++i) inputs.push_back(tasks.input(i, 0));
  const NormaliseRows normalise{rows_of(tasks.operand(0), tile), tasks.step().unpacked<RowNorm>()};
  return tasks.run(normalise, inputs, tasks.step().bytes_of(tile), {.reuse = 0});
}

void differentiate(TaskBuilder& tasks, Index tile, std::span<const Index> bytes,
                   std::span<Tile> outputs) {
  const NormaliseRowsGradient gradient{rows_of(tasks.operand(0), tile),
                                       tasks.step().unpacked<RowNorm>()};
  tasks.run(gradient, {tasks.input(0, tile), tasks.input(1, 0), tasks.input(2, tile)}, bytes,
            outputs, {.tile = tile, .reuse = 2});
}

Tile tile_gradients(TaskBuilder& tasks, Index tile) {
  return make_parts_together(tasks, tile, differentiate);
}

const Op norm_op{"norm_rows", OpKind::cheap, tile_norm, read_by_rows};
const Op gradients_op{"norm_rows_gradients", OpKind::compute, tile_gradients, read_by_rows};

Tensor norm_value(std::vector<Tensor> inputs, const Words& settings) {
  Step step{&norm_op, inputs[0].dtype(), grid_of(inputs[0]), {settings}};
  return make_node(std::move(step), std::move(inputs));
}

std::vector<Tensor> norm_gradients(std::vector<Tensor> inputs, Tensor gradient,
                                   const Words& settings) {
  const std::size_t count = inputs.size();
  const Part rows{inputs[0].dtype(), grid_of(inputs[0])};
  const Index width = inputs[0].shape(-1);
  const Part shares{rows.dtype, {{rows.grid.tile_count(), width}, {1, width}}};
  inputs.resize(2);
  inputs.push_back(retile(std::move(gradient), rows.grid.tile()));
  std::vector<Tensor> parts =
      make_bundle(gradients_op, rows.grid, {rows, shares, shares}, settings, std::move(inputs));
  parts.resize(count);
  for (std::size_t i = 1; i < count; ++i) parts[i] = sum(std::move(parts[i]), {.axis = 0});
  return parts;
}

const FusedFunction fused_norm{composed_norm, norm_value, norm_gradients};

Tensor norm_of(std::vector<Tensor> inputs, RowNorm norm) {
  const std::optional<Shape> tile = whole_tile(inputs[0], 1, inputs[0]);
  if (!tile) return composed_norm(std::move(inputs), packed(norm));
  inputs[0] = retile(std::move(inputs[0]), *tile);
  for (std::size_t i = 1; i < inputs.size(); ++i)
    inputs[i] = retile(std::move(inputs[i]), {tile->back()});
  return fused_norm(std::move(inputs), packed(norm));
}

Tensor normalise_rows(std::string_view name, Tensor x, const Shape& normalized_shape,
                      std::vector<Tensor> affine, RowNorm norm) {
  require_elements(name, x);
  const Shape shape = x.shape();
  if (normalized_shape.empty() || normalized_shape.size() > shape.size() ||
      !std::equal(normalized_shape.rbegin(), normalized_shape.rend(), shape.rbegin())) {
    refuse("{}: normalized_shape {} must be one or more of the last axes of shape {}", name,
           to_string(normalized_shape), to_string(shape));
  }
  if (!(norm.eps >= 0)) refuse("{}: eps must be at least 0, not {}", name, norm.eps);
  DType dtype = floating_type(x.dtype());
  for (std::size_t i = 0; i < affine.size(); ++i) {
    if (!affine[i].has_value()) continue;
    require_elements(name, affine[i]);
    if (affine[i].shape() != normalized_shape) {
      refuse("{}: the {} has shape {}, not the normalized_shape {}", name,
             i == 0 ? "weight" : "bias", to_string(affine[i].shape()), to_string(normalized_shape));
    }
    dtype = promote(dtype, affine[i].dtype());
  }

  const Index batch_cut = x.tile_shape()[0];
  const Index width = element_count(normalized_shape);
  const DType working = working_type(dtype);
  Shape rows(shape.begin(), shape.end() - std::ssize(normalized_shape));
  rows.push_back(width);
  std::vector<Tensor> inputs;
  inputs.push_back(reshape(astype(std::move(x), working), rows));
  for (std::size_t i = 0; i < affine.size(); ++i) {
    inputs.push_back(affine[i].has_value()
                         ? reshape(astype(std::move(affine[i]), working), {width})
                         : fused_constant(i == 0 ? 1 : 0, working, {{width}, {width}}));
  }
  Tensor result = norm_of(std::move(inputs), norm);
  return with_batch_cut(reshape(astype(std::move(result), dtype), shape), batch_cut);
}

void list_functions(FunctionList& list) {
  list.add("layer_norm(x, normalized_shape, weight=None, bias=None, eps=1e-5)",
           "`(x - mean) / sqrt(variance + eps) * weight + bias` over the last axes, whose shape is "
           "`normalized_shape`.",
           {"layer_norm(t, [4, 5])", "layer_norm(t[:, :, :3], 3, v[:3], v[4:], eps=0.1)",
            "layer_norm(x, 7, v, y[0])"},
           [](Tensor x, const Shape& shape, std::optional<Tensor> weight,
              std::optional<Tensor> bias, double eps) {
             return layer_norm(std::move(x), shape, or_absent(std::move(weight)),
                               or_absent(std::move(bias)), {eps});
           });
  list.add(
      "rms_norm(x, normalized_shape, weight=None, eps=None)",
      "`x / sqrt(mean(x²) + eps) * weight` over the last axes. `eps` defaults to the machine "
      "epsilon.",
      {"rms_norm(t, [4, 5], eps=0.1)", "rms_norm(x, 7, v)"},
      [](Tensor x, const Shape& shape, std::optional<Tensor> weight, std::optional<double> eps) {
        return rms_norm(std::move(x), shape, or_absent(std::move(weight)), {eps});
      });
}

const Family family{"Normalisation", list_functions};

}  // namespace

Tensor layer_norm(Tensor x, const Shape& normalized_shape, Tensor weight, Tensor bias,
                  const LayerNormOptions& options) {
  const Call call("layer_norm", x, normalized_shape, weight, bias, options.eps);
  return call.returns(normalise_rows("layer_norm", std::move(x), normalized_shape,
                                     {std::move(weight), std::move(bias)}, {true, options.eps}));
}

Tensor rms_norm(Tensor x, const Shape& normalized_shape, Tensor weight,
                const RmsNormOptions& options) {
  const Call call("rms_norm", x, normalized_shape, weight, options.eps);
  const double eps =
      options.eps.value_or(x.dtype() == DType::float64 ? std::numeric_limits<double>::epsilon()
                                                       : std::numeric_limits<float>::epsilon());
  return call.returns(normalise_rows("rms_norm", std::move(x), normalized_shape,
                                     {std::move(weight)}, {false, eps}));
}

}  // namespace tegula
