// ScaLAPACK's QR, eigenvalues or SVD. Arguments: those of `OrthogonalWork`, then GRID_ROWS BLOCK
// ROUTINE. The routine is one of pdgeqrf, pdsyev, pdsyevr, pdsyevd and pdgesvd.

#include <cmath>

#include "common/orthogonal.hpp"
#include "peers/scalapack.hpp"

using Int = const int*;
using Letter = const char*;

// Each matrix comes with its first row, its first column and its layout. The last arguments are the
// lengths of the letters.
extern "C" {
void Cdgsum2d(int context, const char* scope, const char* topology, int rows, int columns,
              double* a, int stride, int to_row, int to_column);
void pdgeqrf_(Int m, Int n, double* a, Int, Int, Int, double* tau, double* work, Int, int* info);
void pdsyev_(Letter job, Letter triangle, Int n, double* a, Int, Int, Int, double* w, double* z,
             Int, Int, Int, double* work, Int, int* info, std::size_t, std::size_t);
void pdsyevd_(Letter job, Letter triangle, Int n, double* a, Int, Int, Int, double* w, double* z,
              Int, Int, Int, double* work, Int, int* integer_work, Int, int* info, std::size_t,
              std::size_t);
void pdsyevr_(Letter job, Letter range, Letter triangle, Int n, double* a, Int, Int, Int,
              const double* low, const double* high, Int first, Int last, int* values, int* vectors,
              double* w, double* z, Int, Int, Int, double* work, Int, int* integer_work, Int,
              int* info, std::size_t, std::size_t, std::size_t);
void pdgesvd_(Letter left, Letter right, Int m, Int n, double* a, Int, Int, Int, double* s,
              double* u, Int, Int, Int, double* vt, Int, Int, Int, double* work, Int, int* info,
              std::size_t, std::size_t);
}

namespace bench {
namespace {

/// One run, with its matrices and work space.
class Run {
 public:
  Run(const OrthogonalWork& f, const ProcessGrid& grid, std::string routine)
      : grid_(grid),
        routine_(std::move(routine)),
        job_(f.name == "eigh" || f.name == "svd" ? "V" : "N"),
        m_(static_cast<int>(f.rows)),
        n_(static_cast<int>(f.columns)),
        a_(grid, m_, n_, [&f](Index i, Index j) { return f.element(i, j); }),
        u_(a_),
        vt_(grid, n_, n_, [](Index, Index) { return 0; }),
        values_(f.columns) {
    call(-1, -1);
    // More than the least lets the eigenvalue routines take their faster reduction.
    const Index spare = routine_.starts_with("pdsy") ? f.rows * (f.rows + 1000) : 0;
    work_.resize(static_cast<Index>(work_[0]) + spare);
    integer_work_.resize(integer_work_[0] + 1);
  }

  void factorise() { call(static_cast<int>(work_.size()), static_cast<int>(integer_work_.size())); }

  double checksum() const {
    double sum = 0;
    if (routine_ != "pdgeqrf") {
      for (const double value : values_) sum += std::abs(value);
      return sum;
    }
    for (Index j = 0; j < a_.columns; ++j) {
      for (Index i = 0; i < a_.rows && grid_.rows.global(i) < n_; ++i) {
        if (grid_.rows.global(i) == grid_.columns.global(j)) {
          sum += std::abs(a_.elements[j * a_.rows + i]);
        }
      }
    }
    Cdgsum2d(grid_.context, "All", " ", 1, 1, &sum, 1, -1, -1);
    return sum;
  }

 private:
  /// Rooms of -1 ask for the sizes of the work spaces.
  void call(int room, int integer_room) {
    const int one = 1;
    double* a = a_.elements.data();
    double* u = u_.elements.data();
    double* w = values_.data();
    double* work = work_.data();
    Int layout = a_.layout.data();
    int info = 0;
    if (routine_ == "pdgeqrf") {
      pdgeqrf_(&m_, &n_, a, &one, &one, layout, w, work, &room, &info);
    } else if (routine_ == "pdsyev") {
      pdsyev_(job_, "L", &n_, a, &one, &one, layout, w, u, &one, &one, layout, work, &room, &info,
              1, 1);
    } else if (routine_ == "pdsyevd") {
      pdsyevd_(job_, "L", &n_, a, &one, &one, layout, w, u, &one, &one, layout, work, &room,
               integer_work_.data(), &integer_room, &info, 1, 1);
    } else if (routine_ == "pdsyevr") {
      const double unused = 0;
      int values = 0;
      int vectors = 0;
      pdsyevr_(job_, "A", "L", &n_, a, &one, &one, layout, &unused, &unused, &one, &n_, &values,
               &vectors, w, u, &one, &one, layout, work, &room, integer_work_.data(), &integer_room,
               &info, 1, 1, 1);
    } else {
      require(routine_ == "pdgesvd", "there is no such routine");
      pdgesvd_(job_, job_, &m_, &n_, a, &one, &one, layout, w, u, &one, &one, layout,
               vt_.elements.data(), &one, &one, vt_.layout.data(), work, &room, &info, 1, 1);
    }
    require(info == 0, routine_ + " failed");
  }

  const ProcessGrid& grid_;
  std::string routine_;
  Letter job_;
  int m_;
  int n_;
  Matrix<double> a_;
  Matrix<double> u_;
  Matrix<double> vt_;
  std::vector<double> values_;
  std::vector<double> work_ = std::vector<double>(16);
  std::vector<int> integer_work_ = std::vector<int>(16);
};

void program(const Arguments& arguments) {
  const OrthogonalWork work(arguments);
  const ProcessGrid grid(std::stoi(arguments.at(4)), std::stoi(arguments.at(5)));
  double checksum = 0;
  report("seconds", best_of(work.runs, [&] {
           Run run(work, grid, arguments.at(6));
           const double seconds = seconds_on_all_ranks([&] { run.factorise(); });
           checksum = run.checksum();
           return seconds;
         }));
  report("checksum", checksum);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::one, bench::program);
}
