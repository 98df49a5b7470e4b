#pragma once

#include <cstdint>
#include <type_traits>
#include <variant>

#include <tegula/enums.hpp>

namespace tegula {

/// A plain number. Beside a tensor it takes the tensor's type where it can, as in NumPy 2.
class Scalar {
 public:
  template <class T>
  requires std::is_arithmetic_v<T> Scalar(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      value_ = value;
    } else if constexpr (std::is_floating_point_v<T>) {
      value_ = static_cast<double>(value);
    } else if (value > 0 && static_cast<std::uint64_t>(value) > INT64_MAX) {
      value_ = static_cast<std::uint64_t>(value);
    } else {
      value_ = static_cast<std::int64_t>(value);
    }
  }

  /// Its type when it stands alone: bool, int64, float64, or uint64 past the range of int64.
  DType dtype() const;

  /// Converted as `static_cast` does.
  template <class T>
  T as() const {
    return std::visit([](auto value) { return static_cast<T>(value); }, value_);
  }

 private:
  std::variant<bool, std::int64_t, std::uint64_t, double> value_;
};

}  // namespace tegula
