#pragma once

#include <string>
#include <vector>

namespace tegula::watching {

/// A learning curve. Those of one chart share their axes.
struct Curve {
  struct Point {
    double epoch;
    double value;
  };

  std::string chart;
  std::string name;
  std::vector<Point> points{};
};

/// Replaces the curves of the running session's report. Points that are not finite are left out.
void report_curves(std::vector<Curve> curves);
std::vector<Curve> reported_curves();

}  // namespace tegula::watching
