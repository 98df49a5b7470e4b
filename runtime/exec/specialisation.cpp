#include "exec/specialisation.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "exec/compilation.hpp"
#include "exec/confined_job.hpp"
#include "exec/known_inputs.hpp"
#include "exec/tuning.hpp"
#include "exec/variable_access.hpp"
#include "graph/graph.hpp"
#include "ops/constant_pool.hpp"
#include "ops/inference.hpp"

namespace tegula::exec {
namespace {

void require_fit(const Port& feed, DType dtype, const Shape& shape) {
  if (fits(feed, dtype, shape)) return;
  refuse("the feed '{}' takes {}, not {}", feed.name, type_text(feed.dtype, feed.shape),
         type_text(dtype, shape));
}

/// Stands in for the session's device while it lives.
class DefaultDevice {
 public:
  explicit DefaultDevice(DeviceKind device) { graph_.set_default_device(device); }
  DefaultDevice(const DefaultDevice&) = delete;
  DefaultDevice& operator=(const DefaultDevice&) = delete;
  ~DefaultDevice() { graph_.set_default_device(outer_); }

 private:
  Graph& graph_ = Graph::current();
  DeviceKind outer_ = graph_.default_device();
};

/// Gives a compiled job the values that it asks for.
class Binding final : public Compilation {
 public:
  Binding(const Definition& definition, std::vector<Tensor> values)
      : definition_(definition), values_(std::move(values)) {}

  std::size_t position_of(const std::string& name) const {
    for (std::size_t i = 0; i < definition_.variables.size(); ++i) {
      if (definition_.variables[i].name() == name) return i;
    }
    refuse("variable: there was no '{}' when the job was compiled", name);
  }

  Tensor constant(const std::string& name) override {
    const std::string_view prefix = variable_prefix;
    if (name.starts_with(prefix)) return value_of_variable(name.substr(prefix.size()), {});
    const auto found = definition_.constants.find(name);
    return found != definition_.constants.end() ? found->second : Compilation::constant(name);
  }

 private:
  Tensor value_of_feed(const Port& port) override {
    const std::vector<Port>& known = definition_.signature.feeds;
    const Port* found = find_named(known, port.name);
    if (found == nullptr) refuse("feed: there was no '{}' when the job was compiled", port.name);
    const Tensor& value = values_[static_cast<std::size_t>(found - known.data())];
    // The job may have worked this shape out from another feed's.
    require_fit(port, value.dtype(), value.shape());
    return value;
  }

  Tensor value_of_variable(const std::string& name, Tensor /*first*/) override {
    return values_[definition_.signature.feeds.size() + position_of(name)];
  }

  const Definition& definition_;
  std::vector<Tensor> values_;
};

/// The input, or else the variable, at a position. It has no value if it is not at hand.
Tensor value_at(const Definition& definition, const std::vector<Tensor>& values,
                std::size_t position) {
  const std::size_t feeds = definition.signature.feeds.size();
  if (position >= feeds) return VariableAccess::latest(definition.variables[position - feeds]);
  return position < values.size() ? values[position] : Tensor();
}

std::vector<KnownInputs::Input> knowable_inputs(const Definition& definition,
                                                const std::vector<Tensor>& values) {
  const Signature& signature = definition.signature;
  std::vector<KnownInputs::Input> inputs;
  inputs.reserve(signature.feeds.size() + definition.variables.size());
  for (const Port& feed : signature.feeds) {
    inputs.push_back({value_at(definition, values, inputs.size()),
                      fmt::format("the feed '{}', so types alone do not serve: give the inputs "
                                  "themselves, as run and specialize_for take them",
                                  feed.name)});
  }
  for (const Variable& slot : definition.variables) {
    const bool changes =
        std::count(signature.updates.begin(), signature.updates.end(), slot.name()) > 0;
    inputs.push_back({changes ? Tensor() : VariableAccess::latest(slot),
                      fmt::format("the variable '{}', which a run updates", slot.name())});
  }
  return inputs;
}

void add_variables(const Definition& definition, std::vector<ValueType>& types) {
  for (const Variable& slot : definition.variables) {
    types.push_back({slot.dtype(), default_grid(slot.shape())});
  }
}

}  // namespace

void require_fit(const Definition& definition, const std::vector<TensorType>& inputs) {
  const std::vector<Port>& feeds = definition.signature.feeds;
  if (inputs.size() != feeds.size()) {
    refuse("the executable takes one input for each of its feeds [{}], but {} were given",
           fmt::join(names_of(feeds), ", "), inputs.size());
  }
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    require_fit(feeds[i], inputs[i].dtype, inputs[i].shape);
  }
}

