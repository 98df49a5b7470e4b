#include "kernels/cpu/orthogonal/packed_product.hpp"

#include <blis.h>

namespace tegula {

template <class T>
void packed_gemm(blas::Number<T> alpha, blas::View<T> a, blas::View<T> b, blas::Number<T> beta,
                 blas::View<T> c) {
  constexpr Index thin = 32;
  if (std::min({c.rows, c.columns, a.columns}) < thin) return blas::gemm(alpha, a, b, beta, c);
  rntm_t settings;
  bli_rntm_init(&settings);
  bli_rntm_disable_l3_sup(&settings);
  const auto run = [&](auto routine) {
    const auto narrow = [](Index number) { return static_cast<dim_t>(number); };
    routine(BLIS_NO_TRANSPOSE, BLIS_NO_TRANSPOSE, narrow(c.rows), narrow(c.columns),
            narrow(a.columns), &alpha, a.data, narrow(a.row_stride), narrow(a.column_stride),
            b.data, narrow(b.row_stride), narrow(b.column_stride), &beta, c.data,
            narrow(c.row_stride), narrow(c.column_stride), nullptr, &settings);
  };
  if constexpr (std::is_same_v<T, float>) {
    run(bli_sgemm_ex);
  } else {
    run(bli_dgemm_ex);
  }
}

template void packed_gemm(float, blas::View<float>, blas::View<float>, float, blas::View<float>);
template void packed_gemm(double, blas::View<double>, blas::View<double>, double,
                          blas::View<double>);

}  // namespace tegula
