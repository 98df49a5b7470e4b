#pragma once

#include <map>
#include <string>
#include <vector>

#include <tegula/executable.hpp>

#include "job/syntax.hpp"

namespace tegula {
class ConstantPool;
}

namespace tegula::exec {

/// The only file that a compiled job may name. It is never opened: see `Definition::constants`.
constexpr const char* constants_file = "constants.safetensors";
/// A variable's value lies in that file under its name, after this.
constexpr const char* variable_prefix = "variable:";

/// What an executable takes, gives and changes.
struct Signature {
  std::vector<Port> feeds{};
  std::vector<Port> targets{};
  std::vector<std::string> updates{};
};

/// An executable's general form.
struct Definition {
  /// Checked and confined. It has no params and no unseeded calls.
  std::shared_ptr<const job::Program> program{};
  Signature signature{};
  /// What its `load`s give, by their `name=`.
  std::map<std::string, Tensor> constants{};
  std::vector<Variable> variables{};
  /// What its specialisations compute from the constants alone. The first of them makes it.
  mutable std::shared_ptr<ConstantPool> pool{};
};

Definition define_from_job(std::string_view text, std::string_view file_name,
                           const CompileOptions& options);
Definition define_from_function(const std::function<void()>& function,
                                const CompileOptions& options);

/// `x` as constants and variables are held: stored, untracked, and cut as a loaded value would be,
/// so that it gives the same bits after it has been saved.
Tensor stored(Tensor x);
Tensor with_default_cuts(Tensor x);

inline TensorType type_of(const Tensor& x) { return {x.shape(), x.dtype()}; }
/// "float32 (-1, 784)".
std::string type_text(DType dtype, const Shape& shape);
/// "[float32 (2, 3), int64 (2,)]".
std::string types_text(const std::vector<TensorType>& types);
std::vector<Port> ports_of(const std::vector<Variable>& variables);
/// Whether a value can stand at the port.
bool fits(const Port& port, DType dtype, const Shape& shape);

template <class Named>
const Named* find_named(const std::vector<Named>& all, std::string_view name) {
  for (const Named& item : all) {
    if (item.name == name) return &item;
  }
  return nullptr;
}

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& all) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Named& item : all) names.push_back(item.name);
  return names;
}

}  // namespace tegula::exec
