// ScaLAPACK's pdpotrf and pdgetrf. Arguments: those of `Factorization`, then L|U GRID_ROWS BLOCK.

#include <mpi.h>

#include <cmath>

#include "common/factorization.hpp"
#include "peers/scalapack.hpp"

extern "C" {
void pdpotrf_(const char* triangle, const int* n, double* a, const int* row, const int* column,
              const int* layout, int* info, std::size_t triangle_length);
void pdgetrf_(const int* m, const int* n, double* a, const int* row, const int* column,
              const int* layout, int* pivots, int* info);
}

namespace bench {
namespace {

double log_of_diagonal(const Matrix<double>& a, const ProcessGrid& grid) {
  double sum = 0;
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = 0; i < a.rows; ++i) {
      if (grid.rows.global(i) != grid.columns.global(j)) continue;
      sum += std::log(std::abs(a.elements[j * a.rows + i]));
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

void program(const Arguments& arguments) {
  const Factorization work(arguments);
  const char* triangle = arguments.at(3).c_str();
  const ProcessGrid grid(std::stoi(arguments.at(4)), std::stoi(arguments.at(5)));
  const auto n = static_cast<int>(work.n);
  const Matrix<double> given(grid, n, n, [&](Index i, Index j) { return work.a(i, j); });
  Matrix<double> a = given;
  std::vector<int> pivots(a.rows + grid.rows.block);
  const int first = 1;
  int info = 0;
  const auto factor = [&] {
    if (work.is_cholesky) {
      pdpotrf_(triangle, &n, a.elements.data(), &first, &first, a.layout.data(), &info, 1);
    } else {
      pdgetrf_(&n, &n, a.elements.data(), &first, &first, a.layout.data(), pivots.data(), &info);
    }
  };
  report("seconds", best_of(work.runs, [&] {
           a = given;
           return seconds_on_all_ranks(factor);
         }));
  require(info == 0, "the factorisation failed");
  report("logdet", (work.is_cholesky ? 2 : 1) * log_of_diagonal(a, grid));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::one, bench::program);
}