std::vector<Tensor> call_definition(const Definition& definition, std::vector<Tensor> values,
                                    std::vector<std::size_t>& updated) {
  Binding binding(definition, std::move(values));
  make_calls(*definition.program);
  const std::vector<std::string> wanted = names_of(definition.signature.targets);
  if (names_of(binding.targets) != wanted) {
    refuse("{}: for these inputs the targets are [{}], and not [{}]",
           definition.program->source.file_name(), fmt::join(names_of(binding.targets), ", "),
           fmt::join(wanted, ", "));
  }
  std::vector<Tensor> results;
  results.reserve(binding.targets.size() + binding.updates.size());
  for (NamedValue& output : binding.targets) results.push_back(std::move(output.value));
  for (NamedValue& change : binding.updates) {
    updated.push_back(binding.position_of(change.name));
    results.push_back(with_default_cuts(std::move(change.value)));
  }
  return results;
}

std::shared_ptr<const Specialisation> specialise(const Definition& definition,
                                                 std::vector<TensorType> inputs, int optimisation,
                                                 DeviceKind device,
                                                 const std::vector<Tensor>& values) {
  require_fit(definition, inputs);
  auto [types, shards] = cut_feeds(definition, inputs, device);
  add_variables(definition, types);
  KnownInputs known(knowable_inputs(definition, values));
  std::vector<std::size_t> updated;
  const auto body = [&](std::vector<Tensor> stand_ins) {
    known.bind(stand_ins);
    return call_definition(definition, std::move(stand_ins), updated);
  };
  const DefaultDevice on(device);
  std::optional<Inference> inference;
  if (shards > 0) inference.emplace(shards);
  if (!definition.pool) definition.pool = std::make_shared<ConstantPool>();
  const bool is_stateless = definition.signature.updates.empty();
  CompiledFunction function(std::move(types), body,
                            {.optimise = optimisation >= 1,
                             .replay = optimisation >= 2,
                             .pool = definition.pool,
                             .steady_inputs = is_stateless ? definition.variables.size() : 0,
                             .shards = shards});
  return std::make_shared<Specialisation>(Specialisation{std::move(inputs), optimisation, device,
                                                         std::move(function), std::move(updated),
                                                         known.elements_asked_for()});
}

bool has_known_elements(const Definition& definition, const Specialisation& made,
                        const std::vector<Tensor>& values) {
  return std::all_of(made.known.begin(), made.known.end(), [&](const auto& elements) {
    const Tensor value = value_at(definition, values, elements.first);
    return value.has_value() && known_bytes(value) == elements.second;
  });
}

std::optional<std::vector<TensorType>> try_types(const Definition& definition,
                                                 const std::vector<TensorType>& inputs) {
  std::vector<ValueType> given;
  given.reserve(inputs.size());
  for (const TensorType& input : inputs) given.push_back({input.dtype, default_grid(input.shape)});
  add_variables(definition, given);
  KnownInputs known(knowable_inputs(definition, {}));
  std::vector<TensorType> types;
  const auto body = [&](std::vector<Tensor> stand_ins) {
    known.bind(stand_ins);
    std::vector<std::size_t> updated;
    for (const Tensor& result : call_definition(definition, std::move(stand_ins), updated)) {
      if (types.size() < definition.signature.targets.size()) types.push_back(type_of(result));
    }
    return std::vector<Tensor>();
  };
  try {
    const CompiledFunction nothing(std::move(given), body, {.optimise = false, .replay = false});
  } catch (const Error&) {
    if (known.has_lacked_a_value()) return std::nullopt;
    throw;
  }
  return types;
}

}  // namespace tegula::exec
