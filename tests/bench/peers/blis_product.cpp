// The limit for a product: each process does its share in one BLIS call and sends nothing.
// Arguments: those of `Product`; or `kernels`, to list the values of BLIS_ARCH_TYPE worth trying.

#include <blis.h>

#include "common/product.hpp"

namespace bench {
namespace {

void report_kernels() {
  const auto offer = [](arch_t kernel) { report(bli_arch_string(kernel), kernel); };
  offer(bli_arch_query_id());
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl")) offer(BLIS_ARCH_SKX);
  if (__builtin_cpu_supports("avx2")) {
    for (const arch_t kernel : {BLIS_ARCH_HASWELL, BLIS_ARCH_ZEN2, BLIS_ARCH_ZEN3}) offer(kernel);
  }
#endif
}

/// A row-major matrix, as BLIS describes it.
template <class T>
obj_t view(std::vector<T>& elements, Index rows, Index columns) {
  obj_t matrix;
  bli_obj_create_with_attached_buffer(sizeof(T) == 4 ? BLIS_FLOAT : BLIS_DOUBLE,
                                      static_cast<dim_t>(rows), static_cast<dim_t>(columns),
                                      elements.data(), static_cast<inc_t>(columns), 1, &matrix);
  return matrix;
}

struct Share {
  explicit Share(Index length)
      : first(length * rank() / ranks()), count(length * (rank() + 1) / ranks() - first) {}
  Index first;
  Index count;
};

/// Each process makes some rows of C.
template <class T>
double time_general(const Product& p) {
  const Share rows(p.m);
  auto a = tabulate<T>(rows.count, p.k, [&](Index i, Index j) { return p.a(rows.first + i, j); });
  auto b = tabulate<T>(p.k, p.n, [&](Index i, Index j) { return p.b(i, j); });
  std::vector<T> c(rows.count * p.n);
  obj_t a_view = view(a, rows.count, p.k);
  obj_t b_view = view(b, p.k, p.n);
  obj_t c_view = view(c, rows.count, p.n);
  const double seconds = best_of(p.runs, [&] {
    return seconds_on_all_ranks(
        [&] { bli_gemm(&BLIS_ONE, &a_view, &b_view, &BLIS_ZERO, &c_view); });
  });
  sample(rows.count, p.n,
         [&](Index i, Index j) { p.check(c[i * p.n + j], p.c(rows.first + i, j, 0, p.k)); });
  return seconds;
}

/// Each process makes one triangle from some rows of B. Adding them up is left out.
template <class T>
double time_gram(const Product& p) {
  const Share rows(p.k);
  auto b = tabulate<T>(rows.count, p.n, [&](Index i, Index j) { return p.b(rows.first + i, j); });
  std::vector<T> c(p.n * p.n);
  obj_t a_view = view(b, rows.count, p.n);
  obj_t c_view = view(c, p.n, p.n);
  bli_obj_set_onlytrans(BLIS_TRANSPOSE, &a_view);
  bli_obj_set_struc(BLIS_SYMMETRIC, &c_view);
  bli_obj_set_uplo(BLIS_LOWER, &c_view);
  const double seconds = best_of(p.runs, [&] {
    return seconds_on_all_ranks([&] { bli_syrk(&BLIS_ONE, &a_view, &BLIS_ZERO, &c_view); });
  });
  sample(p.n, p.n, [&](Index i, Index j) {
    if (j <= i) p.check(c[i * p.n + j], p.c(i, j, rows.first, rows.first + rows.count));
  });
  return seconds;
}

template <class T>
double time_product(const Product& product) {
  return product.gram ? time_gram<T>(product) : time_general<T>(product);
}

void program(const Arguments& arguments) {
  bli_init();
  if (arguments.at(0) == "kernels") return report_kernels();
  const Product product(arguments);
  report("seconds", product.single ? time_product<float>(product) : time_product<double>(product));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::one, bench::program);
}
