// Forward and backward of a 64-64-10 MLP at batch 16, as an executable.
// Arguments: STEPS, and `queued` or `blocking`.

#include <cmath>

#include <tegula/tegula.hpp>

#include "common/harness.hpp"

namespace bench {
namespace {

using namespace tegula;

/// The peer makes the same numbers.
Tensor wave(const Shape& shape, double phase) {
  const Tensor positions = reshape(arange(static_cast<double>(element_count(shape))), shape);
  return keep(astype(sin(positions * 0.37 + phase) * 0.3, DType::float32));
}

void program(const Arguments& arguments) {
  const Index steps = std::stol(arguments.at(0));
  const RunOptions options{.options = {.synchronize_results = arguments.at(1) == "blocking"}};
  Session session({.threads = 1});
  const std::vector<Tensor> inputs{wave({16, 64}, 0), keep(arange(16) % 10), wave({64, 64}, 1),
                                   wave({64}, 2),     wave({64, 10}, 3),     wave({10}, 4)};
  std::vector<Port> feeds;
  feeds.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    feeds.push_back({"x" + std::to_string(feeds.size()), input.shape(), input.dtype()});
  }
  const Executable step = compile(feeds, [](const std::vector<Tensor>& x) {
    const std::vector w{track(x[2]), track(x[3]), track(x[4]), track(x[5])};
    const Tensor logits = matmul(relu(matmul(x[0], w[0]) + w[1]), w[2]) + w[3];
    ValueAndGrads found = value_and_grad(cross_entropy(logits, x[1]), w);
    found.gradients.push_back(found.value);
    return found.gradients;
  });

  std::vector<Tensor> results;
  const auto run_all = [&] {
    for (Index i = 0; i < steps; ++i) results = step.run(inputs, options);
    synchronize();
  };
  constexpr Index repeats = 5;
  report("seconds",
         best_of(repeats, [&] { return seconds_of(run_all); }) / static_cast<double>(steps));
  double value = 0;
  for (const Tensor& result : results) value += sum(abs(result)).item<float>();
  report("value", value);
  require(session.finish().tasks >= repeats * steps, "some runs were skipped");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
