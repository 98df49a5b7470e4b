#include "kernels/cpu/orthogonal/merge_tree.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/cpu/orthogonal/doubles.hpp"

// LAPACKE has no wrappers for these.
extern "C" {
void dlasdt_(const int* n, int* levels, int* nodes, int* centres, int* left_sizes, int* right_sizes,
             const int* leaf);
void dlasda_(const int* compact, const int* leaf, const int* n, const int* extra_column, double* d,
             double* e, double* u, const int* stride, double* vt, int* k, double* difl,
             double* difr, double* z, double* poles, int* givptr, int* givcol,
             const int* integer_stride, int* perm, double* givnum, double* c, double* s,
             double* work, int* integer_work, int* info);
}

namespace tegula {
namespace {

constexpr int leaf = DivideBand::leaf;

void scale_to_one(double* d, double* e, Index n) {
  double largest = 0;
  for (Index i = 0; i < n; ++i) largest = std::max({largest, std::abs(d[i]), std::abs(e[i])});
  if (largest == 0) return;
  for (Index i = 0; i < n; ++i) {
    d[i] /= largest;
    e[i] /= largest;
  }
}

/// Replaces a tridiagonal T by the bidiagonal B with BᵀB = T + shift, whose right singular vectors
/// are T's eigenvectors. The shift is of T's own size, and so are the rounding errors.
void shift_and_factor(double* d, double* e, Index n) {
  constexpr double margin = 1.0 / 16;
  double lowest = std::numeric_limits<double>::infinity();
  for (Index i = 0; i < n; ++i) {
    lowest = std::min(lowest, d[i] - std::abs(e[i]) - (i > 0 ? std::abs(e[i - 1]) : 0));
  }
  for (Index i = 0; i < n; ++i) {
    d[i] = std::sqrt(d[i] - lowest + margin - (i > 0 ? e[i - 1] * e[i - 1] : 0));
    e[i] /= d[i];
  }
}

void run_divide(const DivideBand& divide, const KernelCall& call) {
  const Band& band = divide.band;
  std::fill_n(call.outputs[0].data, call.outputs[0].size, std::byte{});
  const MergeTree tree(band, call.outputs[0]);
  Diagonals diagonals(band, call.inputs[0]);
  if (!diagonals.is_finite()) return;
  tree.summary->is_finite = 1;
  const auto n = static_cast<int>(band.order);
  double* d = diagonals.main.data();
  double* e = diagonals.below.data();
  scale_to_one(d, e, n);
  if (band.symmetric) shift_and_factor(d, e, n);
  // A merge divides by its largest element, so none may be all zeros.
  constexpr double least = std::numeric_limits<double>::epsilon() / 2;
  for (int i = 0; i < n; ++i) d[i] = std::copysign(std::max(std::abs(d[i]), least), d[i]);

  if (n > leaf) {
    int nodes = 0;
    dlasdt_(&n, &tree.summary->levels, &nodes, tree.centres, tree.left_sizes, tree.right_sizes,
            &leaf);
  } else {
    for (Index i = 0; i < n; ++i) tree.leaf_u[i * (tree.stride + 1)] = 1;
    std::copy_n(tree.leaf_u, n * tree.stride, tree.leaf_vt);
  }
  const int yes = 1;
  const int no = 0;
  const auto stride = static_cast<int>(tree.stride);
  Doubles work(6 * tree.stride + Index{leaf + 1} * (leaf + 1), 1);
  std::vector<int> integer_work(static_cast<std::size_t>(7 * tree.stride));
  int info = 0;
  dlasda_(&yes, &leaf, &n, &no, d, e, tree.leaf_u, &stride, tree.leaf_vt, tree.undeflated,
          tree.gaps_below, tree.gaps_above, tree.weights, tree.roots_and_poles,
          tree.rotation_counts, tree.rotated_rows, &stride, tree.permutation, tree.rotations,
          tree.cosines, tree.sines, work.data(), integer_work.data(), &info);
  check_lapack(info, "dlasda");
  std::iota(tree.order, tree.order + n, 0);
  std::stable_sort(tree.order, tree.order + n,
                   [&](int i, int j) { return band.symmetric ? d[i] < d[j] : d[i] > d[j]; });
}

const KernelEntry<DivideBand, run_divide> entry;

}  // namespace

MergeTree::MergeTree(const Band& band, TileBytes tile) : stride(band.order + 1) {
  const Index levels = DivideBand{band}.levels();
  std::byte* next = tile.data;
  const auto carve = [&]<class T>(T*& array, Index columns) {
    array = reinterpret_cast<T*>(next);
    next += columns * stride * Index{sizeof(T)};
  };
  carve(leaf_u, leaf);
  carve(leaf_vt, leaf + 1);
  for (double** array : {&gaps_below, &weights}) carve(*array, levels);
  for (double** array : {&gaps_above, &roots_and_poles, &rotations}) carve(*array, 2 * levels);
  for (double** array : {&cosines, &sines}) carve(*array, 1);
  carve(rotated_rows, 2 * levels);
  carve(permutation, levels);
  for (int** array : {&undeflated, &rotation_counts, &centres, &left_sizes, &right_sizes, &order}) {
    carve(*array, 1);
  }
  carve(summary, 1);
}

}  // namespace tegula
