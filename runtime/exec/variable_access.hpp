#pragma once

#include <tegula/user_op.hpp>
#include <tegula/variable.hpp>

#include "exec/ending.hpp"

namespace tegula {

/// How runs read and advance variables.
struct VariableAccess {
  static bool same(const Variable& a, const Variable& b) { return a.slot_ == b.slot_; }
  /// The value, even while something is being compiled.
  static Tensor latest(const Variable& slot);

  /// As `assign`, but the value keeps its cuts.
  static void replace(const Variable& slot, Tensor value);
  /// Makes `value` the latest. The one before is kept until `ending` has turned out well.
  static void advance(const Variable& slot, Tensor value, std::shared_ptr<exec::Ending> ending);
  /// Lets go of the values that runs have failed to make, or have replaced for good.
  static void tidy(const Variable& slot);
};

void require_variable_type(std::string_view call, const std::string& name, const TensorType& type,
                           const Tensor& value);

}  // namespace tegula
