// A replayed step of about 1 ms a rank, on simulated ranks. Rank 0 is charged the time that its
// manager really takes here. Arguments: RANKS STEPS.

#include <tegula/tegula.hpp>

#include "common/harness.hpp"
#include "sim/planner.hpp"

namespace bench {
namespace {

using namespace tegula;

void program(const Arguments& arguments) {
  const Index ranks = std::stol(arguments.at(0));
  const Index steps = std::stol(arguments.at(1));
  // A tile's product is 39 million operations.
  constexpr Index side = 270;
  const Planner planner({.ranks = static_cast<Rank>(ranks),
                         .options = {.threads = 1, .tile = side},
                         .times_manager = true});
  const Tensor weights = keep(uniform({side, side}, {.seed = 1}));
  const Variable state("state", uniform({ranks * side, side}, {.seed = 2}));
  const Executable step = compile([&] { update(state, matmul(state.value(), weights)); });
  step.run({});

  const Stats before = planner.stats();
  for (Index i = 0; i < steps; ++i) step.run({}, {.options = {.synchronize_results = false}});
  synchronize();
  const Stats after = planner.stats();
  require(after.tasks - before.tasks == ranks * steps, "every rank ran one task a step");
  report("seconds", (after.seconds - before.seconds) / static_cast<double>(steps));
  report("manager_seconds",
         (after.manager_seconds - before.manager_seconds) / static_cast<double>(steps));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
