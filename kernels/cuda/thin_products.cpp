#include "kernels/cuda/thin_products.hpp"

#include "kernels/cuda/tile_kernel.hpp"

namespace tegula::cuda {
namespace {

constexpr Index lanes = 16;

// Sixteen neighbouring threads share each sum.
const OwnKernel thin_kernel{"multiply_thin", R"(
KERNEL multiply_thin(const T* a, const T* b, T* c, i64 m, i64 n, i64 k, i64 a_row, i64 a_term,
                     i64 b_term, i64 b_column, i64 c_row, i64 alpha_bits, i64 beta_bits) {
  const int result = (GROUP_X * GROUP_SIZE + LOCAL_ID) / 16, lane = LOCAL_ID % 16;
  const int row = result / (int)n, column = result % (int)n, end = row < m ? k : 0;
  T sum = 0;
#pragma unroll 8
  for (int term = lane; term < end; term += 16) {
    sum = fma(a[row * a_row + term * a_term], b[term * b_term + column * b_column], sum);
  }
  for (int other = 8; other > 0; other /= 2) sum += __shfl_xor_sync(~0u, sum, other);
  if (lane != 0 || row >= m) return;
  const T alpha = double_from_bits(alpha_bits), beta = double_from_bits(beta_bits);
  T& element = c[row * c_row + column];
  element = beta == 0 ? alpha * sum : fma(alpha, sum, beta * element);
})"};

}  // namespace

bool is_thin(const DeviceProduct& product) {
  constexpr Index most_terms = Index{1} << 20;
  return size_of(product.dtype) >= 4 && product.stack == 1 && product.k >= 4 * lanes &&
         product.k <= 64 * lanes && product.m * product.n * product.k <= most_terms;
}

void multiply_thin(Device& device, const DeviceProduct& product) {
  const auto down = [](const DeviceProduct::Matrix& x) { return x.transposed ? 1 : x.row_stride; };
  const auto across = [](const DeviceProduct::Matrix& x) {
    return x.transposed ? x.row_stride : 1;
  };
  thin_kernel.launch(device, product.dtype,
                     ceil_div(product.m * product.n * lanes, OwnKernel::group_size),
                     {product.a.data, product.b.data, product.c.data},
                     {product.m, product.n, product.k, down(product.a), across(product.a),
                      down(product.b), across(product.b), product.c.row_stride,
                      std::bit_cast<Word>(product.alpha), std::bit_cast<Word>(product.beta)});
}

}  // namespace tegula::cuda
