// Programs that the job language cannot express: watch_scenarios SCENARIO [ARGUMENT]

#include <chrono>
#include <iostream>
#include <thread>

#include <tegula/profile.hpp>
#include <tegula/tegula.hpp>

namespace {

using namespace tegula;

void nap(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

void nap_and_give_ones(OpCall& call) {
  nap(call.parameters.at(0));
  for (double& element : call.result<double>()) element = 1;
}

/// One task on each rank.
Tensor nap_everywhere(const std::string& op, double seconds) {
  return sum(apply_op(op, {zeros({rank_count()})}, {seconds}));
}

/// Every thread is inside a kernel while the program sleeps; then the ranks idle while it does.
void be_slow(double seconds) {
  const Tensor total = nap_everywhere("nap", seconds);
  print(total);
  nap(seconds);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string scenario = argc > 1 ? argv[1] : "";
  const std::string argument = argc > 2 ? argv[2] : "";
  if (scenario == "slow") {
    register_op("nap", {.kernel = nap_and_give_ones});
    return run(argc, argv, [&] { be_slow(std::stod(argument)); }, {.threads = 1, .tile = 1});
  }
  register_op(argument, {.kernel = nap_and_give_ones});
  const auto show_profile = [&] {
    std::cout << profile([&] { return nap_everywhere(argument, 0.01); }) << '\n';
  };
  // Nothing that one session sent may reach the next.
  for (int session = 0; session < (scenario == "sessions" ? 20 : 1); ++session) {
    if (const int status = run(argc, argv, show_profile, {.tile = 1})) return status;
  }
  return 0;
}
