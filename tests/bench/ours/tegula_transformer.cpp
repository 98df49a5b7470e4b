// Trains the example's transformer at batch 256. Argument: STEPS, which follow two untimed ones.

#include "common/harness.hpp"
#include "examples/char_transformer.hpp"

namespace bench {
namespace {

using namespace tegula;

constexpr example::TransformerSizes sizes{.alphabet = 65};
constexpr Index batch = 256;
constexpr Index warm_up = 2;

/// The peer makes the same characters.
Tensor characters(Index step, Index offset) {
  const Tensor positions = arange(batch * sizes.context) + (step * batch * sizes.context + offset);
  return keep(
      reshape(floor_divide(positions * positions, 7) % sizes.alphabet, {batch, sizes.context}));
}

void program(const Arguments& arguments) {
  const Index steps = std::stol(arguments.at(0));
  Session session;
  if (session.rank() != 0) return;
  const example::CharTransformer model(sizes);
  nn::Trainer trainer(model, example::next_character_loss, nn::adamw());
  Tensor loss;
  const auto train = [&](Index first, Index end) {
    for (Index step = first; step < end; ++step) {
      loss = trainer.step({characters(step, 0), characters(step, 1)});
    }
    trainer.wait();
  };
  train(0, warm_up);
  report("seconds", seconds_of([&] { train(warm_up, warm_up + steps); }));
  report("loss", loss.item<float>());
  report("parameters", static_cast<double>(model.parameter_count()));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
