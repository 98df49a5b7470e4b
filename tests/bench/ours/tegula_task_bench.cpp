// Task Bench through Tegula: a node for each step, with a tile for each column. Argument: PATTERN.

#include <tegula/session.hpp>

#include "common/task_bench.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"

namespace bench {
namespace {

using namespace tegula;

/// A task's arguments, and with any column a node's attributes.
struct GridTask {
  static constexpr std::string_view kernel = "task_bench";
  TaskGraph graph;
  Index step;
  Index column;

  auto fields() { return std::tie(graph.pattern, graph.width, graph.iterations, step, column); }
};

void run_grid_task(const GridTask& task, const KernelCall& call) {
  boost::container::small_vector<Edge, 8> inputs;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) inputs.push_back(*call.input<Edge>(i));
  *call.output<Edge>() =
      task.graph.run_task(task.step, task.column, {inputs.data(), inputs.size()});
}

Tile tile_step(TaskBuilder& tasks, Index column) {
  auto task = tasks.step().unpacked<GridTask>();
  task.column = column;
  const Columns sources = task.graph.inputs_of(task.step, column);
  Tiles inputs;
  for (Index i = 0; i < sources.size(); ++i) inputs.push_back(tasks.input(0, sources[i]));
  return tasks.run(task, inputs, sizeof(Edge), {.rank = static_cast<Rank>(column)});
}

Index count_readers(const StepView& view, std::size_t /*operand*/, Index column) {
  const auto task = view.step().unpacked<GridTask>();
  Index readers = 0;
  for (Index reader = 0; reader < task.graph.width_at(task.step); ++reader) {
    if (task.graph.inputs_of(task.step, reader).contains(column)) ++readers;
  }
  return readers;
}

const KernelEntry<GridTask, run_grid_task> entry;
const Op step_op{"task_bench", OpKind::compute, tile_step, count_readers};

Step step_at(const TaskGraph& graph, Index step) {
  constexpr Index words = sizeof(Edge) / sizeof(Index);
  return {&step_op, DType::int64, Grid({words * graph.width_at(step)}, {words}),
          Attributes{packed(GridTask{graph, step, 0})}};
}

void run_graph(const TaskGraph& graph) {
  // Two patterns have tasks that nothing reads. Without a handle, Tegula would skip those.
  const bool hold_all = graph.pattern == Pattern::trivial || graph.pattern == Pattern::tree;
  std::vector<Tensor> held;
  Tensor last;
  for (Index step = 0; step < graph.steps; ++step) {
    const bool reads = graph.inputs_of(step, 0).size() > 0;
    last =
        reads ? make_node(step_at(graph, step), std::move(last)) : make_node(step_at(graph, step));
    if (hold_all) held.push_back(last);
  }
  synchronize();
}

double time_graph(const TaskGraph& graph) {
  const double seconds = seconds_of([&] { run_graph(graph); });
  synchronize();  // Keeps the freeing of this graph out of the next one's time.
  return seconds;
}

void program(const Arguments& arguments) {
  Sweep sweep(pattern_named(arguments.at(0)));
  Session session({.threads = 1});
  if (rank() == 0) report("seconds", sweep.find_metg(time_graph));
  session.finish();
  sweep.check();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
