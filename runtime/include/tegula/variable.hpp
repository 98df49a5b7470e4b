#pragma once

#include <memory>
#include <string>

#include <tegula/tensor.hpp>

namespace tegula {

/// A named slot outside the graph that holds a value: the state that executables read and update.
/// Copies share the slot, and so do all executables whose functions use it.
class Variable {
 public:
  /// The shape and type of `first` hold for good.
  Variable(std::string name, Tensor first);

  const std::string& name() const;
  const Shape& shape() const;
  DType dtype() const;

  /// The value after the runs so far, without waiting for them; a run that has failed does not
  /// count. Inside a function that is being compiled: the value at the start of each run.
  Tensor value() const;
  /// Replaces the value now. Inside a function that is being compiled, use `update`.
  void assign(Tensor value) const;

 private:
  friend struct VariableAccess;
  struct Slot;
  std::shared_ptr<Slot> slot_;
};

}  // namespace tegula
