// Independent empty tasks through Tegula: one node, with a tile for each. Argument: TASKS.

#include <tegula/session.hpp>

#include "common/harness.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"

namespace bench {
namespace {

using namespace tegula;

// A rank runs one task at a time.
Index tasks_run = 0;

struct EmptyTask {
  static constexpr std::string_view kernel = "empty_task";
  auto fields() { return std::tie(); }
};

void run_empty_task(const EmptyTask& /*task*/, const KernelCall& /*call*/) { ++tasks_run; }

Tile tile_empty_task(TaskBuilder& tasks, Index /*tile*/) { return tasks.run(EmptyTask{}, {}, 0); }

const KernelEntry<EmptyTask, run_empty_task> entry;
const Op empty_tasks_op{"empty_tasks", OpKind::compute, tile_empty_task};

/// Has every tile made, as a save would, where a handle would also keep them all.
class NoEffect final : public Effect {
  void commit() override {}
};

void run_tasks(Index count) {
  add_effect(make_node({&empty_tasks_op, DType::uint8, Grid({count}, {1})}),
             std::make_unique<NoEffect>());
  synchronize();
}

void program(const Arguments& arguments) {
  const Index count = std::stol(arguments.at(0));
  Session session({.threads = 1});
  if (rank() == 0) report("seconds", seconds_of([&] { run_tasks(count); }));
  session.finish();
  require(sum_over_ranks(tasks_run) == count, "tasks were lost or repeated");
  report("peak_bytes", static_cast<double>(peak_resident_bytes()));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
