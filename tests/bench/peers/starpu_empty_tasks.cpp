// Independent empty tasks through StarPU, in one process. Argument: TASKS.

#include <starpu.h>

#include <array>
#include <iostream>

#include "common/harness.hpp"

namespace bench {
namespace {

struct alignas(64) Counter {
  Index tasks = 0;
};
std::array<Counter, STARPU_NMAXWORKERS> run_by_worker;

void empty_task(void** /*buffers*/, void* /*argument*/) {
  ++run_by_worker[starpu_worker_get_id()].tasks;
}

void run_tasks(Index count) {
  starpu_codelet codelet;
  starpu_codelet_init(&codelet);
  codelet.cpu_funcs[0] = empty_task;
  for (Index i = 0; i < count; ++i) {
    starpu_task* task = starpu_task_create();
    task->cl = &codelet;
    require(starpu_task_submit(task) == 0, "StarPU refused a task");
  }
  starpu_task_wait_for_all();
}

void program(const Arguments& arguments) {
  const Index count = std::stol(arguments.at(0));
  require(starpu_init(nullptr) == 0, "StarPU did not start");
  const double seconds = seconds_of([&] { run_tasks(count); });
  starpu_shutdown();
  Index total = 0;
  for (const Counter& counter : run_by_worker) total += counter.tasks;
  require(total == count, "tasks were lost or repeated");
  report("seconds", seconds);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    bench::program({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return 1;
  }
}
