#include "exec/compilation.hpp"

#include <tegula/print.hpp>

#include "base/fail.hpp"
#include "exec/variable_access.hpp"
#include "ops/function_table.hpp"

namespace tegula {
namespace exec {
namespace {

Compilation* newest = nullptr;

template <class Named>
void require_new(std::string_view call, const std::vector<Named>& all, const std::string& name) {
  if (name.empty()) refuse("{}: the name is empty", call);
  if (find_named(all, name) != nullptr) refuse("{}: '{}' is given twice", call, name);
}

void require_elements(std::string_view call, const std::string& name, DType dtype) {
  if (dtype == DType::object) refuse("{}: '{}' cannot be an object", call, name);
}

}  // namespace

Compilation::Compilation() : outer_(std::exchange(newest, this)) {}

Compilation::~Compilation() { newest = outer_; }

Compilation* Compilation::current() { return newest; }

void require_no_compilation(std::string_view call) {
  if (newest != nullptr) refuse("{}: a function that is being compiled cannot call this", call);
}

Tensor Compilation::feed(const Port& port) {
  require_new("feed", feeds, port.name);
  require_elements("feed", port.name, port.dtype);
  for (const Index length : port.shape) {
    if (length >= -1) continue;
    refuse("feed: '{}' has the shape {}, but only -1 marks a free dimension", port.name,
           to_string(port.shape));
  }
  feeds.push_back(port);
  return value_of_feed(port);
}

void Compilation::target(const std::string& name, Tensor x) {
  require_new("target", targets, name);
  require_elements("target", name, x.dtype());
  targets.push_back({name, std::move(x)});
}

Tensor Compilation::declare(const std::string& name, Tensor first) {
  require_new("variable", states, name);
  require_elements("variable", name, first.dtype());
  states.push_back({name, value_of_variable(name, std::move(first))});
  return states.back().value;
}

Tensor Compilation::read(const Variable& slot) {
  if (const State* state = find_named(states, slot.name())) {
    if (state->slot && VariableAccess::same(*state->slot, slot)) return state->value;
    refuse("compile: two variables have the name '{}'", slot.name());
  }
  Tensor value = declare(slot.name(), VariableAccess::latest(slot));
  states.back().slot = slot;
  return value;
}

void Compilation::update(const std::string& name, Tensor x) {
  require_new("update", updates, name);
  const State* state = find_named(states, name);
  if (state == nullptr) {
    const std::vector<std::string> known = names_of(states);
    const std::string hint = suggestion(name, {known.begin(), known.end()});
    refuse("update: there is no variable '{}'{}", name,
           hint.empty() ? "; declare it with variable(name, first)" : hint);
  }
  require_variable_type("update", name, type_of(state->value), x);
  updates.push_back({name, std::move(x)});
}

Tensor Compilation::constant(const std::string& name) {
  refuse("load: '{}' was not loaded when the job was compiled", name);
}

}  // namespace exec

namespace {

using exec::Compilation;

Compilation& compilation_for(std::string_view call) {
  if (Compilation::current() == nullptr) {
    refuse("{}: call it inside a function that is given to compile", call);
  }
  return *Compilation::current();
}

// Under `tegula run`, a job without feeds shows one run from its variables' first values.

Tensor feed_in_job(const std::string& name, const Shape& shape, std::optional<DType> dtype) {
  if (Compilation::current() == nullptr) {
    refuse("feed: run a job that has feeds with: tegula infer JOB --input {}=FILE --output-dir DIR",
           name);
  }
  return feed(name, shape, dtype.value_or(DType::float64));
}

void target_in_job(const std::string& name, Tensor x, const std::optional<Shape>& /*shape*/,
                   std::optional<DType> dtype) {
  if (dtype && dtype != x.dtype()) {
    refuse("target: '{}' is declared as {}, but is {}", name, name_of(*dtype), name_of(x.dtype()));
  }
  if (Compilation::current() == nullptr) return print(name, std::move(x));
  target(name, std::move(x));
}

Tensor variable_in_job(const std::string& name, Tensor first) {
  if (Compilation::current() == nullptr) return exec::stored(std::move(first));
  return variable(name, std::move(first));
}

void update_in_job(const std::string& name, Tensor x) {
  if (Compilation::current() != nullptr) update(name, std::move(x));
}

void list_functions(FunctionList& list) {
  list.add("feed(name, shape, dtype=None)",
           "An input of a compiled job, float64 by default. -1 is a free dimension.", {},
           feed_in_job);
  list.add("target(name, x, shape=None, dtype=None)",
           "Makes `x` an output of a compiled job. `tegula run` prints it. The rest declares its "
           "type, so that compiling need not try the job.",
           {}, target_in_job);
  list.add("variable(name, first)",
           "State that a compiled job keeps between runs: its value at the start of this one.", {},
           variable_in_job);
  list.add("update(name, x)", "Makes `x` the variable's value in the next run.", {}, update_in_job);
}

const Family family{"Executables", list_functions};

}  // namespace

Tensor feed(const std::string& name, const Shape& shape, DType dtype) {
  return compilation_for("feed").feed({name, shape, dtype});
}

void target(const std::string& name, Tensor x) {
  compilation_for("target").target(name, std::move(x));
}

Tensor variable(const std::string& name, Tensor first) {
  return compilation_for("variable").declare(name, std::move(first));
}

void update(const std::string& name, Tensor x) {
  compilation_for("update").update(name, std::move(x));
}

void update(const Variable& slot, Tensor x) {
  Compilation* compilation = Compilation::current();
  if (compilation == nullptr) return slot.assign(std::move(x));
  compilation->read(slot);
  compilation->update(slot.name(), std::move(x));
}

}  // namespace tegula
