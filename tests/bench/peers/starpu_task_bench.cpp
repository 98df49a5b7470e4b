// Task Bench through StarPU-MPI, where every rank inserts every task. Argument: PATTERN.

#include <starpu.h>
#include <starpu_mpi.h>

#include <bit>
#include <thread>

#include "common/task_bench.hpp"

namespace bench {
namespace {

/// Steps take turns with this many sets of edges, so that a write seldom waits for old readers.
constexpr Index generations = 8;

/// Buffer 0 is the output.
void run_task(void** buffers, void* packed) {
  TaskGraph graph{};
  Edge place;
  starpu_codelet_unpack_args(packed, &graph, &place);
  const auto edge = [buffers](Index i) {
    return std::bit_cast<Edge*>(static_cast<starpu_variable_interface*>(buffers[i])->ptr);
  };
  static std::vector<Edge> inputs;
  inputs.resize(graph.inputs_of(place.step, place.column).size());
  for (Index i = 0; i < std::ssize(inputs); ++i) inputs[i] = *edge(i + 1);
  *edge(0) = graph.run_task(place.step, place.column, inputs);
}

/// StarPU's own worker thread spins, and so would hold a rank's one core against the MPI thread for
/// whole time slices. Here the calling thread is the worker, and yields when it has no task.
class Runner {
 public:
  Runner() : own_edges_(generations), handles_(generations * ranks()) {
    starpu_conf settings;
    starpu_conf_init(&settings);
    worker_.type = STARPU_CPU_WORKER;
    settings.not_launched_drivers = &worker_;
    settings.n_not_launched_drivers = 1;
    require(starpu_mpi_init_conf(nullptr, nullptr, 0, MPI_COMM_WORLD, &settings) == 0,
            "StarPU-MPI did not start");
    starpu_driver_init(&worker_);
    starpu_codelet_init(&codelet_);
    codelet_.cpu_funcs[0] = run_task;
    codelet_.nbuffers = STARPU_VARIABLE_NBUFFERS;
    for (Index step = 0; step < generations; ++step) {
      for (int column = 0; column < ranks(); ++column) {
        const bool own = column == rank();
        starpu_variable_data_register(&handle(step, column), own ? STARPU_MAIN_RAM : -1,
                                      own ? std::bit_cast<uintptr_t>(&own_edges_[step]) : 0,
                                      sizeof(Edge));
        starpu_mpi_data_register(handle(step, column), step * ranks() + column, column);
      }
    }
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() {
    for (starpu_data_handle_t registered : handles_) starpu_data_unregister(registered);
    starpu_driver_deinit(&worker_);
    starpu_mpi_shutdown();
  }

  void run(const TaskGraph& graph) {
    std::vector<starpu_data_descr> data;
    for (Index step = 0; step < graph.steps; ++step) {
      for (Index column = 0; column < graph.width_at(step); ++column) {
        const Columns sources = graph.inputs_of(step, column);
        data.assign(1, {handle(step, column), STARPU_W});
        for (Index i = 0; i < sources.size(); ++i) {
          data.push_back({handle(step - 1, sources[i]), STARPU_R});
        }
        const Edge place{step, column};
        starpu_mpi_task_insert(MPI_COMM_WORLD, &codelet_, STARPU_DATA_MODE_ARRAY, data.data(),
                               static_cast<int>(data.size()), STARPU_VALUE, &graph, sizeof(graph),
                               STARPU_VALUE, &place, sizeof(place), 0);
      }
    }
    while (starpu_task_nsubmitted() > 0) {
      starpu_driver_run_once(&worker_);
      if (starpu_task_nready() == 0) std::this_thread::yield();
    }
    starpu_mpi_wait_for_all(MPI_COMM_WORLD);
  }

 private:
  starpu_data_handle_t& handle(Index step, Index column) {
    return handles_[step % generations * ranks() + column];
  }

  starpu_driver worker_{};
  starpu_codelet codelet_{};
  std::vector<Edge> own_edges_;
  std::vector<starpu_data_handle_t> handles_;
};

void program(const Arguments& arguments) {
  Runner runner;
  sweep_on_all_ranks(pattern_named(arguments.at(0)),
                     [&](const TaskGraph& graph) { runner.run(graph); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
