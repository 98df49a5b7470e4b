// ScaLAPACK's p?gemm. Arguments: those of `Product`, then GRID_ROWS BLOCK.

#include <array>

#include "common/product.hpp"

template <class T>
using Gemm = void(const char* transpose_a, const char* transpose_b, const int* m, const int* n,
                  const int* k, const T* alpha, const T* a, const int* a_row, const int* a_column,
                  const int* a_layout, const T* b, const int* b_row, const int* b_column,
                  const int* b_layout, const T* beta, T* c, const int* c_row, const int* c_column,
                  const int* c_layout);

// ScaLAPACK ships no C header.
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);
Gemm<float> psgemm_;
Gemm<double> pdgemm_;

/// Replaces the library's panel width of 32, which halves its speed.
int pilaenv_(const int* /*context*/, const char* /*precision*/) { return 256; }
}

namespace bench {
namespace {

/// This process's place along one axis of a block-cyclic layout.
struct Cyclic {
  Index global(Index local) const {
    return (local / block * processes + position) * block + local % block;
  }
  Index local_length(Index length) const {
    Index count = 0;
    while (global(count) < length) ++count;
    return count;
  }

  int block;
  int processes;
  int position;
};

struct ProcessGrid {
  int context;
  Cyclic rows;
  Cyclic columns;
};

/// This process's part of a matrix, in column-major order.
template <class T>
struct Matrix {
  template <class Element>
  Matrix(const ProcessGrid& grid, int m, int n, Element element)
      : rows(static_cast<int>(grid.rows.local_length(m))),
        columns(static_cast<int>(grid.columns.local_length(n))),
        layout{1, grid.context, m, n, grid.rows.block, grid.columns.block, 0, 0, std::max(rows, 1)},
        elements(tabulate<T>(columns, rows, [&](Index j, Index i) {
          return element(grid.rows.global(i), grid.columns.global(j));
        })) {}

  int rows;
  int columns;
  std::array<int, 9> layout;
  std::vector<T> elements;
};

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
  const int rows = std::stoi(arguments.at(6));
  const int block = std::stoi(arguments.at(7));
  const int columns = ranks() / rows;
  ProcessGrid grid{0, {block, rows, rank() / columns}, {block, columns, rank() % columns}};
  Cblacs_get(-1, 0, &grid.context);
  Cblacs_gridinit(&grid.context, "Row", rows, columns);
  report("seconds", product.single ? time_product<float>(product, grid, psgemm_)
                                   : time_product<double>(product, grid, pdgemm_));
  Cblacs_gridexit(grid.context);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::one, bench::program);
}
