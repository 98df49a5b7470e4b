#pragma once

#include <optional>
#include <string_view>

#include <tegula/tensor.hpp>

namespace tegula {

/// Finds the type in which tensors and plain numbers meet, as NumPy 2 does.
class TypeMeeting {
 public:
  /// `name` is the function to name in errors.
  explicit TypeMeeting(std::string_view name) : name_(name) {}

  TypeMeeting& with(DType dtype);
  TypeMeeting& with(const Operand& operand);
  DType result() const;

 private:
  std::string_view name_;
  std::optional<DType> of_tensors_;
  std::optional<DType> of_numbers_;
};

/// The narrowest floating type that holds every value of `dtype`, or else float64.
inline DType floating_type(DType dtype) {
  return is_floating(dtype) ? dtype : promote(dtype, DType::float16);
}

}  // namespace tegula
