#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <tegula/schedule.hpp>

#include "nn/option_checks.hpp"

namespace tegula::nn {
namespace {

double ratio(Index part, Index whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// `ease` maps the share of the steps that has passed to the share of the way.
Schedule ramp(std::string_view name, Index steps, RampOptions ends, double (*ease)(double)) {
  OptionChecks(name)
      .at_least(1, "steps", steps)
      .not_negative("start_factor", ends.start_factor)
      .not_negative("end_factor", ends.end_factor);
  return Schedule([=](Index step) {
    return std::lerp(ends.start_factor, ends.end_factor, ease(ratio(std::min(step, steps), steps)));
  });
}

Schedule decay(std::string_view name, Index step_size, double gamma) {
  OptionChecks(name).at_least(1, "step_size", step_size).not_negative("gamma", gamma);
  return Schedule([=](Index step) {
    const Index drops = step / step_size;
    return std::pow(gamma, drops);
  });
}

}  // namespace

Schedule::Schedule(std::function<double(Index)> factor) : factor_(std::move(factor)) {}

double Schedule::factor(Index step) const {
  OptionChecks("schedule").at_least(0, "the step", step);
  const double value = factor_ ? factor_(step) : 1;
  if (!(value >= 0) || std::isinf(value)) {
    refuse("schedule: the factor at step {} is {}, but must be finite and not negative", step,
           value);
  }
  return value;
}

Schedule constant_schedule(double factor) {
  OptionChecks("constant_schedule").not_negative("factor", factor);
  return Schedule([factor](Index /*step*/) { return factor; });
}

Schedule step_schedule(Index step_size, double gamma) {
  return decay("step_schedule", step_size, gamma);
}

Schedule exponential_schedule(double gamma) { return decay("exponential_schedule", 1, gamma); }

Schedule linear_schedule(Index steps, RampOptions options) {
  return ramp("linear_schedule", steps, options, [](double passed) { return passed; });
}

Schedule cosine_schedule(Index steps, RampOptions options) {
  return ramp("cosine_schedule", steps, options,
              [](double passed) { return (1 - std::cos(std::numbers::pi * passed)) / 2; });
}

Schedule warmup_schedule(Index steps, Schedule then) {
  OptionChecks("warmup_schedule").at_least(0, "steps", steps);
  return Schedule([steps, then = std::move(then)](Index step) {
    return step < steps ? then.factor(0) * ratio(step + 1, steps) : then.factor(step - steps);
  });
}

Schedule sequence_schedule(std::vector<SchedulePhase> phases) {
  if (phases.empty()) refuse("sequence_schedule: there must be at least one phase");
  for (std::size_t i = 0; i + 1 < phases.size(); ++i) {
    OptionChecks("sequence_schedule")
        .at_least(1, fmt::format("the steps of phase {}", i + 1), phases[i].steps);
  }
  return Schedule([phases = std::move(phases)](Index step) {
    auto phase = phases.begin();
    for (; phase + 1 != phases.end() && step >= phase->steps; ++phase) step -= phase->steps;
    return phase->schedule.factor(step);
  });
}

}  // namespace tegula::nn
