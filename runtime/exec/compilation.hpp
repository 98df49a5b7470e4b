#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exec/definition.hpp"

namespace tegula::exec {

struct NamedValue {
  std::string name;
  Tensor value;
};

/// One pass through a job or a function that is being compiled. For as long as it exists, and no
/// newer one does, `feed`, `target`, `variable` and `update` talk to it.
class Compilation {
 public:
  Compilation();
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  virtual ~Compilation();

  /// Null if there is none.
  static Compilation* current();

  virtual Tensor feed(const Port& port);
  virtual void target(const std::string& name, Tensor x);
  virtual Tensor declare(const std::string& name, Tensor first);
  virtual void update(const std::string& name, Tensor x);
  /// Declares a variable from outside at its first use.
  virtual Tensor read(const Variable& slot);
  /// What `load` gives in a confined job.
  virtual Tensor constant(const std::string& name);

  struct State {
    std::string name;
    Tensor value;
    std::optional<Variable> slot{};
  };

  /// In the order of the calls.
  std::vector<Port> feeds;
  std::vector<NamedValue> targets;
  std::vector<State> states;
  std::vector<NamedValue> updates;

 protected:
  virtual Tensor value_of_feed(const Port& port) = 0;
  virtual Tensor value_of_variable(const std::string& name, Tensor first) = 0;

 private:
  Compilation* outer_;
};

/// Refuses `call` inside a function that is being compiled.
void require_no_compilation(std::string_view call);

}  // namespace tegula::exec
