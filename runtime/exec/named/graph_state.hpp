#pragma once

#include <deque>
#include <variant>

#include <tegula/variable.hpp>

#include "exec/ending.hpp"
#include "exec/named/blueprint.hpp"

namespace tegula {

struct NamedGraph::State {
  explicit State(named::Blueprint made);

  /// Without a value if no function has written it yet.
  Tensor read(named::SlotNumber slot) const;
  const Variable& variable_of(const std::string& node, named::NodeEntry::Kind kind) const;
  const named::Function& function_named(const std::string& name) const;
  void execute(const named::Function& function);
  /// Forgets the functions that have ended, but for their last error.
  void note_endings();

  named::Blueprint blueprint;
  std::vector<std::variant<Tensor, Variable>> slots;

  std::deque<std::shared_ptr<exec::Ending>> under_way;
  std::optional<Error> last_error;
};

}  // namespace tegula
