#include <tegula/elementwise.hpp>

namespace tegula {

Tensor operator-(Tensor x) { return negative(std::move(x)); }
Tensor operator+(Tensor x) { return positive(std::move(x)); }
Tensor operator~(Tensor x) { return bitwise_invert(std::move(x)); }

// An assignment copies its handle, so that it still has its value if the operands are refused.
// clang-format off
#define TEGULA_OPERATOR(symbol, function) \
  Tensor operator symbol(Operand x1, Operand x2) { return function(std::move(x1), std::move(x2)); }
#define TEGULA_ASSIGNING(symbol, function) \
  TEGULA_OPERATOR(symbol, function) \
  Tensor& operator symbol##=(Tensor& x, Operand y) { return x = function(x, std::move(y)); }

TEGULA_ASSIGNING(+, add)
TEGULA_ASSIGNING(-, subtract)
TEGULA_ASSIGNING(*, multiply)
TEGULA_ASSIGNING(/, divide)
TEGULA_ASSIGNING(%, remainder)
TEGULA_ASSIGNING(&, bitwise_and)
TEGULA_ASSIGNING(|, bitwise_or)
TEGULA_ASSIGNING(^, bitwise_xor)
TEGULA_ASSIGNING(<<, bitwise_left_shift)
TEGULA_ASSIGNING(>>, bitwise_right_shift)
TEGULA_OPERATOR(==, equal)
TEGULA_OPERATOR(!=, not_equal)
TEGULA_OPERATOR(<, less)
TEGULA_OPERATOR(<=, less_equal)
TEGULA_OPERATOR(>, greater)
TEGULA_OPERATOR(>=, greater_equal)
// clang-format on

}  // namespace tegula
