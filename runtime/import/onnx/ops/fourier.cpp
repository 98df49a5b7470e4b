#include <numbers>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>

#include "base/fail.hpp"
#include "import/compositions/sweep.hpp"
#include "import/onnx/ops/reading.hpp"
#include "import/onnx/types.hpp"

// Fourier transforms, as products of matrices, and their windows.

namespace tegula::import::onnx {
namespace {

constexpr double turn = 2 * std::numbers::pi;

/// `x` is (…, samples, 1 or 2): real numbers, or complex ones as pairs.
Tensor fourier(Tensor x, bool is_inverse, bool is_one_sided) {
  const Index length = x.shape(-2);
  const Index parts = x.shape(-1);
  if (length == 0 || (parts != 1 && parts != 2))
    refuse("shape {} holds no real or complex signal", to_string(x.shape()));
  if (is_one_sided && is_inverse) refuse("a one-sided inverse is not supported");
  const Index bins = is_one_sided ? length / 2 + 1 : length;
  const Tensor angles = outer(arange(length), arange(bins)) % length *
                        ((is_inverse ? turn : -turn) / static_cast<double>(length));
  std::vector<Tensor> rows{stack({cos(angles), sin(angles)}, {-1})};
  if (parts == 2) rows.push_back(stack({-sin(angles), cos(angles)}, {-1}));
  Tensor y = tensordot(astype(std::move(x), DType::float64), stack(std::move(rows), {1}));
  return is_inverse ? std::move(y) / length : std::move(y);
}

Tensor transformed(const NodeCall& node) {
  Tensor x = node.tensor(0);
  const Index axis =
      axis_in(node, x, node.version() < 20 ? node.integer("axis", 1) : node.integer(2, -2));
  if (axis == x.ndim() - 1)
    refuse("the last axis holds the real and imaginary parts, and no signal");
  const Index growth = element_count({node.integer(1, x.shape(axis))}) - x.shape(axis);
  x = moveaxis(pad_axis(std::move(x), axis, {0, growth}), {axis}, {-2});
  return like_input(
      node,
      moveaxis(fourier(std::move(x), node.flag("inverse"), node.flag("onesided")), {-2}, {axis}));
}

Tensor short_time_transformed(const NodeCall& node) {
  const Tensor signal = node.tensor(0);
  require_count("the signal's shape", signal.shape().size(), 3);
  const Index taps = node.has(2) ? node.tensor(2).size() : node.integer(3, signal.shape(1));
  const Sweep sweep =
      sweeps_of(node.op(), matrix_transpose(signal), {{taps}, {node.integer(1)}}).front();
  Tensor frames = unfold(signal, 1, sweep, 0);
  if (node.has(2)) frames *= reshape(node.tensor(2), {node.integer(3, taps), 1});
  return like_input(node, fourier(std::move(frames), false, node.flag("onesided", true)));
}

/// `a0 - a1 cos(t) + a2 cos(2t)` over one turn.
OpFunction cosine_window(double a0, double a1, double a2) {
  return [=](const NodeCall& node) {
    const Tensor angles =
        linspace(0, turn, node.integer(0), {.endpoint = !node.flag("periodic", true)});
    return astype(a0 - a1 * cos(angles) + a2 * cos(2 * angles),
                  dtype_for(node.integer("output_datatype", 1)));
  };
}

void list_ops(OpList& ops) {
  constexpr std::string_view limits = "takes quadratic time; no one-sided inverse";
  ops.add({"DFT", 17, {1, 2}, "axis inverse onesided", limits}, transformed);
  ops.add({"DFT", 20, {1, 3}, "inverse onesided", limits}, transformed);
  ops.add({"STFT", 17, {2, 4}, "onesided"}, short_time_transformed);
  const auto window = [&ops](std::string_view op, OpFunction function) {
    ops.add({op, 17, {1, 1}, "output_datatype periodic", {}, unknown_type}, std::move(function));
  };
  window("BlackmanWindow", cosine_window(0.42, 0.5, 0.08));
  window("HammingWindow", cosine_window(25.0 / 46, 21.0 / 46, 0));
  window("HannWindow", cosine_window(0.5, 0.5, 0));
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
