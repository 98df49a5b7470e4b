#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <iostream>

#include "checks.hpp"

namespace {
int failures = 0;
}

void expect(bool holds, const Place& place) {
  if (holds) return;
  std::cerr << place.text << ": the check failed\n";
  ++failures;
}

void expect(const tegula::Tensor& x, const std::vector<double>& elements, const Place& place) {
  const auto found = astype(x, tegula::DType::float64).to_vector<double>();
  const auto is_near = [](double a, double b) {
    return std::abs(a - b) <= 1e-5 * (1 + std::abs(b));
  };
  const bool holds =
      std::equal(found.begin(), found.end(), elements.begin(), elements.end(), is_near);
  expect(holds, place);
  if (!holds) std::cerr << x << '\n';
}

int main(int argc, char** argv) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::temp_directory_path() / ("tegula-0.1-" + std::to_string(getpid()));
  fs::create_directory(folder);
  fs::current_path(folder);
  use_runtime();
  const int status = tegula::run(argc, argv, [] {
    for (const auto part :
         {use_elementwise, use_arrays, use_linear_algebra, use_gradients, use_network_ops,
          use_executables, use_named_graphs, use_models, use_layers, use_training, use_files}) {
      part();
    }
  });
  fs::remove_all(folder);
  return status != 0 || failures > 0;
}
