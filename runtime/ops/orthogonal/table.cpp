#include <tegula/orthogonal.hpp>

#include "ops/function_table.hpp"
#include "ops/linalg/stacks.hpp"

// The signs of vectors depend on the tiles, so the examples do away with them.

namespace tegula {
namespace {

Dynamic qr_of(Tensor x, std::string mode) {
  const QrOptions options{std::move(mode)};
  auto [q, r] = qr(std::move(x), options);
  if (options.mode == "r") return std::move(r);
  return to_dynamic(tensors(std::move(q), std::move(r)));
}

void list_functions(FunctionList& list) {
  list.add(
      "qr(x, mode='reduced')",
      "`q, r` with `q @ r == x`; mode 'complete' makes `q` square, and 'r' gives `r` alone.",
      {"abs(qr(x)[0])", "abs(qr(x)[1])", "abs(qr(x.T)[0])", "abs(qr(x.T, mode='complete')[1])",
       "abs(qr(x.T[:, :2], mode='r'))", "abs(qr(x[:, :4], mode='complete')[0])", "abs(qr(t)[1])"},
      qr_of);
  list.add("lstsq(a, b, rcond=None)", "The least-squares solution of least norm.",
           {"lstsq(x.T, v)", "lstsq(x.T, y.T)", "lstsq(x, y[:, :2])", "lstsq(t, v[:4])"},
           [](Tensor a, Tensor b, std::optional<double> rcond) {
             return lstsq(std::move(a), std::move(b), {rcond});
           });
  list.add("eigh(x, UPLO='L')",
           "Ascending eigenvalues of a symmetric matrix, and its eigenvectors.",
           {"eigh(x @ x.T)[0]", "abs(eigh(x[:, :5])[1])", "abs(eigh(t[:, :, :4], UPLO='U')[1])"},
           [](Tensor x, std::string uplo) {
             auto [values, vectors] = eigh(std::move(x), {std::move(uplo)});
             return tensors(std::move(values), std::move(vectors));
           });
  list.add("eigvalsh(x, UPLO='L')", "Ascending eigenvalues of a symmetric matrix.",
           {"eigvalsh(x @ x.T)", "eigvalsh(t[:, :, :4], UPLO='U')"},
           [](Tensor x, std::string uplo) { return eigvalsh(std::move(x), {std::move(uplo)}); });
  list.add("svd(x, full_matrices=True)",
           "`u, s, vh` with descending `s`. A tall matrix needs `full_matrices=False`.",
           {"abs(svd(x)[0])", "svd(x)[1]", "abs(svd(x, full_matrices=False)[2])",
            "abs(svd(x.T, full_matrices=False)[0])", "abs(svd(t)[2])"},
           [](Tensor x, bool full_matrices) {
             auto [u, s, vh] = svd(std::move(x), {full_matrices});
             return tensors(std::move(u), std::move(s), std::move(vh));
           });
  list.add("svdvals(x)", "Singular values, in descending order.", {"svdvals(x)", "svdvals(t)"},
           [](Tensor x) { return svdvals(std::move(x)); });
}

const Family family{"QR, eigenvalues and singular values", list_functions};

}  // namespace
}  // namespace tegula
