// Programs that only real MPI ranks can put to the test. The first argument names one.

#include <mpi.h>
#include <sys/resource.h>

#include <cstdio>
#include <map>

#include <tegula/tegula.hpp>

#include "tests/support/faulty_op.hpp"
#include "transport/launch.hpp"

namespace tegula {
namespace {

void print_error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    std::printf("caught %s\n", error.what());
  }
}

int on_last(const PlacementQuery& task) { return task.ranks - 1; }

int fail_on_the_last_rank() {
  const auto program = [] {
    const Tensor x = arange(4000.0);
    print_error_of([&] { sum(testing::fail_at(x, 2500)).item(); });
    print("then", sum(x));
  };
  return run(0, nullptr, program,
             {.tile = 1000, .policies = std::make_shared<Policies>(Policies{on_last})});
}

int register_different_ops() {
  if (launcher_rank() == 1) register_op("extra", {[](OpCall& /*call*/) {}});
  return run(0, nullptr, [] { print("started"); });
}

int skip_a_collective_call() {
  Session session;
  if (session.rank() != 1) print_error_of([&] { from_local<int>(session, {0}, {}); });
  return 0;
}

/// Streams and spills many times the budget, on more threads than cores.
int stay_within_the_budget() {
  constexpr Index budget = Index{128} << 20;
  const auto program = [] {
    const Tensor x = uniform({400000, 200}, {.seed = 1});
    const Tensor stored = keep(full({8000, 8000}, 2.0));
    print(round(sum(square(x - mean(x))) / x.size() * 12), round(mean(matmul(x.T(), x)) / 1e5),
          sum(matmul(ones({12000, 1}), ones({1, 12000}))), sum(stored * stored.T()));
  };
  const int status = run(0, nullptr, program, {.threads = 6, .memory = budget});
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024 <= budget + (Index{100} << 20) ? status : 3;
}

/// One tile of a little over 2 GiB is held by rank 0 and read by rank 1.
int move_a_huge_tile() {
  constexpr Index count = (Index{1} << 28) + 1000;
  Session session({.memory = Index{7} << 30,
                   .tile = count,
                   .policies = std::make_shared<Policies>(Policies{on_last})});
  if (session.rank() != 0) return 0;
  const Tensor x = pin(arange(count), 0);
  print(sum(x), max(x));
  std::printf("%lld\n", static_cast<long long>(session.finish().per_rank[1].bytes_received));
  return 0;
}

int run_on_part_of_the_world() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, launcher_rank() == 0 ? MPI_UNDEFINED : 0, 0, &part);
  for (int round = 0; part != MPI_COMM_NULL && round < 2; ++round) {
    const Session session(Communicator{MPI_Comm_c2f(part)}, {.tile = 30});
    if (session.rank() == 0) print(session.ranks(), sum(matmul(ones({90, 90}), ones({90, 90}))));
  }
  return MPI_Finalize();
}

}  // namespace
}  // namespace tegula

int main(int /*argc*/, char** argv) {
  tegula::testing::register_test_ops();
  const std::map<std::string, int (*)()> scenarios{
      {"failure", tegula::fail_on_the_last_rank},
      {"different_ops", tegula::register_different_ops},
      {"skipped_call", tegula::skip_a_collective_call},
      {"budget", tegula::stay_within_the_budget},
      {"huge_tile", tegula::move_a_huge_tile},
      {"part", tegula::run_on_part_of_the_world}};
  return scenarios.at(argv[1])();
}
