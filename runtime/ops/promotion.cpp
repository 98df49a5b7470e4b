#include "ops/promotion.hpp"

#include <tegula/elementwise.hpp>

#include "base/fail.hpp"
#include "ops/map.hpp"

namespace tegula {
namespace {

/// A plain number changes a tensor's type only if it is of a higher kind.
int kind_of(DType dtype) { return is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

}  // namespace

TypeMeeting& TypeMeeting::with(DType dtype) {
  of_tensors_ = promote(of_tensors_.value_or(dtype), dtype);
  return *this;
}

TypeMeeting& TypeMeeting::with(const Operand& operand) {
  if (!operand.is_number()) return with(element_type(name_, operand.tensor()));
  const DType dtype = operand.number().dtype();
  if (!of_numbers_ || dtype > *of_numbers_) of_numbers_ = dtype;
  return *this;
}

DType TypeMeeting::result() const {
  if (!of_tensors_ && !of_numbers_) refuse("{}: there must be at least one operand", name_);
  if (!of_tensors_) return *of_numbers_;
  return of_numbers_ && kind_of(*of_numbers_) > kind_of(*of_tensors_) ? *of_numbers_ : *of_tensors_;
}

DType result_type(const std::vector<Operand>& operands) {
  TypeMeeting meeting("result_type");
  for (const Operand& operand : operands) meeting.with(operand);
  return meeting.result();
}

bool can_cast(DType from, DType to) {
  return from == to || (from != DType::object && to != DType::object && promote(from, to) == to);
}

bool isdtype(DType dtype, std::string_view kind) {
  if (kind == "signed integer") return is_signed_integer(dtype);
  if (kind == "unsigned integer") return is_unsigned_integer(dtype);
  if (kind == "integral") return is_integer(dtype);
  if (kind == "real floating") return is_floating(dtype);
  if (kind == "complex floating") return false;
  if (kind == "numeric") return is_integer(dtype) || is_floating(dtype);
  try {
    return dtype == dtype_named(kind);
  } catch (const Error&) {
    refuse("isdtype: '{}' is neither a type nor a kind such as \"integral\" or \"real floating\"",
           kind);
  }
}

}  // namespace tegula
