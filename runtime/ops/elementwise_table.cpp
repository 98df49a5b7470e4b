#include <tegula/elementwise.hpp>

#include "base/fail.hpp"
#include "ops/function_table.hpp"
#include "ops/promotion.hpp"

namespace tegula {
namespace {

template <class Body>
struct Row {
  std::string_view name;
  Body* body;
  std::string_view summary;
  std::string_view example_arguments{};
};

constexpr auto unary_rows = std::to_array<Row<Tensor(Tensor)>>({
    {"abs", abs, "The magnitude.", "x - 0.5"},
    {"acos", acos, "The inverse cosine."},
    {"acosh", acosh, "The inverse hyperbolic cosine.", "x + 1"},
    {"asin", asin, "The inverse sine."},
    {"asinh", asinh, "The inverse hyperbolic sine."},
    {"atan", atan, "The inverse tangent."},
    {"atanh", atanh, "The inverse hyperbolic tangent."},
    {"bitwise_invert", bitwise_invert, "`~x`: every bit flipped.", "k"},
    {"ceil", ceil, "Rounded up.", "5 * x"},
    {"conj", conj, "`x` itself, as there are no complex types."},
    {"cos", cos, "The cosine."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"erf", erf, "The error function.", "2 * x - 1"},
    {"exp", exp, "e to the power `x`."},
    {"expm1", expm1, "`exp(x) - 1`, accurate near 0."},
    {"floor", floor, "Rounded down.", "5 * x"},
    {"gelu", gelu, "`x` times the normal distribution function at `x`.", "x - 0.5"},
    {"isfinite", isfinite, "True where `x` is neither infinite nor NaN.", "x / k"},
    {"isinf", isinf, "True where `x` is infinite.", "x / k"},
    {"isnan", isnan, "True where `x` is NaN.", "k / k"},
    {"log", log, "The natural logarithm."},
    {"log10", log10, "The logarithm to base 10."},
    {"log1p", log1p, "`log(1 + x)`, accurate near 0."},
    {"log2", log2, "The logarithm to base 2."},
    {"logical_not", logical_not, "True where `x` is zero.", "k"},
    {"negative", negative, "`-x`."},
    {"positive", positive, "`+x`."},
    {"real", real, "`x` itself, as there are no complex types."},
    {"reciprocal", reciprocal, "`1 / x`."},
    {"relu", relu, "`maximum(x, 0)`; a NaN stays.", "x - 0.5"},
    {"round", round, "Rounded to the nearest whole number, ties to even.", "5 * x"},
    {"sigmoid", sigmoid, "`1 / (1 + exp(-x))`."},
    {"sign", sign, "-1, 0 or 1; a NaN stays.", "x - 0.5"},
    {"signbit", signbit, "True where the sign bit is set.", "x - 0.5"},
    {"sin", sin, "The sine."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"sqrt", sqrt, "The square root."},
    {"square", square, "`x * x`."},
    {"tan", tan, "The tangent."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"trunc", trunc, "Rounded towards zero.", "5 * x - 2"},
});

constexpr auto binary_rows = std::to_array<Row<Tensor(Operand, Operand)>>({
    {"add", add, "`x1 + x2`.", "x, v"},
    {"atan2", atan2, "The angle of the point (`x2`, `x1`)."},
    {"bitwise_and", bitwise_and, "`x1 & x2`.", "k, 3"},
    {"bitwise_left_shift", bitwise_left_shift, "`x1 << x2`.", "3, k"},
    {"bitwise_or", bitwise_or, "`x1 | x2`.", "k, 2"},
    {"bitwise_right_shift", bitwise_right_shift, "`x1 >> x2`.", "k, 1"},
    {"bitwise_xor", bitwise_xor, "`x1 ^ x2`.", "k, 5"},
    {"copysign", copysign, "The magnitude of `x1` with the sign of `x2`.", "x, y - 0.5"},
    {"divide", divide, "`x1 / x2`; integers give float64."},
    {"equal", equal, "`x1 == x2`.", "k, 2"},
    {"floor_divide", floor_divide, "`x1 // x2`; an integer divided by zero gives 0.", "k - 2, 2"},
    {"greater", greater, "`x1 > x2`."},
    {"greater_equal", greater_equal, "`x1 >= x2`.", "k, 2"},
    {"hypot", hypot, "`sqrt(x1 ** 2 + x2 ** 2)`, without overflow."},
    {"less", less, "`x1 < x2`.", "x, v"},
    {"less_equal", less_equal, "`x1 <= x2`.", "k, 2"},
    {"logaddexp", logaddexp, "`log(exp(x1) + exp(x2))`, without overflow."},
    {"logical_and", logical_and, "True where neither is zero.", "k, x < y"},
    {"logical_or", logical_or, "True where either is not zero.", "k, x < y"},
    {"logical_xor", logical_xor, "True where exactly one is not zero.", "k, x < y"},
    {"maximum", maximum, "The larger; a NaN comes through."},
    {"minimum", minimum, "The smaller; a NaN comes through."},
    {"multiply", multiply, "`x1 * x2`."},
    {"nextafter", nextafter, "The float next to `x1` in the direction of `x2`."},
    {"not_equal", not_equal, "`x1 != x2`.", "k, 2"},
    {"pow", pow, "`x1 ** x2`."},
    {"remainder", remainder, "`x1 % x2`, with the sign of `x2`.", "k - 2, 3"},
    {"subtract", subtract, "`x1 - x2`."},
});

void add_rows(FunctionList& list, const auto& rows, std::string_view parameters,
              std::string_view usual_arguments) {
  for (const auto& row : rows) {
    const auto arguments = row.example_arguments.empty() ? usual_arguments : row.example_arguments;
    list.add(fmt::format("{}({})", row.name, parameters), row.summary,
             {fmt::format("{}({})", row.name, arguments)}, row.body);
  }
}

void list_elementwise(FunctionList& list) {
  add_rows(list, unary_rows, "x", "x");
  add_rows(list, binary_rows, "x1, x2", "x, y");
  list.add("where(condition, x1, x2)", "`x1` where `condition` holds, and `x2` elsewhere.",
           {"where(x < y, x, v)", "where(k, 1.5, y)"}, where);
  list.add("clip(x, min=None, max=None)", "`x`, held within the bounds.",
           {"clip(x, 0.25, 0.75)", "clip(x, max=v)"},
           [](Tensor x, std::optional<Operand> min, std::optional<Operand> max) {
             return clip(std::move(x), {std::move(min), std::move(max)});
           });
}

DType type_in(Dynamic value, ArgumentName name) {
  const auto* tensor = value.as<Tensor>();
  return tensor != nullptr ? tensor->dtype() : from_dynamic<DType>(std::move(value), name);
}

DType common_type(std::vector<Dynamic> values) {
  constexpr ArgumentName name{"result_type", "arrays_and_dtypes"};
  TypeMeeting meeting(name.function);
  for (Dynamic& value : values) {
    if (value.as<std::string>() != nullptr) {
      meeting.with(from_dynamic<DType>(std::move(value), name));
    } else {
      meeting.with(from_dynamic<Operand>(std::move(value), name));
    }
  }
  return meeting.result();
}

void list_types(FunctionList& list) {
  list.add("astype(x, dtype)",
           "The elements in another type. Floats become integers towards zero, stop at the ends "
           "of the range, and give 0 for NaN.",
           {"astype(x, \"float32\")", "astype(100 * x, \"uint8\")"}, astype);
  list.add("result_type(*arrays_and_dtypes)", "The type in which tensors, numbers and types meet.",
           {"astype(k, result_type(k, \"float32\"))"}, common_type);
  list.add("can_cast(from_, to)", "Whether a type, or a tensor's, meets `to` in `to`.",
           {"where(can_cast(k, \"float64\"), x, y)"}, [](Dynamic from, DType to) -> Dynamic {
             return can_cast(type_in(std::move(from), {"can_cast", "from_"}), to);
           });
  list.add("isdtype(dtype, kind)",
           "Whether a type is of a kind, such as \"integral\" or \"real floating\", or of several.",
           {"where(isdtype(\"int8\", \"integral\"), x, y)"},
           [](DType dtype, const std::vector<std::string>& kinds) -> Dynamic {
             bool matches = false;
             for (const std::string& kind : kinds) matches = isdtype(dtype, kind) || matches;
             return matches;
           });
}

const Family elementwise_family{"Elementwise functions", list_elementwise};
const Family types_family{"Element types", list_types};

}  // namespace
}  // namespace tegula
