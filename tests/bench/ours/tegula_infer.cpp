// Runs a model on one batch, again and again. Arguments: MODEL, FOLDER, RUNS. The folder has a .npy
// file for each feed, and gets the first target as tegula.npy.

#include <utility>

#include <tegula/tegula.hpp>

#include "common/harness.hpp"

namespace bench {
namespace {

using namespace tegula;

constexpr Index warm_up = 2;

void program(const Arguments& arguments) {
  const std::string& folder = arguments.at(1);
  const Index runs = std::stol(arguments.at(2));
  Session session;
  if (session.rank() != 0) return;
  const Executable model = load_executable(arguments.at(0));
  std::vector<Tensor> inputs;
  for (const Port& port : model.feeds())
    inputs.push_back(keep(load(folder + "/" + port.name + ".npy")));
  std::vector<float> result;
  // As with the peer, a batch is over when its result is in the program's own memory. The next one
  // is under way by then, as in `tegula infer`.
  const auto start = [&] {
    return model.run(inputs, {.options = {.synchronize_results = false}})[0]
        .to_vector_async<float>();
  };
  const auto run = [&](Index count) {
    auto oldest = start();
    for (Index i = 1; i < count; ++i) result = std::exchange(oldest, start()).get();
    result = oldest.get();
  };
  run(warm_up);
  report("seconds", seconds_of([&] { run(runs); }) / static_cast<double>(runs));
  save(folder + "/tegula.npy", from_vector(result, {std::ssize(result)}));
  synchronize();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
