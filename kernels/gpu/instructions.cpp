#include "kernels/gpu/instructions.hpp"

#include <fmt/core.h>

#include <cmath>

#include "kernels/gpu/launch.hpp"

// A statement sets `r`, of type `R`, from `a`, `b` and `c`, of type `A`. `U` is the unsigned type
// of the size of `A`.

namespace tegula::gpu {

// Rounding to odd first keeps the second rounding from adding an error of its own.
const std::string_view narrowing_functions = R"(
FUNCTION float rounded_to_odd(double x) {
  const float nearest = (float)x;
  if ((double)nearest == x || isnan(x)) return nearest;
  return float_from_bits((bits_of_float(nearest) - (fabs((double)nearest) > fabs(x) ? 1 : 0)) | 1);
}
FUNCTION u16 bfloat_from_float(float x) {
  const u32 bits = bits_of_float(x);
  return (u16)(isnan(x) ? (bits >> 16) | 0x40 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
})";

namespace {

bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

/// Both leave `whole` and `rest` as Python's `divmod` gives them.
constexpr std::string_view divide_floats = R"(
A rest = fmod(a, b), whole = a / b;
if (b != 0) {
  A quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) { rest += b; quotient -= 1; }
  quotient = floor(quotient) + (quotient - floor(quotient) > (A)0.5f ? 1 : 0);
  whole = quotient == 0 ? copysign((A)0, whole) : quotient;
  rest = copysign(rest, b);
})";
constexpr std::string_view divide_integers = R"(
A rest = 0, whole = 0;
if (b < 0 && b == (A)-1) {
  whole = (A)(0 - (U)a);
} else if (b != 0) {
  whole = a / b;
  rest = a % b;
  if (rest != 0 && (a < 0) != (b < 0)) { whole -= 1; rest += b; }
})";

constexpr std::string_view whole_power = R"(
U product = b < 0 && a != 1 && a != (A)-1 ? 0 : 1, factor = (U)a;
for (U left = (U)b; left != 0; left >>= 1, factor *= factor) if (left & 1) product *= factor;
r = (A)product;)";

constexpr std::string_view next_half = R"(
r = (u16)(isnan(x) ? a : isnan(y) || x == y ? b : x == 0 ? (b & 0x8000) | 1
          : (x < y) == (x > 0) ? a + 1 : a - 1);)";

/// An empty text means that the instruction has no such form, or none that is so simple.
struct Forms {
  std::string_view floats;
  std::string_view integers{};
};

Forms forms_of(Opcode op) {
  using enum Opcode;
  // clang-format off
#define TEGULA_UNARY(name) case name: return {"r = " #name "(a);"};
#define TEGULA_BINARY(name) case name: return {"r = " #name "(a, b);"};
#define TEGULA_RING(name, sign) \
  case name: return {"r = a " sign " b;", "r = (A)((U)a " sign " (U)b);"};
#define TEGULA_COMPARISON(name, sign) case name: return {"r = a " sign " b;", "r = a " sign " b;"};
  switch (op) {
    TEGULA_RING(add, "+") TEGULA_RING(subtract, "-") TEGULA_RING(multiply, "*")
    TEGULA_COMPARISON(equal, "==") TEGULA_COMPARISON(not_equal, "!=")
    TEGULA_COMPARISON(less, "<") TEGULA_COMPARISON(less_equal, "<=")
    TEGULA_UNARY(floor) TEGULA_UNARY(ceil) TEGULA_UNARY(trunc) TEGULA_UNARY(sqrt) TEGULA_UNARY(erfc)
    TEGULA_UNARY(exp) TEGULA_UNARY(expm1)
    TEGULA_UNARY(log) TEGULA_UNARY(log1p) TEGULA_UNARY(log2) TEGULA_UNARY(log10)
    TEGULA_UNARY(sin) TEGULA_UNARY(asin) TEGULA_UNARY(sinh) TEGULA_UNARY(asinh)
    TEGULA_UNARY(cos) TEGULA_UNARY(acos) TEGULA_UNARY(cosh) TEGULA_UNARY(acosh)
    TEGULA_UNARY(tan) TEGULA_UNARY(atan) TEGULA_UNARY(tanh) TEGULA_UNARY(atanh)
    TEGULA_BINARY(copysign) TEGULA_BINARY(atan2) TEGULA_BINARY(hypot) TEGULA_BINARY(nextafter)
    case divide: return {"r = a / b;"};
    case gelu: return {"r = a * ((A)0.5f * erfc(a * (A)-0.7071067811865476));"};
    case gelu_slope:
      return {"r = (A)0.5f * erfc(a * (A)-0.7071067811865476) + "
              "a * (A)0.3989422804014327 * exp(a * a * (A)-0.5f);"};
    case round: return {"r = rint(a);"};
    case pow: return {"r = pow(a, b);", whole_power};
    case maximum: return {"r = isnan(a) || a > b ? a : b;", "r = a > b ? a : b;"};
    case minimum: return {"r = isnan(a) || a < b ? a : b;", "r = a < b ? a : b;"};
    case negative: return {"r = -a;", "r = (A)(0 - (U)a);"};
    case abs: return {"r = fabs(a);", "r = a < 0 ? (A)(0 - (U)a) : a;"};
    case left_shift: return {"", "r = (U)b < 8 * sizeof(A) ? (A)((U)a << (U)b) : 0;"};
    case right_shift: return {"", "r = (U)b < 8 * sizeof(A) ? a >> (U)b : a < 0 ? (A)-1 : 0;"};
    case input: case constant: case cast: case where: case floor_divide: case remainder:
    case bitwise_and: case bitwise_or: case bitwise_xor: break;
  }
  // clang-format on
  return {};
}

