#include <array>

#include <tegula/enums.hpp>

#include "base/fail.hpp"

namespace tegula {
namespace {

struct TypeFacts {
  std::string_view name;
  std::int64_t bytes;
};

constexpr std::array<TypeFacts, 14> type_facts{{{"bool", 1},
                                                {"int8", 1},
                                                {"int16", 2},
                                                {"int32", 4},
                                                {"int64", 8},
                                                {"uint8", 1},
                                                {"uint16", 2},
                                                {"uint32", 4},
                                                {"uint64", 8},
                                                {"float16", 2},
                                                {"bfloat16", 2},
                                                {"float32", 4},
                                                {"float64", 8},
                                                {"object", 1}}};

DType wider(DType a, DType b) { return size_of(a) >= size_of(b) ? a : b; }

DType promote_with_floating(DType floating, DType other) {
  if (is_floating(other)) {
    return size_of(floating) == size_of(other) ? DType::float32 : wider(floating, other);
  }
  if (size_of(other) == 1) return floating;
  return wider(floating, size_of(other) == 2 ? DType::float32 : DType::float64);
}

DType promote_mixed_signs(DType with_sign, DType without_sign) {
  switch (without_sign) {
    case DType::uint8:
      return wider(with_sign, DType::int16);
    case DType::uint16:
      return wider(with_sign, DType::int32);
    case DType::uint32:
      return DType::int64;
    default:
      return DType::float64;
  }
}

}  // namespace

std::string_view name_of(DType dtype) { return type_facts[static_cast<std::size_t>(dtype)].name; }

std::int64_t size_of(DType dtype) { return type_facts[static_cast<std::size_t>(dtype)].bytes; }

DType dtype_named(std::string_view name) {
  std::vector<std::string_view> known;
  for (std::size_t i = 0; static_cast<DType>(i) != DType::object; ++i) {
    if (type_facts[i].name == name) return static_cast<DType>(i);
    known.push_back(type_facts[i].name);
  }
  refuse("'{}' is not an element type{}", name, suggestion(name, known));
}

DType promote(DType a, DType b) {
  if (a == DType::object || b == DType::object) refuse("an object has no elements to compute on");
  if (a == b || b == DType::boolean) return a;
  if (a == DType::boolean) return b;
  if (is_floating(a)) return promote_with_floating(a, b);
  if (is_floating(b)) return promote_with_floating(b, a);
  if (is_signed_integer(a) == is_signed_integer(b)) return wider(a, b);
  return is_signed_integer(a) ? promote_mixed_signs(a, b) : promote_mixed_signs(b, a);
}

}  // namespace tegula
