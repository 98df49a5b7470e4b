#pragma once

#include <algorithm>
#include <array>

#include "common/product.hpp"

// What the ScaLAPACK programs share. Each is one source, so this may define a function.

// ScaLAPACK ships no C header.
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);

/// Replaces the library's panel width of 32, which halves its speed.
// NOLINTNEXTLINE(misc-definitions-in-headers)
int pilaenv_(const int* /*context*/, const char* /*precision*/) { return 256; }
}

namespace bench {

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
  ProcessGrid(int height, int block)
      : rows{block, height, rank() / (ranks() / height)},
        columns{block, ranks() / height, rank() % (ranks() / height)} {
    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "Row", rows.processes, columns.processes);
  }
  ProcessGrid(const ProcessGrid&) = delete;
  ProcessGrid& operator=(const ProcessGrid&) = delete;
  ~ProcessGrid() { Cblacs_gridexit(context); }

  int context = 0;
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

}  // namespace bench
