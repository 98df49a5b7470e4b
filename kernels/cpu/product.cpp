#include "kernels/product.hpp"

#include <blis.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "kernels/copies.hpp"
#include "kernels/cpu/box_copy.hpp"
#include "kernels/cpu/epilogue.hpp"
#include "kernels/gram.hpp"

namespace tegula {
namespace {

/// An operand as the product sees it, transposed or not.
template <class T>
struct Matrix {
  const T* data;
  Index row_stride;
  Index column_stride;

  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// BLIS 0.9 declares nothing const.
template <class T>
obj_t blis_object(Matrix<T> matrix, Index rows, Index columns) {
  obj_t object;
  bli_obj_create_with_attached_buffer(std::is_same_v<T, float> ? BLIS_FLOAT : BLIS_DOUBLE, rows,
                                      columns, const_cast<T*>(matrix.data), matrix.row_stride,
                                      matrix.column_stride, &object);
  return object;
}

/// c += a·b, one row of b at a time. BLIS has no integers, and its own loop of this form skips a
/// zero in `a`, which would lose a NaN in `b`.
template <class T>
void add_rows(Matrix<T> a, Matrix<T> b, T* __restrict c, Index m, Index n, Index k) {
  for (Index i = 0; i < m; ++i, c += n) {
    for (Index p = 0; p < k; ++p) {
      const T factor = a.data[i * a.row_stride + p * a.column_stride];
      const T* __restrict row = b.data + p * b.row_stride;
      for (Index j = 0; j < n; ++j) c[j] += factor * row[j * b.column_stride];
    }
  }
}

template <class T>
void multiply_floats(const Gemm& gemm, Matrix<T> a, Matrix<T> b, T* c) {
  obj_t* beta = gemm.accumulate ? &BLIS_ONE : &BLIS_ZERO;
  obj_t left = blis_object(a, gemm.m, gemm.k);
  obj_t right = blis_object(b, gemm.k, gemm.n);
  obj_t result = blis_object<T>({c, gemm.n, 1}, gemm.m, gemm.n);
  rntm_t settings;
  bli_rntm_init(&settings);
  // BLIS's path for small matrices does an odd last column with the loop that skips zeros.
  if (gemm.transpose_a && (gemm.n % 2 == 1 || gemm.m % 2 == 1)) bli_rntm_disable_l3_sup(&settings);
  if (gemm.n == 1) {
    bli_gemv(&BLIS_ONE, &left, &right, beta, &result);
  } else if (is_gram(gemm)) {
    add_gram(b.data, gemm.k, gemm.n, c);
  } else if (gemm.upper_only) {
    bli_obj_set_struc(BLIS_SYMMETRIC, &result);
    bli_obj_set_uplo(BLIS_UPPER, &result);
    bli_gemmt_ex(&BLIS_ONE, &left, &right, beta, &result, nullptr, &settings);
  } else {
    bli_gemm_ex(&BLIS_ONE, &left, &right, beta, &result, nullptr, &settings);
  }
}

template <class T>
void multiply(Gemm gemm, Matrix<T> a, Matrix<T> b, T* c) {
  if (gemm.m == 1 && gemm.n > 1) {
    std::swap(gemm.m, gemm.n);
    a = std::exchange(b, a.transposed()).transposed();
  }
  const bool sums_columns = gemm.n == 1 && (a.column_stride != 1 || gemm.k == 1);
  const bool by_blocks = std::is_floating_point_v<T> && !sums_columns && gemm.k > 1;
  if (!gemm.accumulate && (!by_blocks || gemm.upper_only)) std::fill_n(c, gemm.m * gemm.n, T{});
  if (by_blocks) {
    if constexpr (std::is_floating_point_v<T>) multiply_floats(gemm, a, b, c);
  } else if (sums_columns) {
    add_rows(b.transposed(), a.transposed(), c, 1, gemm.m, gemm.k);
  } else {
    add_rows(a, b, c, gemm.m, gemm.n, gemm.k);
  }
}

/// Returns the end of what it wrote.
template <class T>
T* multiply_stack(const Gemm& gemm, WordSpan stack, const T* a, const T* b, T* c) {
  if (stack.empty()) {
    const auto view = [](const T* data, Index rows, Index columns, bool transposed) {
      return transposed ? Matrix<T>{data, 1, rows} : Matrix<T>{data, columns, 1};
    };
    multiply(gemm, view(a, gemm.m, gemm.k, gemm.transpose_a),
             view(b, gemm.k, gemm.n, gemm.transpose_b), c);
    return c + gemm.m * gemm.n;
  }
  for (Index i = 0; i < stack[0]; ++i) {
    c = multiply_stack(gemm, stack.subspan(3), a + i * stack[1] * gemm.m * gemm.k,
                       b + i * stack[2] * gemm.k * gemm.n, c);
  }
  return c;
}

/// Calls `body` with a value of the type that computes `dtype`. Integers wrap around.
void with_type(DType dtype, const auto& body) {
  if (dtype == DType::float64) {
    body(double{});
  } else if (dtype == DType::float32) {
    body(float{});
  } else {
    ensure(dtype == DType::int64, "a product is in a type that it has a kernel for");
    body(std::uint64_t{});
  }
}

template <class T>
void mirror_upper(T* c, Index side) {
  constexpr Index block = 32;
  for (Index first = 0; first < side; first += block) {
    for (Index row = first + 1; row < side; ++row) {
      const Index last = std::min(first + block, row);
      for (Index column = first; column < last; ++column) {
        c[row * side + column] = c[column * side + row];
      }
    }
  }
}

void finish_product(const ProductFinish& finish, DType dtype, const KernelCall& call,
                    std::size_t inputs_used) {
  with_type(dtype, [&](auto zero) { mirror_upper(call.output<decltype(zero)>(), finish.mirror); });
  run_epilogue(finish.epilogue, call, inputs_used);
}

void run_gemm(const Gemm& gemm, const KernelCall& call) {
  if (call.outputs[0].size == 0) return;
  if (gemm.accumulate) resume_output(call, 2);
  with_type(gemm.dtype, [&](auto zero) {
    using T = decltype(zero);
    multiply_stack(gemm, gemm.stack, call.input<T>(0), call.input<T>(1), call.output<T>());
  });
  finish_product(gemm.finish, gemm.dtype, call, gemm.accumulate ? 3 : 2);
}

void run_add(const AddProducts& add, const KernelCall& call) {
  with_type(add.dtype, [&](auto zero) {
    using T = decltype(zero);
    const Index count = call.outputs[0].size / Index{sizeof(T)};
    std::transform(call.input<T>(0), call.input<T>(0) + count, call.input<T>(1), call.output<T>(),
                   std::plus<>());
  });
  if (call.outputs[0].size > 0) finish_product(add.finish, add.dtype, call, 2);
}

void run_transpose(const TransposeProduct& tile, const KernelCall& call) {
  copy_box(call.outputs[0].data, std::array<Word, 2>{tile.rows, 1}, call.inputs[0].data,
           std::array<Word, 2>{1, tile.columns}, std::array{tile.columns, tile.rows},
           tile.element_size);
}

const KernelEntry<Gemm, run_gemm> gemm_entry;
const KernelEntry<AddProducts, run_add> add_entry;
const KernelEntry<TransposeProduct, run_transpose> transpose_entry;

}  // namespace
}  // namespace tegula
