#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <tegula/variable.hpp>

namespace tegula::nn {

/// Draws a parameter's first value. With no seed it takes the next of the session's counter.
using Initializer = std::function<Tensor(std::optional<std::uint64_t> seed)>;

struct ParameterOptions {
  /// False makes a buffer, such as a running mean: it is saved, and has no gradient.
  bool trains{true};
};

/// A value of a model, with its gradient and its optimiser's state. Copies share all three.
/// Make it outside `compile`.
class Parameter {
 public:
  /// Stands for one that is left out, such as a bias. Models do not list it.
  Parameter() = default;
  /// The shape and type of `first` hold for good.
  explicit Parameter(Tensor first, ParameterOptions options = {});
  /// One that `Model::initialize` can draw again.
  explicit Parameter(Initializer initializer, ParameterOptions options = {});

  bool has_value() const { return shared_ != nullptr; }
  /// Whether both are handles on the same parameter.
  bool operator==(const Parameter&) const = default;

  /// The storage. Its name is unique in the process, and is not the one that a model gives.
  const Variable& variable() const;
  const Shape& shape() const { return variable().shape(); }
  DType dtype() const { return variable().dtype(); }
  Tensor value() const { return variable().value(); }
  void assign(Tensor value) const;
  /// Draws the value again, if there is an initializer.
  void initialize(std::uint64_t seed) const;

  bool trains() const;
  /// Freezes or thaws it. Only floating types can train.
  void set_trains(bool trains) const;

  /// Whether a gradient has been added since the last `zero_gradient`.
  bool has_gradient() const;
  /// The sum of those, or zeros.
  Tensor gradient() const;
  void add_gradient(Tensor gradient) const;
  void zero_gradient() const;

  /// The optimiser's state, by names such as "exp_avg".
  const std::map<std::string, Variable>& state() const;
  /// Makes or replaces one entry, outside `compile`.
  const Variable& add_state(const std::string& name, Tensor first) const;
  /// Removes every entry.
  void clear_state() const;

 private:
  struct Shared;
  Shared& shared() const;
  std::shared_ptr<Shared> shared_;
};

struct NamedParameter {
  std::string name{};
  Parameter parameter{};
};

}  // namespace tegula::nn
