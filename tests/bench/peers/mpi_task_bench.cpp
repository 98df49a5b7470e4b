// Task Bench in hand-written MPI: each step exchanges its edges and computes. Argument: PATTERN.

#include <mpi.h>

#include "common/task_bench.hpp"

namespace bench {
namespace {

void run_graph(const TaskGraph& graph) {
  const int column = rank();
  std::vector<Edge> inputs(graph.width);
  std::vector<MPI_Request> requests(graph.width);
  Edge output;
  for (Index step = 0; step < graph.steps; ++step) {
    const Index width = graph.width_at(step);
    if (column >= width) continue;
    int pending = 0;
    for (int reader = 0; reader < width; ++reader) {
      if (reader == column || !graph.inputs_of(step, reader).contains(column)) continue;
      MPI_Isend(&output, sizeof(Edge), MPI_BYTE, reader, 0, MPI_COMM_WORLD, &requests[pending++]);
    }
    const Columns sources = graph.inputs_of(step, column);
    for (Index i = 0; i < sources.size(); ++i) {
      if (sources[i] == column) {
        inputs[i] = output;
      } else {
        MPI_Recv(&inputs[i], sizeof(Edge), MPI_BYTE, static_cast<int>(sources[i]), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
    }
    if (pending > 0) MPI_Waitall(pending, requests.data(), MPI_STATUSES_IGNORE);
    output = graph.run_task(step, column, std::span(inputs).first(sources.size()));
  }
}

void program(const Arguments& arguments) {
  sweep_on_all_ranks(pattern_named(arguments.at(0)), run_graph);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::one, bench::program);
}