/// Rounds towards zero, stops at the ends of the range, and turns NaN into 0.
std::string saturating_cast(DType to) {
  const bool is_signed = is_signed_integer(to);
  const int digits = static_cast<int>(8 * size_of(to)) - (is_signed ? 1 : 0);
  const double past_high = std::ldexp(1.0, digits);
  return fmt::format(
      "const R high = (R){}UL; r = a > (A){:.1f} && a < (A){:.1f} ? (R)a : a > 0 ? high : "
      "isnan(a) ? (R)0 : (R)~high;",
      ~std::uint64_t{0} >> (64 - digits), is_signed ? -past_high : 0, past_high);
}

std::string cast_statement(DType from, DType to) {
  using enum DType;
  if (from == to || to == boolean) return "";
  if (is_half(from)) return to == float32 ? fmt::format("r = {};", widened(from, "a")) : "";
  if (is_half(to) && from == float64) return fmt::format("r = {};", rounded_to(to, "a"));
  if (is_half(to)) {
    if (from != float32) return "";
    return to == float16 ? "r = half_from_float(a);" : "r = bfloat_from_float(a);";
  }
  const bool are_wide = size_of(from) >= 4 && size_of(to) >= 4;
  if (!are_wide && from != int32 && to != int32 && !(from == uint8 && is_floating(to))) return "";
  if (from == boolean) return "r = a != 0;";
  return is_floating(from) && is_integer(to) ? saturating_cast(to) : "r = (R)a;";
}

std::string statement_of(Opcode op, DType from, DType to) {
  if (op == Opcode::cast) return cast_statement(from, to);
  if (to != (is_comparison(op) ? DType::boolean : from)) return "";
  if (op == Opcode::where) return "r = a != 0 ? b : c;";
  if (op >= Opcode::bitwise_and && op <= Opcode::bitwise_xor) {
    const char sign = op == Opcode::bitwise_and ? '&' : op == Opcode::bitwise_or ? '|' : '^';
    const std::string bits = fmt::format("{} {} {}", to_bits(from, "a"), sign, to_bits(from, "b"));
    return fmt::format("r = {};", from_bits(from, bits));
  }
  if (op == Opcode::nextafter && is_half(from)) {
    return fmt::format("const float x = {}, y = {};{}", widened(from, "a"), widened(from, "b"),
                       next_half);
  }
  if (size_of(from) < 4) return "";
  if (op == Opcode::floor_divide || op == Opcode::remainder) {
    return fmt::format("{} r = {};", is_floating(from) ? divide_floats : divide_integers,
                       op == Opcode::remainder ? "rest" : "whole");
  }
  return std::string(is_floating(from) ? forms_of(op).floats : forms_of(op).integers);
}

}  // namespace

std::string from_bits(DType dtype, std::string_view bits) {
  if (dtype == DType::float64) return fmt::format("double_from_bits((u64)({}))", bits);
  if (dtype == DType::float32) return fmt::format("float_from_bits((u32)({}))", bits);
  return fmt::format("({})({})", stored_type(dtype), bits);
}

std::string to_bits(DType dtype, std::string_view value) {
  if (dtype == DType::float64) return fmt::format("bits_of_double({})", value);
  return fmt::format("(u64){}({})", dtype == DType::float32 ? "bits_of_float" : "", value);
}

std::string rounded_to(DType dtype, std::string_view value) {
  if (!is_half(dtype)) return fmt::format("({})({})", stored_type(dtype), value);
  return fmt::format("{}_from_float(rounded_to_odd({}))",
                     dtype == DType::float16 ? "half" : "bfloat", value);
}

std::string widened(DType dtype, std::string_view value) {
  if (dtype == DType::bfloat16) return fmt::format("float_from_bits((u32)({}) << 16)", value);
  return fmt::format("{}({})", dtype == DType::float16 ? "float_from_half" : "", value);
}

std::string instruction_text(Opcode op, DType from, DType to,
                             const std::array<std::string, 3>& operands, std::string_view result) {
  const std::string statement = statement_of(op, from, to);
  if (statement.empty()) return "";
  std::string text = fmt::format("{{ typedef {} A; typedef {} U; typedef {} R; ", stored_type(from),
                                 stored_type(unsigned_of(size_of(from))), stored_type(to));
  for (std::size_t i = 0; i < operands.size() && !operands[i].empty(); ++i) {
    text += fmt::format("const {} {} = {}; ", op == Opcode::where && i == 0 ? "u8" : "A", "abc"[i],
                        operands[i]);
  }
  return text + fmt::format("R r; {} {} = r; }}\n", statement, result);
}

}  // namespace tegula::gpu
