// Tegula's side of peers/one_core.py. Arguments: `chain ELEMENTS` or `csv PATH`.

#include <tegula/tegula.hpp>

#include "common/product.hpp"

namespace bench {
namespace {

using tegula::Tensor;

/// From `first` towards `first + rise` in equal steps.
Tensor ramp(Index count, double first, double rise) {
  const auto element = [&](Index /*row*/, Index i) {
    return first + rise * static_cast<double>(i) / static_cast<double>(count);
  };
  return tegula::keep(tegula::from_vector(tabulate<double>(1, count, element), {count}));
}

void time_chain(Index count) {
  const Tensor x = ramp(count, -1, 2);
  const Tensor y = ramp(count, 1, -1);
  tegula::synchronize();
  double total = 0;
  const auto chain = [&] { total = sum(sqrt(abs(x * y + x)) - y).item<double>(); };
  report("seconds", best_of(2, [&] { return seconds_of(chain); }));
  report("value", total);
}

void time_csv(const std::string& path) {
  Tensor table;
  report("seconds", seconds_of([&] {
           table = tegula::keep(tegula::load(path));
           tegula::synchronize();
         }));
  report("value", sum(abs(table)).item<double>());
}

void program(const Arguments& arguments) {
  tegula::Session session({.threads = 1});
  if (rank() == 0 && arguments.at(0) == "chain") time_chain(std::stol(arguments.at(1)));
  if (rank() == 0 && arguments.at(0) == "csv") time_csv(arguments.at(1));
  session.finish();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
