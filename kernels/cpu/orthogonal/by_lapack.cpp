#include <lapacke.h>

#include <limits>

#include "kernels/cpu/orthogonal/doubles.hpp"

// LAPACKE has no wrapper for this one.
extern "C" void dlalsd_(const char* triangle, const int* leaf, const int* n, const int* sides,
                        double* d, double* e, double* b, const int* b_stride, const double* cutoff,
                        int* rank, double* work, int* integer_work, int* info,
                        std::size_t triangle_length);

namespace tegula {
namespace {

constexpr int layout = LAPACK_COL_MAJOR;

/// A kernel's first input.
struct Operand : Doubles {
  Operand(const SmallMatrix& matrix, const KernelCall& call)
      : Doubles(matrix.dtype, call.inputs[0], Frame::dense(matrix.rows, matrix.columns)),
        dtype(matrix.dtype),
        m(static_cast<int>(matrix.rows)),
        n(static_cast<int>(matrix.columns)),
        k(std::min(m, n)) {}

  DType dtype;
  int m;
  int n;
  int k;
};

void clear_below_diagonal(blas::View<double> a) {
  for (Index row = 1; row < a.rows; ++row) {
    for (Index column = 0; column < std::min(row, a.columns); ++column) a(row, column) = 0;
  }
}

void run_qr(const SmallQr& qr, const KernelCall& call) {
  Operand a(qr.matrix, call);
  if (!a.is_finite()) return fill_outputs_with_nan(a.dtype, call);
  Doubles tau(a.k, 1);
  // The plain wrappers would refuse a NaN that has come of an overflow.
  const int room = 32 * std::max(a.n, static_cast<int>(qr.q_columns));
  Doubles work(room, 1);
  check_lapack(LAPACKE_dgeqrf_work(layout, a.m, a.n, a.data(), a.m, tau.data(), work.data(), room),
               "dgeqrf");
  if (qr.q_columns > 0) {
    Doubles q(a.m, qr.q_columns);
    std::copy_n(a.data(), Index{a.m} * a.k, q.data());
    check_lapack(LAPACKE_dorgqr_work(layout, a.m, static_cast<int>(qr.q_columns), a.k, q.data(),
                                     a.m, tau.data(), work.data(), room),
                 "dorgqr");
    write_tile(q.view(), a.dtype, call.outputs[1]);
  }
  const blas::View<double> r = a.view().row_range(0, a.k);
  clear_below_diagonal(r);
  write_tile(r, a.dtype, call.outputs[0]);
}

void run_eigh(const SmallEigh& eigh, const KernelCall& call) {
  Operand a(eigh.matrix, call);
  clear_below_diagonal(a.view().transposed());
  if (!a.is_finite()) return fill_outputs_with_nan(a.dtype, call);
  const bool vectors = call.outputs.size() > 1;
  Doubles values(a.n, 1);
  check_lapack(LAPACKE_dsyevd(layout, vectors ? 'V' : 'N', 'L', a.n, a.data(), a.n, values.data()),
               "dsyevd");
  write_tile(values.view(), a.dtype, call.outputs[0]);
  if (vectors) write_tile(a.view(), a.dtype, call.outputs[1]);
}

void run_svd(const SmallSvd& svd, const KernelCall& call) {
  Operand a(svd.matrix, call);
  if (!a.is_finite()) return fill_outputs_with_nan(a.dtype, call);
  const bool vectors = call.outputs.size() > 1;
  Doubles values(a.k, 1);
  Doubles u(vectors ? a.m : 1, svd.full ? a.m : a.k);
  Doubles vh(svd.full ? a.n : a.k, vectors ? a.n : 1);
  const char job = svd.full ? 'A' : 'S';
  check_lapack(LAPACKE_dgesdd(layout, vectors ? job : 'N', a.m, a.n, a.data(), a.m, values.data(),
                              u.data(), u.stride(), vh.data(), vh.stride()),
               "dgesdd");
  write_tile(values.view(), a.dtype, call.outputs[0]);
  if (!vectors) return;
  write_tile(u.view(), a.dtype, call.outputs[1]);
  write_tile(vh.view(), a.dtype, call.outputs[2]);
}

/// Lets `solve` replace the right-hand sides in input 1 by `unknowns` rows of solutions. A side
/// that is not finite is kept from it, since LAPACK scales all by the largest, and gives NaN.
void solve_sides(const SmallMatrix& sides, Index unknowns, const KernelCall& call,
                 const auto& solve) {
  const Frame given = Frame::dense(sides.rows, sides.columns);
  Doubles b(std::max(sides.rows, unknowns), sides.columns);
  std::vector<Index> spoilt;
  for (Index j = 0; j < sides.columns; ++j) {
    Doubles side(sides.dtype, call.inputs[1], given.part(0, j, sides.rows, 1));
    if (side.is_finite()) {
      std::copy_n(side.data(), sides.rows, &b.view()(0, j));
    } else {
      spoilt.push_back(j);
    }
  }
  solve(b, static_cast<int>(sides.columns));
  for (const Index j : spoilt) {
    std::fill_n(&b.view()(0, j), unknowns, std::numeric_limits<double>::quiet_NaN());
  }
  write_tile(b.view().row_range(0, unknowns), sides.dtype, call.outputs[0]);
}

void run_lstsq(const SmallLstsq& lstsq, const KernelCall& call) {
  Operand a(lstsq.matrix, call);
  if (!a.is_finite()) return fill_outputs_with_nan(a.dtype, call);
  solve_sides({a.dtype, a.m, lstsq.sides}, a.n, call, [&](Doubles& b, int sides) {
    Doubles values(a.k, 1);
    int rank = 0;
    check_lapack(LAPACKE_dgelsd(layout, a.m, a.n, sides, a.data(), a.m, b.data(), b.stride(),
                                values.data(), lstsq.cutoff, &rank),
                 "dgelsd");
  });
}

void run_band_values(const BandValues& values, const KernelCall& call) {
  const Band& band = values.band;
  Diagonals diagonals(band, call.inputs[0]);
  if (!diagonals.is_finite()) return fill_outputs_with_nan(band.dtype, call);
  const auto n = static_cast<int>(band.order);
  double* d = diagonals.main.data();
  double* e = diagonals.below.data();
  if (band.symmetric) {
    check_lapack(LAPACKE_dsterf(n, d, e), "dsterf");
  } else {
    check_lapack(LAPACKE_dbdsqr(layout, 'U', n, 0, 0, 0, d, e, nullptr, 1, nullptr, 1, nullptr, 1),
                 "dbdsqr");
  }
  write_tile(diagonals.main.view(), band.dtype, call.outputs[0]);
}

void run_solve_band(const SolveBand& solve, const KernelCall& call) {
  const Band& band = solve.band;
  Diagonals diagonals(band, call.inputs[0]);
  if (!diagonals.is_finite()) return fill_outputs_with_nan(band.dtype, call);
  solve_sides(
      {band.dtype, band.order, solve.columns}, band.order, call, [&](Doubles& b, int sides) {
        const int leaf = DivideBand::leaf;
        const Index levels = DivideBand{band}.levels();
        const auto n = static_cast<int>(band.order);
        Doubles work(band.order + leaf, 9 + 2 * leaf + 8 * levels + sides);
        std::vector<int> integer_work(static_cast<std::size_t>(band.order * (3 * levels + 11)));
        int rank = 0;
        int info = 0;
        dlalsd_("L", &leaf, &n, &sides, diagonals.main.data(), diagonals.below.data(), b.data(), &n,
                &solve.cutoff, &rank, work.data(), integer_work.data(), &info, 1);
        check_lapack(info, "dlalsd");
      });
}

const KernelEntry<SmallQr, run_qr> qr_entry;
const KernelEntry<SmallEigh, run_eigh> eigh_entry;
const KernelEntry<SmallSvd, run_svd> svd_entry;
const KernelEntry<SmallLstsq, run_lstsq> lstsq_entry;
const KernelEntry<BandValues, run_band_values> band_values_entry;
const KernelEntry<SolveBand, run_solve_band> solve_band_entry;

}  // namespace
}  // namespace tegula
