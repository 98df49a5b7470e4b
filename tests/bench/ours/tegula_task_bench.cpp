// Task Bench through Tegula: a node for each step, with a tile for each column.
// Arguments: PATTERN, and then `replay` to run it as a compiled function.

#include <tegula/session.hpp>

#include "common/task_bench.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "ops/compiled_function.hpp"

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
  // A replayed task serves many steps, and learns from its first input which one this is.
  const Index step = inputs.empty() ? task.step : inputs[0].step + 1;
  *call.output<Edge>() = task.graph.run_task(step, task.column, {inputs.data(), inputs.size()});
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

/// For a pattern that is the same at every step. The time includes compiling and planning.
void replay_graph(const TaskGraph& graph) {
  constexpr Index steps_per_run = 64;
  const auto advance = [&graph](Tensor last, Index steps) {
    for (Index step = 0; step < steps; ++step) last = make_node(step_at(graph, 1), std::move(last));
    return last;
  };
  Tensor last = advance(make_node(step_at(graph, 0)), (graph.steps - 1) % steps_per_run);
  const CompiledFunction function({{last.dtype(), grid_of(last)}}, [&](std::vector<Tensor> inputs) {
    return std::vector{advance(std::move(inputs[0]), steps_per_run)};
  });
  for (Index run = 0; run < (graph.steps - 1) / steps_per_run; ++run) {
    last = function.run({std::move(last)}).outputs[0];
  }
  synchronize();
}

double time_graph(const TaskGraph& graph, bool replay) {
  const double seconds = seconds_of([&] { replay ? replay_graph(graph) : run_graph(graph); });
  synchronize();  // Keeps the freeing of this graph out of the next one's time.
  return seconds;
}

void program(const Arguments& arguments) {
  Sweep sweep(pattern_named(arguments.at(0)));
  Session session({.threads = 1});
  const bool replay = arguments.size() > 1;
  if (rank() == 0) {
    report("seconds",
           sweep.find_metg([replay](const TaskGraph& graph) { return time_graph(graph, replay); }));
  }
  session.finish();
  sweep.check();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
