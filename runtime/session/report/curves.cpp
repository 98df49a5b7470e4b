#include "session/report/curves.hpp"

#include <cmath>
#include <mutex>

namespace tegula::watching {
namespace {

// After a stall, the report is written beside the program's thread.
std::mutex mutex;
std::vector<Curve> latest;

}  // namespace

void report_curves(std::vector<Curve> curves) {
  for (Curve& curve : curves) {
    std::erase_if(curve.points, [](Curve::Point point) { return !std::isfinite(point.value); });
  }
  std::erase_if(curves, [](const Curve& curve) { return curve.points.empty(); });
  const std::lock_guard lock(mutex);
  latest = std::move(curves);
}

std::vector<Curve> reported_curves() {
  const std::lock_guard lock(mutex);
  return latest;
}

}  // namespace tegula::watching
