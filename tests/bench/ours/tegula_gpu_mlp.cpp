// Tegula's side of peers/torch_gpu_mlp.py, on the device that TEGULA_DEVICE names. Argument:
// EPOCHS.

#include <algorithm>
#include <numeric>
#include <random>

#include <tegula/layers.hpp>
#include <tegula/tegula.hpp>
#include <tegula/trainer.hpp>

#include "common/harness.hpp"

namespace bench {
namespace {

using namespace tegula;

constexpr Index batch = 256;

struct Samples {
  explicit Samples(const std::string& part) {
    const std::string start = "/usr/share/datasets/fashion-mnist/" + part;
    const Tensor pixels = reshape(load(start + "-images-idx3-ubyte.gz"), {-1, 784});
    images = keep(astype(pixels, DType::float32) / 255);
    labels = keep(astype(load(start + "-labels-idx1-ubyte.gz"), DType::int64));
    synchronize();
  }

  Tensor images;
  Tensor labels;
};

void run_epoch(nn::Trainer& trainer, const Samples& samples, std::mt19937_64& chance) {
  const Index count = samples.labels.size();
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  std::shuffle(rows.begin(), rows.end(), chance);
  const Tensor order = from_vector(rows, {count});
  const Tensor images = keep(take(samples.images, order, {.axis = 0}));
  const Tensor labels = keep(take(samples.labels, order));
  for (Index first = 0; first < count; first += batch) {
    const Slice some{.start = first, .stop = first + batch};
    trainer.step({slice(images, {some}), slice(labels, {some})});
  }
  trainer.wait();
}

void train(Index epochs) {
  const nn::Sequential model{nn::Linear(784, 512), nn::ReLU(), nn::Linear(512, 256), nn::ReLU(),
                             nn::Linear(256, 10)};
  model.initialize(1);
  const auto loss = [](const nn::AnyModel& processor, const std::vector<Tensor>& parts) {
    return cross_entropy(processor(parts[0]), parts[1]);
  };
  nn::Trainer trainer(model, loss, nn::adam({.lr = 1e-3}));
  const Samples samples("train");
  std::mt19937_64 chance(1);
  std::vector<double> times(epochs);
  for (double& time : times) time = seconds_of([&] { run_epoch(trainer, samples, chance); });
  std::sort(times.begin(), times.end());
  report("seconds", times[times.size() / 2]);

  const Samples test("t10k");
  const nn::Sequential judge = nn::reify(model, {nn::Graph(), nn::Mode::inference});
  report("accuracy", mean(argmax(judge(test.images), {.axis = 1}) == test.labels).item<double>());
}

void program(const Arguments& arguments) {
  Session session;
  if (rank() == 0) train(std::stol(arguments.at(0)));
  require(session.finish().cpu_fallbacks.empty(), "some tasks ran on the CPU");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
