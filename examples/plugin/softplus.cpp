// An op of your own for Python: tegula.load_plugin("libsoftplus.so"), then apply_op("softplus",
// [x]).

#include <algorithm>
#include <cmath>

#include <tegula/elementwise.hpp>
#include <tegula/user_op.hpp>

namespace {

/// `log(1 + exp(x))` of one tile, without overflow.
void softplus(tegula::OpCall& call) {
  const auto input = call.input<double>(0);
  std::transform(input.begin(), input.end(), call.result<double>().begin(),
                 [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); });
}

std::vector<tegula::Tensor> gradient(const tegula::OpGradient& seen) {
  return {seen.gradient * tegula::sigmoid(seen.operands[0])};
}

}  // namespace

extern "C" void tegula_register_ops() {
  tegula::register_op("softplus", {.kernel = softplus, .gradient = gradient});
}
