#include "kernels/opencl/products.hpp"

// The version of OpenCL has been chosen by now.
#include <clblast.h>

#include <algorithm>

#include "base/fail.hpp"

namespace tegula::opencl {
namespace {

using Matrix = DeviceProduct::Matrix;

constexpr auto layout = clblast::Layout::kRowMajor;

std::size_t unsigned_size(Index number) { return static_cast<std::size_t>(number); }

/// The same matrix from that row and column on.
Matrix from_corner(Matrix matrix, DType dtype, Index row, Index column) {
  if (matrix.transposed) std::swap(row, column);
  matrix.data += (row * matrix.row_stride + column) * size_of(dtype);
  return matrix;
}

}  // namespace

Index Products::scratch_for(const DeviceProduct& product) const {
  const auto ask = product.dtype == DType::float64 ? clblast::GemmTempBufferSize<double>
                                                   : clblast::GemmTempBufferSize<float>;
  // Operands with an offset are all copied, which is the worst case.
  constexpr std::size_t offset = 1;
  constexpr auto form = clblast::Transpose::kNo;
  const std::size_t n = unsigned_size(product.n);
  const std::size_t k = unsigned_size(product.k);
  cl_command_queue queue = queue_;
  std::size_t bytes = 0;
  const clblast::StatusCode status = ask(layout, form, form, unsigned_size(product.m), n, k, offset,
                                         k, offset, n, offset, n, &queue, bytes);
  processor_.check(static_cast<cl_int>(status), "plan a product with CLBlast");
  return static_cast<Index>(bytes);
}

void Products::multiply(const DeviceProduct& product) {
  const auto call = product.dtype == DType::float64 ? &Products::call_library<double>
                                                    : &Products::call_library<float>;
  const Index scratch_bytes = scratch_for(product);
  if (scratch_bytes == 0) return (this->*call)(product, nullptr);
  if (product.scratch == nullptr) return multiply_in_halves(product);
  const Place scratch = memory_.find(product.scratch, scratch_bytes);
  ensure(scratch.offset == 0, "a task's scratch starts a buffer");
  // CLBlast takes no scratch for a stack.
  DeviceProduct one = product;
  one.stack = 1;
  for (Index matrix = 0; matrix < product.stack; ++matrix) {
    (this->*call)(one, scratch.buffer);
    for (Matrix* operand : {&one.a, &one.b, &one.c}) {
      operand->data += operand->stack_stride * size_of(product.dtype);
    }
  }
}

void Products::multiply_in_halves(const DeviceProduct& product) {
  const Index longest = std::max({product.m, product.n, product.k});
  // What the first half has of the axis that is cut, and 0 for the others.
  const Index rows = longest == product.m ? longest / 2 : 0;
  const Index columns = rows == 0 && longest == product.n ? longest / 2 : 0;
  const Index terms = longest / 2 - rows - columns;
  DeviceProduct first = product;
  (rows > 0 ? first.m : columns > 0 ? first.n : first.k) = longest / 2;
  multiply(first);
  DeviceProduct second = product;
  second.m -= rows;
  second.n -= columns;
  second.k -= terms;
  second.a = from_corner(product.a, product.dtype, rows, terms);
  second.b = from_corner(product.b, product.dtype, terms, columns);
  second.c = from_corner(product.c, product.dtype, rows, columns);
  if (terms > 0) second.beta = 1;
  multiply(second);
}

template <class T>
void Products::call_library(const DeviceProduct& product, cl_mem scratch) {
  struct Operand {
    cl_mem buffer;
    std::size_t offset;
    std::size_t row_stride;
    std::size_t stack_stride;
    clblast::Transpose form;
  };
  const auto operand = [this](const Matrix& matrix) {
    const Place place = memory_.find(matrix.data);
    return Operand{place.buffer, place.offset / sizeof(T), unsigned_size(matrix.row_stride),
                   unsigned_size(matrix.stack_stride),
                   matrix.transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo};
  };
  const Operand a = operand(product.a);
  const Operand b = operand(product.b);
  const Operand c = operand(product.c);
  const std::size_t m = unsigned_size(product.m);
  const std::size_t n = unsigned_size(product.n);
  const std::size_t k = unsigned_size(product.k);
  const auto alpha = static_cast<T>(product.alpha);
  const auto beta = static_cast<T>(product.beta);
  const auto call = [&] {
    cl_command_queue queue = queue_;
    const clblast::StatusCode status =
        product.stack == 1
            ? clblast::Gemm(layout, a.form, b.form, m, n, k, alpha, a.buffer, a.offset,
                            a.row_stride, b.buffer, b.offset, b.row_stride, beta, c.buffer,
                            c.offset, c.row_stride, &queue, nullptr, scratch)
            : clblast::GemmStridedBatched(
                  layout, a.form, b.form, m, n, k, alpha, a.buffer, a.offset, a.row_stride,
                  a.stack_stride, b.buffer, b.offset, b.row_stride, b.stack_stride, beta, c.buffer,
                  c.offset, c.row_stride, c.stack_stride, unsigned_size(product.stack), &queue);
    processor_.check(static_cast<cl_int>(status), "multiply with CLBlast");
  };
  if (compiled_.emplace(product.dtype, product.stack > 1).second) return run_slowly_(call);
  call();
}

}  // namespace tegula::opencl
