#pragma once

#include <functional>
#include <vector>

#include <tegula/shape.hpp>

namespace tegula::nn {

/// How the learning rate changes: a factor on the optimiser's `lr` for each step, counted from 0.
/// It depends on the step alone, so a run that resumes needs only its count of steps.
class Schedule {
 public:
  /// The factor is always 1.
  Schedule() = default;
  /// For a schedule of your own.
  explicit Schedule(std::function<double(Index step)> factor);

  /// Refuses a negative step, and a factor that is negative or not finite.
  double factor(Index step) const;
  double rate(Index step, double lr) const { return lr * factor(step); }

 private:
  std::function<double(Index)> factor_;
};

/// The same factor at every step.
Schedule constant_schedule(double factor = 1);
/// Multiplies by `gamma` after each `step_size` steps.
Schedule step_schedule(Index step_size, double gamma = 0.1);
/// Multiplies by `gamma` after each step.
Schedule exponential_schedule(double gamma);

struct RampOptions {
  double start_factor{1};  ///< At step 0.
  double end_factor{0};    ///< From step `steps` on.
};
/// A straight line over `steps` steps.
Schedule linear_schedule(Index steps, RampOptions options = {});
/// Half a period of a cosine.
Schedule cosine_schedule(Index steps, RampOptions options = {});

/// Rises evenly from `1 / steps` of the first factor of `then` to all of it. `then` follows, and
/// counts its steps from 0.
Schedule warmup_schedule(Index steps, Schedule then = {});

struct SchedulePhase {
  Schedule schedule{};
  Index steps{};  ///< The last phase never ends, and needs none.
};
/// One phase after another, each of which counts its steps from 0.
Schedule sequence_schedule(std::vector<SchedulePhase> phases);

}  // namespace tegula::nn
