#include "import/onnx/types.hpp"

#include <array>

#include "base/fail.hpp"

namespace tegula::import::onnx {
namespace {

/// By number.
constexpr std::array<std::string_view, 24> names{
    "undefined",      "float32",    "uint8",          "int8",       "uint16",   "int16",
    "int32",          "int64",      "string",         "bool",       "float16",  "float64",
    "uint32",         "uint64",     "complex64",      "complex128", "bfloat16", "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",     "float4e2m1"};

}  // namespace

std::string type_name(Index code) {
  if (code < 0 || code >= std::ssize(names)) return fmt::format("number {}", code);
  return std::string(names[static_cast<std::size_t>(code)]);
}

std::optional<DType> find_dtype(Index code) {
  const std::string name = type_name(code);
  for (int i = 0; static_cast<DType>(i) != DType::object; ++i) {
    if (name_of(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

DType dtype_for(Index code) {
  const std::optional<DType> dtype = find_dtype(code);
  if (!dtype) refuse("the type {} is not supported", type_name(code));
  return *dtype;
}

}  // namespace tegula::import::onnx
