#include "kernels/cpu/blas.hpp"

#include <blis.h>

#include <array>

#include "kernels/cpu/box_copy.hpp"

namespace tegula::blas {
namespace {

template <class T>
obj_t object_of(View<T> a) {
  obj_t object;
  bli_obj_create_with_attached_buffer(std::is_same_v<T, float> ? BLIS_FLOAT : BLIS_DOUBLE, a.rows,
                                      a.columns, a.data, a.row_stride, a.column_stride, &object);
  return object;
}

template <class T>
obj_t scalar_of(T& number) {
  return object_of(row_major(&number, 1, 1));
}

template <class T>
obj_t triangle_of(View<T> a, struc_t structure, Triangle triangle) {
  obj_t object = object_of(a);
  bli_obj_set_struc(structure, &object);
  bli_obj_set_uplo(triangle == Triangle::lower ? BLIS_LOWER : BLIS_UPPER, &object);
  return object;
}

/// BLIS 0.9 declares nothing const, so each operand is a local object.
template <class T>
void multiply_add(const auto& routine, T alpha, View<T> a, View<T> b, T beta, obj_t c) {
  obj_t scale = scalar_of(alpha);
  obj_t left = object_of(a);
  obj_t right = object_of(b);
  obj_t kept = scalar_of(beta);
  routine(&scale, &left, &right, &kept, &c);
}

template <class T>
void apply_triangle(const auto& routine, Side side, Triangle triangle, Diagonal diagonal, T alpha,
                    View<T> a, View<T> b) {
  if (b.empty()) return;
  obj_t scale = scalar_of(alpha);
  obj_t matrix = triangle_of(a, BLIS_TRIANGULAR, triangle);
  if (diagonal == Diagonal::unit) bli_obj_set_diag(BLIS_UNIT_DIAG, &matrix);
  obj_t operand = object_of(b);
  routine(side == Side::left ? BLIS_LEFT : BLIS_RIGHT, &scale, &matrix, &operand);
}

}  // namespace

template <class T>
void gemm(Number<T> alpha, View<T> a, View<T> b, Number<T> beta, View<T> c) {
  if (!c.empty()) multiply_add(bli_gemm, alpha, a, b, beta, object_of(c));
}

template <class T>
void panel_gemm(Number<T> alpha, View<T> a, View<T> b, Number<T> beta, View<T> c) {
  constexpr Index thin = 32;
  if (std::min({c.rows, c.columns, a.columns}) < thin) return gemm(alpha, a, b, beta, c);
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

template <class T>
void gemmt(Triangle triangle, Number<T> alpha, View<T> a, View<T> b, Number<T> beta, View<T> c) {
  if (!c.empty())
    multiply_add(bli_gemmt, alpha, a, b, beta, triangle_of(c, BLIS_SYMMETRIC, triangle));
}

template <class T>
void gemv(Number<T> alpha, View<T> a, View<T> x, Number<T> beta, View<T> y) {
  if (!y.empty()) multiply_add(bli_gemv, alpha, a, x, beta, object_of(y));
}

template <class T>
void trsm(Side side, Triangle triangle, Diagonal diagonal, Number<T> alpha, View<T> a, View<T> b) {
  apply_triangle(bli_trsm, side, triangle, diagonal, alpha, a, b);
}

template <class T>
void trmm(Side side, Triangle triangle, Diagonal diagonal, Number<T> alpha, View<T> a, View<T> b) {
  apply_triangle(bli_trmm, side, triangle, diagonal, alpha, a, b);
}

template <class T>
void copy(View<T> from, View<T> to) {
  if (to.empty()) return;
  if (to.column_stride != 1) {
    from = from.transposed();
    to = to.transposed();
  }
  copy_box(reinterpret_cast<std::byte*>(to.data), std::array{to.row_stride, to.column_stride},
           reinterpret_cast<std::byte*>(from.data), std::array{from.row_stride, from.column_stride},
           std::array{to.rows, to.columns}, sizeof(T));
}

#define TEGULA_INSTANTIATE_BLAS(T)                                   \
  template void gemm(T, View<T>, View<T>, T, View<T>);               \
  template void panel_gemm(T, View<T>, View<T>, T, View<T>);         \
  template void gemmt(Triangle, T, View<T>, View<T>, T, View<T>);    \
  template void gemv(T, View<T>, View<T>, T, View<T>);               \
  template void trsm(Side, Triangle, Diagonal, T, View<T>, View<T>); \
  template void trmm(Side, Triangle, Diagonal, T, View<T>, View<T>); \
  template void copy(View<T>, View<T>)

TEGULA_INSTANTIATE_BLAS(float);
TEGULA_INSTANTIATE_BLAS(double);

}  // namespace tegula::blas
