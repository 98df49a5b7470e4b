#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <tegula/tensor.hpp>

// The elementwise functions of the Python array API standard. Operands broadcast, and types meet as
// in NumPy 2: a plain number takes the type of the tensor beside it where its kind allows, and a
// whole number that does not fit that type is refused. Integers wrap around.

namespace tegula {

/// The same elements in another type. A float becomes an integer by rounding towards zero; one out
/// of range gives the nearest end of the range, and NaN gives 0.
Tensor astype(Tensor x, DType dtype);
/// The type in which the operands meet. There must be at least one.
DType result_type(const std::vector<Operand>& operands);
/// Whether `from` meets `to` in `to`.
bool can_cast(DType from, DType to);
/// `kind` is a type's name, "signed integer", "unsigned integer", "integral", "real floating",
/// "complex floating" or "numeric".
bool isdtype(DType dtype, std::string_view kind);

Tensor add(Operand x1, Operand x2);
Tensor subtract(Operand x1, Operand x2);
Tensor multiply(Operand x1, Operand x2);
/// Integers give float64.
Tensor divide(Operand x1, Operand x2);
/// Rounds down. An integer divided by zero gives 0.
Tensor floor_divide(Operand x1, Operand x2);
/// Has the sign of `x2`. An integer divided by zero leaves 0.
Tensor remainder(Operand x1, Operand x2);
/// For integers, a negative plain exponent is refused; one in a tensor rounds towards zero.
/// The plain exponents 2, 0.5 and -1 give `square`, `sqrt` and `reciprocal`.
Tensor pow(Operand x1, Operand x2);
/// A NaN in either comes through.
Tensor maximum(Operand x1, Operand x2);
Tensor minimum(Operand x1, Operand x2);

Tensor negative(Tensor x);
Tensor positive(Tensor x);
Tensor abs(Tensor x);
Tensor sign(Tensor x);
Tensor square(Tensor x);
Tensor floor(Tensor x);
Tensor ceil(Tensor x);
Tensor trunc(Tensor x);
/// Ties go to the even neighbour.
Tensor round(Tensor x);
/// There are no complex types, so these two give `x`.
Tensor real(Tensor x);
Tensor conj(Tensor x);

// These turn integers into the narrowest floating type that holds them, or else float64.
Tensor reciprocal(Tensor x);
Tensor sqrt(Tensor x);
Tensor exp(Tensor x);
Tensor expm1(Tensor x);
Tensor log(Tensor x);
Tensor log1p(Tensor x);
Tensor log2(Tensor x);
Tensor log10(Tensor x);
Tensor sin(Tensor x);
Tensor cos(Tensor x);
Tensor tan(Tensor x);
Tensor asin(Tensor x);
Tensor acos(Tensor x);
Tensor atan(Tensor x);
Tensor sinh(Tensor x);
Tensor cosh(Tensor x);
Tensor tanh(Tensor x);
Tensor asinh(Tensor x);
Tensor acosh(Tensor x);
Tensor atanh(Tensor x);
Tensor atan2(Operand x1, Operand x2);
Tensor hypot(Operand x1, Operand x2);
Tensor logaddexp(Operand x1, Operand x2);
Tensor copysign(Operand x1, Operand x2);
Tensor nextafter(Operand x1, Operand x2);
Tensor erf(Tensor x);
Tensor sigmoid(Tensor x);
/// The exact form, x Φ(x).
Tensor gelu(Tensor x);

/// Keeps the type, and a NaN.
Tensor relu(Tensor x);

// These give bool. Integers compare exactly, whatever their types.
Tensor equal(Operand x1, Operand x2);
Tensor not_equal(Operand x1, Operand x2);
Tensor less(Operand x1, Operand x2);
Tensor less_equal(Operand x1, Operand x2);
Tensor greater(Operand x1, Operand x2);
Tensor greater_equal(Operand x1, Operand x2);
Tensor isnan(Tensor x);
Tensor isinf(Tensor x);
Tensor isfinite(Tensor x);
Tensor signbit(Tensor x);
Tensor logical_and(Operand x1, Operand x2);
Tensor logical_or(Operand x1, Operand x2);
Tensor logical_xor(Operand x1, Operand x2);
Tensor logical_not(Tensor x);

// These take integers and bool. A negative shift, or one past the type's width, moves all bits out.
Tensor bitwise_and(Operand x1, Operand x2);
Tensor bitwise_or(Operand x1, Operand x2);
Tensor bitwise_xor(Operand x1, Operand x2);
Tensor bitwise_invert(Tensor x);
Tensor bitwise_left_shift(Operand x1, Operand x2);
Tensor bitwise_right_shift(Operand x1, Operand x2);

/// `x1` where `condition` is not zero, and `x2` elsewhere.
Tensor where(Operand condition, Operand x1, Operand x2);

struct ClipOptions {
  std::optional<Operand> min{};
  std::optional<Operand> max{};
};
/// `minimum(maximum(x, min), max)`, with either bound left out.
Tensor clip(Tensor x, ClipOptions bounds = {});

struct NanToNumOptions {
  double nan{};
  std::optional<double> posinf{};  ///< By default the type's largest number.
  std::optional<double> neginf{};  ///< By default its smallest.
};
/// Puts numbers in place of NaN and the infinities.
Tensor nan_to_num(Tensor x, const NanToNumOptions& options = {});

Tensor operator-(Tensor x);
Tensor operator+(Tensor x);
Tensor operator~(Tensor x);
Tensor operator+(Operand x1, Operand x2);
Tensor operator-(Operand x1, Operand x2);
Tensor operator*(Operand x1, Operand x2);
Tensor operator/(Operand x1, Operand x2);
Tensor operator%(Operand x1, Operand x2);
Tensor operator&(Operand x1, Operand x2);
Tensor operator|(Operand x1, Operand x2);
Tensor operator^(Operand x1, Operand x2);
Tensor operator<<(Operand x1, Operand x2);
Tensor operator>>(Operand x1, Operand x2);
Tensor operator==(Operand x1, Operand x2);
Tensor operator!=(Operand x1, Operand x2);
Tensor operator<(Operand x1, Operand x2);
Tensor operator<=(Operand x1, Operand x2);
Tensor operator>(Operand x1, Operand x2);
Tensor operator>=(Operand x1, Operand x2);

// `x += y` is `x = x + y`: no other handle changes, and the type and shape may.
Tensor& operator+=(Tensor& x, Operand y);
Tensor& operator-=(Tensor& x, Operand y);
Tensor& operator*=(Tensor& x, Operand y);
Tensor& operator/=(Tensor& x, Operand y);
Tensor& operator%=(Tensor& x, Operand y);
Tensor& operator&=(Tensor& x, Operand y);
Tensor& operator|=(Tensor& x, Operand y);
Tensor& operator^=(Tensor& x, Operand y);
Tensor& operator<<=(Tensor& x, Operand y);
Tensor& operator>>=(Tensor& x, Operand y);

}  // namespace tegula
