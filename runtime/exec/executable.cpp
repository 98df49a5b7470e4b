#include <tegula/executable.hpp>

#include <algorithm>

#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "exec/compilation.hpp"
#include "exec/executable_state.hpp"
#include "exec/variable_access.hpp"
#include "graph/graph.hpp"

namespace tegula {
namespace {

TensorType type_of(const Tensor& x) { return exec::type_of(x); }
const TensorType& type_of(const TensorType& type) { return type; }

bool has_type(const Tensor& x, const TensorType& type) {
  const Step& step = step_of(x);
  return step.dtype == type.dtype && step.grid.shape() == type.shape;
}
bool has_type(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && a.shape == b.shape;
}

template <class Input>
std::vector<TensorType> types_of(const std::vector<Input>& inputs) {
  std::vector<TensorType> types;
  types.reserve(inputs.size());
  for (const Input& input : inputs) types.push_back(type_of(input));
  return types;
}

std::vector<TensorType> target_types(const exec::Specialisation& made) {
  const std::span<const ValueType> outputs = made.function.output_types();
  std::vector<TensorType> types;
  for (const ValueType& type : outputs.first(outputs.size() - made.updated.size())) {
    types.push_back({type.grid.shape(), type.dtype});
  }
  return types;
}

void tell(const exec::Definition& definition, std::string_view what,
          const exec::Specialisation& specialisation) {
  fmt::print(stderr, "{}: {} {} at level {}\n", definition.program->source.file_name(), what,
             exec::types_text(specialisation.inputs), specialisation.optimisation);
}

void require_within(std::string_view name, std::optional<int> value, int least, int most) {
  if (value && (*value < least || *value > most)) {
    refuse("executable: {} must be from {} to {}, not {}", name, least, most, *value);
  }
}

}  // namespace

void exec::require_valid(const ExecutableOptions& options) {
  constexpr int largest_cache = 1 << 16;
  require_within("optimization", options.optimization, 0, 2);
  require_within("verbosity", options.verbosity, 0, 2);
  require_within("cache_size", options.cache_size, 1, largest_cache);
  if (options.device && options.device != "auto") {
    Graph::current().use_device("executable", *options.device);
  }
}

void Executable::State::trim_cache(const ExecutableOptions& overrides) {
  for (; std::ssize(cache) > overrides.cache_size.value_or(*options.cache_size); cache.pop_back()) {
    if (overrides.verbosity.value_or(*options.verbosity) >= 1) {
      tell(definition, "dropped the specialisation for", *cache.back());
    }
  }
}

template <class Input>
Executable::State::SpecialisationPtr Executable::State::specialisation_for(
    const std::vector<Input>& inputs, const std::vector<Tensor>& values,
    const ExecutableOptions& overrides) {
  exec::require_valid(overrides);
  if (exec::Compilation::current() != nullptr) {
    refuse("executable: inside a function that is being compiled, use apply");
  }
  const int level = overrides.optimization.value_or(*options.optimization);
  const int verbosity = overrides.verbosity.value_or(*options.verbosity);
  const DeviceKind device = Graph::current().use_device(
      "executable", overrides.device ? *overrides.device : *options.device);
  const auto found = std::find_if(cache.begin(), cache.end(), [&](const SpecialisationPtr& made) {
    return made->optimisation == level && made->device == device &&
           std::equal(inputs.begin(), inputs.end(), made->inputs.begin(), made->inputs.end(),
                      [](const Input& a, const TensorType& b) { return has_type(a, b); }) &&
           exec::has_known_elements(definition, *made, values);
  });
  if (found != cache.end()) {
    cache.splice(cache.begin(), cache, found);
  } else {
    cache.push_front(exec::specialise(definition, types_of(inputs), level, device, values));
    if (verbosity >= 1) tell(definition, "specialised for", *cache.front());
    trim_cache(overrides);
  }
  if (verbosity >= 2 && std::is_same_v<Input, Tensor>) tell(definition, "runs on", *cache.front());
  return cache.front();
}

template Executable::State::SpecialisationPtr Executable::State::specialisation_for(
    const std::vector<Tensor>&, const std::vector<Tensor>&, const ExecutableOptions&);
template Executable::State::SpecialisationPtr Executable::State::specialisation_for(
    const std::vector<TensorType>&, const std::vector<Tensor>&, const ExecutableOptions&);

Executable ExecutableAccess::make(exec::Definition definition, const ExecutableOptions& options) {
  Executable executable;
  executable.state_ = std::make_shared<State>();
  executable.state_->definition = std::move(definition);
  executable.set_options(options);
  // From here on it needs none of the files that its values came from.
  synchronize();
  return executable;
}

ExecutableAccess::State& ExecutableAccess::state(const Executable& executable) {
  if (!executable.state_) refuse("this executable was moved from");
  return *executable.state_;
}

const std::vector<Port>& Executable::feeds() const {
  return ExecutableAccess::state(*this).definition.signature.feeds;
}

const std::vector<Port>& Executable::targets() const {
  return ExecutableAccess::state(*this).definition.signature.targets;
}

const std::vector<std::string>& Executable::updates() const {
  return ExecutableAccess::state(*this).definition.signature.updates;
}

const std::vector<Variable>& Executable::variables() const {
  return ExecutableAccess::state(*this).definition.variables;
}

const Variable& Executable::variable(const std::string& name) const {
  std::vector<std::string_view> known;
  for (const Variable& slot : variables()) {
    if (slot.name() == name) return slot;
    known.emplace_back(slot.name());
  }
  refuse("the executable has no variable '{}'{}", name, suggestion(name, known));
}

ExecutableOptions Executable::options() const { return ExecutableAccess::state(*this).options; }

void Executable::set_options(const ExecutableOptions& options) {
  exec::require_valid(options);
  State& state = ExecutableAccess::state(*this);
  const auto take = [&](auto field) {
    if (options.*field) state.options.*field = options.*field;
  };
  take(&ExecutableOptions::optimization);
  take(&ExecutableOptions::synchronize_results);
  take(&ExecutableOptions::verbosity);
  take(&ExecutableOptions::cache_size);
  take(&ExecutableOptions::device);
  state.trim_cache({});
}

void Executable::specialize(const std::vector<TensorType>& inputs,
                            const ExecutableOptions& options) const {
  ExecutableAccess::state(*this).specialisation_for(inputs, {}, options);
}

std::vector<std::vector<TensorType>> Executable::specializations() const {
  std::vector<std::vector<TensorType>> all;
  for (const auto& made : ExecutableAccess::state(*this).cache) all.push_back(made->inputs);
  return all;
}

std::vector<TensorType> Executable::output_types(const std::vector<TensorType>& inputs) const {
  return target_types(*ExecutableAccess::state(*this).specialisation_for(inputs, {}, {}));
}

std::vector<TensorType> Executable::specialize_for(const std::vector<Tensor>& inputs,
                                                   const ExecutableOptions& options) const {
  return target_types(*ExecutableAccess::state(*this).specialisation_for(inputs, inputs, options));
}

std::vector<Tensor> Executable::apply(std::vector<Tensor> inputs) const {
  std::vector<Tensor> values;
  values.reserve(variables().size());
  for (const Variable& slot : variables()) values.push_back(slot.value());
  return apply_with(std::move(inputs), std::move(values));
}

std::vector<Tensor> Executable::apply_with(std::vector<Tensor> inputs,
                                           std::vector<Tensor> values) const {
  const exec::Definition& definition = ExecutableAccess::state(*this).definition;
  exec::require_fit(definition, types_of(inputs));
  if (values.size() != definition.variables.size()) {
    refuse("apply_with: {} values were given for {} variables", values.size(),
           definition.variables.size());
  }
  auto value = values.begin();
  for (const Variable& slot : definition.variables) {
    require_variable_type("apply_with", slot.name(), {slot.shape(), slot.dtype()}, *value);
    inputs.push_back(std::move(*value++));
  }
  std::vector<std::size_t> updated;
  std::vector<Tensor> results = exec::call_definition(definition, std::move(inputs), updated);
  for (std::size_t i = 0; i < updated.size(); ++i) {
    update(definition.variables[updated[i]], std::move(results[targets().size() + i]));
  }
  results.resize(targets().size());
  return results;
}

Executable compile(const std::function<void()>& function, const CompileOptions& options) {
  exec::require_no_compilation("compile");
  if (!options.params.empty()) refuse("compile: only a job has params");
  return ExecutableAccess::make(exec::define_from_function(function, options), options.options);
}

Executable compile(const std::vector<Port>& feeds,
                   const std::function<std::vector<Tensor>(std::vector<Tensor>)>& function,
                   const CompileOptions& options) {
  const auto with_ports = [&] {
    std::vector<Tensor> values;
    values.reserve(feeds.size());
    for (const Port& port : feeds) values.push_back(feed(port.name, port.shape, port.dtype));
    values = function(std::move(values));
    for (std::size_t i = 0; i < values.size(); ++i) {
      target(values.size() == 1 ? "output" : fmt::format("output{}", i), std::move(values[i]));
    }
  };
  return compile(with_ports, options);
}

Executable compile_job(const std::string& text, const CompileOptions& options) {
  exec::require_no_compilation("compile_job");
  return ExecutableAccess::make(exec::define_from_job(text, "job", options), options.options);
}

}  // namespace tegula
