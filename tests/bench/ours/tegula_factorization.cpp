// Factors of a resident matrix through Tegula. Arguments: those of `Factorization`.

#include <tegula/linalg.hpp>
#include <tegula/tegula.hpp>

#include "common/factorization.hpp"

namespace bench {
namespace {

using namespace tegula;

/// The matrix has the default tiles and stays, so the time includes cutting a copy of it.
double time_factors(const Factorization& work, const std::vector<double>& elements,
                    double& logdet) {
  const Tensor a = keep(from_vector(elements, {work.n, work.n}));
  synchronize();
  LuResult factors;
  const double seconds = seconds_of([&] {
    factors = work.is_cholesky ? LuResult{{}, cholesky(a), {}} : lu(a);
    synchronize();
  });
  if (work.is_cholesky) factors = {arange(work.n), factors.l, factors.l.T()};
  const Tensor probe = normal({work.n}, {.seed = 1});
  const Tensor image = take(matmul(a, probe), factors.perm);
  const Tensor error = matmul(factors.l, matmul(factors.u, probe)) - image;
  require((norm(error) / norm(image)).item<double>() < 1e-11, "the factors are wrong");
  logdet = sum(log(abs(diagonal(factors.l) * diagonal(factors.u)))).item<double>();
  return seconds;
}

void program(const Arguments& arguments) {
  const Factorization work(arguments);
  Session session({.threads = 1});
  if (rank() == 0) {
    const std::vector<double> elements =
        tabulate<double>(work.n, work.n, [&](Index i, Index j) { return work.a(i, j); });
    double logdet = 0;
    report("seconds", best_of(work.runs, [&] { return time_factors(work, elements, logdet); }));
    report("logdet", logdet);
  }
  session.finish();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
