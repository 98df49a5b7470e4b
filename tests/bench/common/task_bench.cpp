#include "common/task_bench.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace bench {
namespace {

constexpr double least_run_seconds = 0.03;
constexpr Index least_steps = 16;
constexpr Index runs_per_length = 3;
constexpr double length_factor = 1.5;
constexpr double longest_task_seconds = 0.1;

// A rank runs one task at a time.
Index tasks_run = 0;
Index wrong_inputs = 0;
volatile double carried = 1;

/// One chain of arithmetic through all tasks, so that the processor cannot overlap two of them.
[[gnu::noinline]] void compute(Index iterations) {
  double value = carried;
  for (Index i = 0; i < iterations; ++i) value = value * 0.5 + 1;
  carried = value;
}

double time_one_iteration() {
  constexpr Index iterations = 200'000;
  return best_of(50, [] { return seconds_of([] { compute(iterations); }); }) / iterations;
}

}  // namespace

Pattern pattern_named(std::string_view name) {
  constexpr std::array<std::string_view, 5> names{"trivial", "stencil", "fft", "tree",
                                                  "all-to-all"};
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "unknown pattern");
  return static_cast<Pattern>(found - names.begin());
}

Index TaskGraph::width_at(Index step) const {
  return pattern == Pattern::tree && step < 62 ? std::min(width, Index{1} << step) : width;
}

Columns TaskGraph::inputs_of(Index step, Index column) const {
  const auto neighbours = [&](Index distance) {
    return Columns{column >= distance ? column - distance : column,
                   std::min(column + distance + 1, width), distance};
  };
  if (step == 0) return {};
  switch (pattern) {
    case Pattern::trivial:
      return {};
    case Pattern::stencil:
      return neighbours(1);
    case Pattern::fft: {
      const auto levels = static_cast<Index>(std::bit_width(static_cast<unsigned>(width - 1)));
      return neighbours(Index{1} << (step - 1) % std::max<Index>(levels, 1));
    }
    case Pattern::tree:
      return {column / 2, column / 2 + 1};
    case Pattern::all_to_all:
      return {0, width};
  }
  return {};
}

Edge TaskGraph::run_task(Index step, Index column, std::span<const Edge> inputs) const {
  const Columns wanted = inputs_of(step, column);
  bool right = std::ssize(inputs) == wanted.size();
  for (Index i = 0; right && i < wanted.size(); ++i) {
    right = inputs[i].step == step - 1 && inputs[i].column == wanted[i];
  }
  wrong_inputs += right ? 0 : 1;
  ++tasks_run;
  compute(iterations);
  return {step, column};
}

Sweep::Sweep(Pattern pattern)
    : pattern_(pattern), seconds_per_iteration_(max_over_ranks(time_one_iteration())) {}

double Sweep::seconds_per_step(const std::function<double(const TaskGraph&)>& run,
                               double task_seconds) {
  TaskGraph graph{pattern_, ranks(), least_steps,
                  std::lround(task_seconds / seconds_per_iteration_)};
  const auto counted_run = [&] {
    for (Index step = 0; step < graph.steps; ++step) tasks_asked_ += graph.width_at(step);
    return run(graph);
  };
  while (counted_run() < least_run_seconds) graph.steps *= 2;
  return best_of(runs_per_length, counted_run) / static_cast<double>(graph.steps);
}

double Sweep::find_metg(const std::function<double(const TaskGraph&)>& run) {
  // The crossing lies near the length of an empty step. Walk from there until it is passed.
  double task_seconds = seconds_per_step(run, 0);
  double step_seconds = seconds_per_step(run, task_seconds);
  double efficiency = task_seconds / step_seconds;
  const bool efficient = efficiency >= 0.5;
  while (true) {
    task_seconds *= efficient ? 1 / length_factor : length_factor;
    require(task_seconds < longest_task_seconds, "no task length reaches 50% efficiency");
    const double next_seconds = seconds_per_step(run, task_seconds);
    const double next_efficiency = task_seconds / next_seconds;
    if ((next_efficiency >= 0.5) != efficient) {
      return std::lerp(step_seconds, next_seconds,
                       (0.5 - efficiency) / (next_efficiency - efficiency));
    }
    step_seconds = next_seconds;
    efficiency = next_efficiency;
  }
}

void Sweep::check() const {
  require(sum_over_ranks(wrong_inputs) == 0, "a task got the wrong inputs");
  const Index total = sum_over_ranks(tasks_run);
  require(rank() != 0 || total == tasks_asked_, "tasks were lost or repeated");
}

void sweep_on_all_ranks(Pattern pattern, const std::function<void(const TaskGraph&)>& run) {
  Sweep sweep(pattern);
  const double metg = sweep.find_metg(
      [&](const TaskGraph& graph) { return seconds_on_all_ranks([&] { run(graph); }); });
  sweep.check();
  report("seconds", metg);
}

}  // namespace bench
