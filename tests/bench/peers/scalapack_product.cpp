// ScaLAPACK's p?gemm. Arguments: those of `Product`, then GRID_ROWS BLOCK.

#include "common/product.hpp"
#include "peers/scalapack.hpp"

template <class T>
using Gemm = void(const char* transpose_a, const char* transpose_b, const int* m, const int* n,
                  const int* k, const T* alpha, const T* a, const int* a_row, const int* a_column,
                  const int* a_layout, const T* b, const int* b_row, const int* b_column,
                  const int* b_layout, const T* beta, T* c, const int* c_row, const int* c_column,
                  const int* c_layout);

extern "C" {
Gemm<float> psgemm_;
Gemm<double> pdgemm_;
}

namespace bench {
namespace {

template <class T>
double time_product(const Product& p, const ProcessGrid& grid, Gemm<T>* gemm) {
  const auto m = static_cast<int>(p.m);
  const auto n = static_cast<int>(p.n);
  const auto k = static_cast<int>(p.k);
  const Matrix<T> a(grid, m, k, [&](Index i, Index j) { return p.a(i, j); });
  const Matrix<T> b(grid, k, n, [&](Index i, Index j) { return p.b(i, j); });
  Matrix<T> c(grid, m, n, [](Index, Index) { return 0; });
  const T one = 1;
  const T zero = 0;
  const int first = 1;
  const double seconds = best_of(p.runs, [&] {
    return seconds_on_all_ranks([&] {
      gemm("N", "N", &m, &n, &k, &one, a.elements.data(), &first, &first, a.layout.data(),
           b.elements.data(), &first, &first, b.layout.data(), &zero, c.elements.data(), &first,
           &first, c.layout.data());
    });
  });
  sample(c.rows, c.columns, [&](Index i, Index j) {
    p.check(c.elements[j * c.rows + i], p.c(grid.rows.global(i), grid.columns.global(j), 0, k));
  });
  return seconds;
}

void program(const Arguments& arguments) {
  const Product product(arguments);
  const ProcessGrid grid(std::stoi(arguments.at(6)), std::stoi(arguments.at(7)));
  report("seconds", product.single ? time_product<float>(product, grid, psgemm_)
                                   : time_product<double>(product, grid, pdgemm_));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::one, bench::program);
}
