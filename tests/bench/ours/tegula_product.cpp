// A product of resident operands through Tegula. Arguments: those of `Product`.

#include <tegula/tegula.hpp>

#include "common/product.hpp"

namespace bench {
namespace {

using tegula::Tensor;

template <class T, class Element>
Tensor resident(Index rows, Index columns, Element element) {
  Tensor x =
      tegula::keep(tegula::from_vector(tabulate<T>(rows, columns, element), {rows, columns}));
  tegula::synchronize();
  return x;
}

/// Makes the operands anew, since replicas left by an earlier run would hide the transfers.
template <class T>
double time_product(const Product& p) {
  const Tensor b = resident<T>(p.k, p.n, [&](Index i, Index j) { return p.b(i, j); });
  const Tensor a =
      p.gram ? Tensor() : resident<T>(p.m, p.k, [&](Index i, Index j) { return p.a(i, j); });
  Tensor c;
  const double seconds = seconds_of([&] {
    c = tegula::matmul(p.gram ? b.T() : a, b);
    tegula::synchronize();
  });
  const std::vector<T> elements = c.to_vector<T>();
  sample(p.m, p.n, [&](Index i, Index j) { p.check(elements[i * p.n + j], p.c(i, j, 0, p.k)); });
  return seconds;
}

void program(const Arguments& arguments) {
  const Product product(arguments);
  tegula::Session session({.threads = 1});
  if (rank() == 0) {
    const auto timed_run = product.single ? time_product<float> : time_product<double>;
    report("seconds", best_of(product.runs, [&] { return timed_run(product); }));
  }
  Index spilled = 0;
  for (const tegula::RankStats& stats : session.finish().per_rank) spilled += stats.spilled_bytes;
  report("spilled_bytes", static_cast<double>(spilled));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
