#include <tegula/variable.hpp>

#include <deque>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "exec/compilation.hpp"
#include "exec/variable_access.hpp"
#include "graph/build.hpp"

namespace tegula {

struct Variable::Slot {
  struct Version {
    Tensor value;
    std::shared_ptr<exec::Ending> ending;
  };

  std::string name;
  TensorType type;
  Tensor sure;
  /// From runs that are not known to have ended, the oldest first.
  std::deque<Version> unsure{};
  /// The value with default cuts, once the program has asked for one that has others.
  Tensor recut{};
  ValueId recut_from{};

  void drop_recut() {
    recut = {};
    recut_from = {};
  }
};

void require_variable_type(std::string_view call, const std::string& name, const TensorType& type,
                           const Tensor& value) {
  if (value.dtype() == type.dtype && value.shape() == type.shape) return;
  refuse("{}: the variable '{}' holds {}, not {}", call, name,
         exec::type_text(type.dtype, type.shape), exec::type_text(value.dtype(), value.shape()));
}

Variable::Variable(std::string name, Tensor first) {
  if (name.empty()) refuse("Variable: the name is empty");
  if (first.dtype() == DType::object) refuse("Variable: '{}' cannot be an object", name);
  if (exec::Compilation::current() != nullptr) {
    refuse("Variable: make '{}' before compile, or call variable(name, first) inside it", name);
  }
  TensorType type = exec::type_of(first);
  slot_ = std::make_shared<Slot>(
      Slot{std::move(name), std::move(type), exec::stored(std::move(first))});
}

const std::string& Variable::name() const { return slot_->name; }

const Shape& Variable::shape() const { return slot_->type.shape; }

DType Variable::dtype() const { return slot_->type.dtype; }

Tensor Variable::value() const {
  exec::Compilation* compilation = exec::Compilation::current();
  if (compilation != nullptr) return compilation->read(*this);
  // What the program computes from it must not depend on how a trainer stores it.
  Tensor latest = VariableAccess::latest(*this);
  if (grid_of(latest) == default_grid(latest.shape())) return latest;
  const ValueId id = TensorAccess::node(latest)->id;
  if (slot_->recut_from != id) {
    slot_->recut = exec::with_default_cuts(std::move(latest));
    slot_->recut_from = id;
  }
  return slot_->recut;
}

void Variable::assign(Tensor value) const {
  if (exec::Compilation::current() != nullptr) {
    refuse("assign: inside compile, change the variable '{}' with update", name());
  }
  require_variable_type("assign", name(), slot_->type, value);
  VariableAccess::replace(*this, exec::stored(std::move(value)));
}

void VariableAccess::replace(const Variable& slot, Tensor value) {
  slot.slot_->sure = std::move(value);
  slot.slot_->unsure.clear();
  slot.slot_->drop_recut();
}

void VariableAccess::tidy(const Variable& slot) {
  auto& unsure = slot.slot_->unsure;
  for (; !unsure.empty(); unsure.pop_front()) {
    if (unsure.front().ending->has_succeeded()) {
      slot.slot_->sure = std::move(unsure.front().value);
    } else if (!unsure.front().ending->has_failed()) {
      break;
    }
  }
  while (!unsure.empty() && unsure.back().ending->has_failed()) unsure.pop_back();
}

Tensor VariableAccess::latest(const Variable& slot) {
  tidy(slot);
  const Variable::Slot& held = *slot.slot_;
  return held.unsure.empty() ? held.sure : held.unsure.back().value;
}

void VariableAccess::advance(const Variable& slot, Tensor value,
                             std::shared_ptr<exec::Ending> ending) {
  // Each value that is kept takes room, so a program may run only so far ahead.
  constexpr Index least_versions = 2;
  constexpr Index most_bytes = 16 * mebibyte;
  auto& unsure = slot.slot_->unsure;
  const Index bytes = std::max<Index>(1, value.size() * size_of(value.dtype()));
  if (std::ssize(unsure) >= std::max(least_versions, most_bytes / bytes)) {
    unsure.front().ending->wait_quietly();
    tidy(slot);
  }
  slot.slot_->drop_recut();
  unsure.push_back({std::move(value), std::move(ending)});
}

}  // namespace tegula
