#include <cmath>

#include "kernels/cpu/orthogonal/doubles.hpp"
#include "kernels/cpu/orthogonal/merge_tree.hpp"
#include "kernels/cpu/orthogonal/reflections.hpp"

namespace tegula {
namespace {

using View = blas::View<double>;

void rotate(View x, Index first, Index second, double cosine, double sine) {
  for (Index j = 0; j < x.columns; ++j) {
    const double kept = x(first, j);
    x(first, j) = cosine * kept + sine * x(second, j);
    x(second, j) = cosine * x(second, j) - sine * kept;
  }
}

void copy_row(View from, Index row, View to, Index to_row) {
  std::copy_n(&from(row, 0), from.columns, &to(to_row, 0));
}

/// One merge of a `MergeTree`. Its rows count from `first`.
struct Merge {
  Index first;
  Index left_size;
  Index size;
  /// The number under which the tree lists it.
  Index number;
  /// Where its part starts in the arrays that have one column a level, and in those with two.
  Index single;
  Index paired;
  /// Its matrix has one more column than rows.
  bool is_wide;
};

/// Makes some columns of U or V, by taking those of the identity from the root of the tree down to
/// the leaves. No merge's matrix exists whole, and each strip is made on its own, yet all are
/// orthogonal, since they are columns of one product.
class Strip {
 public:
  Strip(const MergeTree& tree, const BandVectors& wanted)
      : tree_(tree),
        // The tree is of the band's transpose.
        is_v_(!wanted.right),
        memory_(wanted.count, 2 * wanted.band.order + BandVectors::block),
        vectors_(wanted.band.order, BandVectors::block) {
    const Index n = wanted.band.order;
    const View all = memory_.view().transposed();
    x_ = all.row_range(0, n);
    spare_ = all.row_range(n, 2 * n);
    factors_ = all.row_range(2 * n, all.rows);
    for (Index j = 0; j < wanted.count; ++j) x_(tree.order[wanted.first + j], j) = 1;
  }

  View make() {
    const int levels = tree_.summary->levels;
    if (levels == 0) apply_leaf(0, x_.rows);
    Index number = 0;
    for (int level = 0; level < levels; ++level) {
      const Index last = (Index{2} << level) - 2;
      for (Index node = last; node >= last / 2; --node) {
        const Index left = tree_.left_sizes[node];
        const Index right = tree_.right_sizes[node];
        const Index first = tree_.centres[node] - 1 - left;
        const Index offset = level * tree_.stride;
        const bool is_wide = is_v_ && node != last;
        apply(
            {first, left, left + right + 1, number++, first + offset, first + 2 * offset, is_wide});
        if (level + 1 < levels) continue;
        apply_leaf(first, left + (is_v_ ? 1 : 0));
        apply_leaf(first + left + 1, right + (is_wide ? 1 : 0));
      }
    }
    return x_;
  }

 private:
  void apply_leaf(Index first, Index size) {
    const View stored{(is_v_ ? tree_.leaf_vt : tree_.leaf_u) + first, size, size, 1, tree_.stride};
    const View rows = x_.row_range(first, first + size);
    blas::gemm(1, is_v_ ? stored.transposed() : stored, rows, 0, spare_.row_range(0, size));
    blas::copy(spare_.row_range(0, size), rows);
  }

  void apply(const Merge& merge) {
    const Index size = merge.size + (merge.is_wide ? 1 : 0);
    const View rows = x_.row_range(merge.first, merge.first + size);
    const Index kept = tree_.undeflated[merge.number];
    multiply(merge, rows.row_range(0, kept), spare_.row_range(0, kept));
    blas::copy(rows.row_range(kept, size), spare_.row_range(kept, size));
    if (merge.is_wide) {
      rotate(spare_, 0, merge.size, tree_.cosines[merge.number], tree_.sines[merge.number]);
      copy_row(spare_, merge.size, rows, merge.size);
    }
    copy_row(spare_, 0, rows, merge.left_size);
    for (Index i = 1; i < merge.size; ++i) {
      copy_row(spare_, i, rows, tree_.permutation[merge.single + i] - 1);
    }
    for (Index i = merge.paired + tree_.rotation_counts[merge.number]; i-- > merge.paired;) {
      const Index next = i + tree_.stride;
      rotate(rows, tree_.rotated_rows[next] - 1, tree_.rotated_rows[i] - 1, tree_.rotations[next],
             -tree_.rotations[i]);
    }
  }

  /// `to` = the vectors of the merge's secular equation times `from`, whose rows are often zeros.
  void multiply(const Merge& merge, View from, View to) {
    blas::fill(to, 0);
    const View vectors = vectors_.view().row_range(0, to.rows);
    for (Index row = 0; row < from.rows;) {
      Index count = 0;
      for (; row < from.rows && count < BandVectors::block; ++row) {
        const double* line = &from(row, 0);
        if (std::all_of(line, line + from.columns, [](double x) { return x == 0; })) continue;
        make_vector(merge, row, from.rows, &vectors(0, count));
        copy_row(from, row, factors_, count++);
      }
      if (count > 0) {
        blas::panel_gemm(1, vectors.column_range(0, count), factors_.row_range(0, count), 1, to);
      }
    }
  }

  /// Each distance from a pole to root `j` is taken by way of a neighbouring pole, without
  /// cancellation. That is what makes the vectors orthogonal.
  void make_vector(const Merge& merge, Index j, Index length, double* vector) const {
    const double* weights = tree_.weights + merge.single;
    if (length == 1) {
      vector[0] = !is_v_ && weights[0] < 0 ? -1 : 1;
      return;
    }
    const double* poles = tree_.roots_and_poles + merge.paired + tree_.stride;
    const double root = tree_.roots_and_poles[merge.paired + j];
    const auto fill = [&](Index first, Index end, double neighbour, double gap) {
      for (Index i = first; i < end; ++i) {
        vector[i] = weights[i] / (((poles[i] - neighbour) - gap) * (poles[i] + root));
      }
    };
    fill(0, j + 1, poles[j], tree_.gaps_below[merge.single + j]);
    if (j + 1 < length) fill(j + 1, length, poles[j + 1], tree_.gaps_above[merge.paired + j]);
    if (!is_v_) {
      for (Index i = 1; i < length; ++i) vector[i] *= poles[i];
      vector[0] = -1;
    }
    const double scale = 1 / std::sqrt(reflections<double>().dot(vector, vector, length));
    for (Index i = 0; i < length; ++i) vector[i] *= scale;
  }

  const MergeTree& tree_;
  bool is_v_;
  Doubles memory_;
  Doubles vectors_;
  View x_{};
  View spare_{};
  View factors_{};
};

void run_vectors(const BandVectors& wanted, const KernelCall& call) {
  const MergeTree tree(wanted.band, call.inputs[0]);
  if (tree.summary->is_finite == 0) return fill_outputs_with_nan(wanted.band.dtype, call);
  write_tile(Strip(tree, wanted).make(), wanted.band.dtype, call.outputs[0]);
}

const KernelEntry<BandVectors, run_vectors> entry;

}  // namespace
}  // namespace tegula
