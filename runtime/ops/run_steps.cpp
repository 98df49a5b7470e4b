#include "ops/run_steps.hpp"

#include <algorithm>

#include "graph/window_cut.hpp"

namespace tegula {
namespace {

/// Light runs wait for company on their way to the manager; this says how light.
Index weight_of(const Trace& trace) {
  constexpr Index bytes_per_weight = Index{1} << 16;
  Index tiles = 0;
  Index bytes = 0;
  for (const TracedValue& value : trace.values) {
    tiles += std::min(value.step->grid.tile_count(), Index{1} << 20);
    bytes += std::min(value.step->bytes(), Index{1} << 30);
  }
  return std::min(1 + tiles / 8 + bytes / bytes_per_weight, staged_weight);
}

}  // namespace

RunSteps run_steps_of(Trace trace) {
  RunSteps steps{.run = nullptr, .results = {}, .weight = weight_of(trace)};
  for (const std::size_t output : trace.outputs) {
    const Step& step = *trace.values[output].step;
    Step own{&result_op(), step.dtype, step.grid, {packed(steps.results.size())}, step.origin};
    own.device = step.device;
    steps.results.push_back(std::make_shared<const Step>(std::move(own)));
  }
  steps.run =
      std::make_shared<const Step>(Step{&run_op(),
                                        DType::uint8,
                                        Grid({0}, {1}),
                                        {.resource = std::make_shared<Trace>(std::move(trace))}});
  return steps;
}

}  // namespace tegula
