// QR, eigenvalues or SVD of a resident matrix. Arguments: those of `OrthogonalWork`.

#include <tegula/orthogonal.hpp>
#include <tegula/tegula.hpp>

#include "common/orthogonal.hpp"

namespace bench {
namespace {

using tegula::Tensor;

/// The first result is what the checksum is taken from.
std::vector<Tensor> factorise(const std::string& name, const Tensor& a) {
  if (name == "qr") return {tegula::qr(a, {.mode = "r"}).r};
  if (name == "eigvalsh") return {tegula::eigvalsh(a)};
  if (name == "svdvals") return {tegula::svdvals(a)};
  if (name == "eigh") {
    const auto [values, vectors] = tegula::eigh(a);
    return {values, vectors};
  }
  require(name == "svd", "there is no such factorisation");
  const auto [u, s, vh] = tegula::svd(a, {.full_matrices = false});
  return {s, u, vh};
}

/// Makes the matrix anew, since replicas left by an earlier run would hide the transfers.
double time_once(const OrthogonalWork& f, double& checksum) {
  const auto element = [&f](Index i, Index j) { return f.element(i, j); };
  const Tensor a = tegula::keep(
      tegula::from_vector(tabulate<double>(f.rows, f.columns, element), {f.rows, f.columns}));
  tegula::synchronize();
  std::vector<Tensor> results;
  const double seconds = seconds_of([&] {
    results = factorise(f.name, a);
    // A transposed or newly cut result would otherwise be left for its first reader to make.
    for (Tensor& result : results) result = tegula::keep(std::move(result));
    tegula::synchronize();
  });
  const Tensor values = f.name == "qr" ? tegula::diagonal(results[0]) : results[0];
  checksum = tegula::sum(tegula::abs(values)).item<double>();
  return seconds;
}

void program(const Arguments& arguments) {
  const OrthogonalWork work(arguments);
  const tegula::Session session({.threads = 1});
  if (rank() != 0) return;
  double checksum = 0;
  report("seconds", best_of(work.runs, [&] { return time_once(work, checksum); }));
  report("checksum", checksum);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
