#include "nn/compiled_step.hpp"

#include <algorithm>
#include <unordered_map>

#include <tegula/elementwise.hpp>
#include <tegula/executable.hpp>
#include <tegula/gradients.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "exec/compilation.hpp"
#include "exec/late_updates.hpp"
#include "exec/variable_access.hpp"
#include "graph/build.hpp"
#include "graph/graph.hpp"
#include "nn/optimizer_state.hpp"
#include "ops/sharding.hpp"

namespace tegula::nn {
namespace {

/// The rate and the key.
constexpr std::size_t scalar_inputs = 2;

/// Answers the reads and updates of variables while a step is traced.
class StepScope final : public exec::Compilation {
 public:
  /// A variable that is not among `variables` yet is added to them, and the trace is then void.
  StepScope(std::vector<Variable>& variables, std::vector<Tensor> values)
      : variables_(variables), values_(std::move(values)) {
    for (std::size_t i = 0; i < variables.size(); ++i) positions_.emplace(variables[i].name(), i);
  }

  std::size_t position_of(const std::string& name) const { return positions_.at(name); }
  /// As it is stored.
  const Tensor& stored(const Variable& slot) const { return values_[position_of(slot.name())]; }

  Tensor read(const Variable& slot) override {
    const auto [found, is_new] = positions_.emplace(slot.name(), variables_.size());
    if (is_new) {
      variables_.push_back(slot);
      values_.push_back(VariableAccess::latest(slot));
    } else if (!VariableAccess::same(variables_[found->second], slot)) {
      refuse("Trainer: two variables have the name '{}'", slot.name());
    }
    return Compilation::read(slot);
  }

  void target(const std::string& /*name*/, Tensor /*x*/) override {
    refuse("target: a trainer's step gives only its loss; update a Variable instead");
  }

 private:
  Tensor value_of_feed(const Port& /*port*/) override {
    refuse("feed: a trainer's step takes only its batch");
  }

  Tensor value_of_variable(const std::string& name, Tensor /*first*/) override {
    const auto found = positions_.find(name);
    if (found == positions_.end()) refuse("variable: make '{}' before the trainer's step", name);
    // Only products read slabs as they lie.
    const Tensor& value = values_[found->second];
    return value.ndim() == 2 ? value : exec::with_default_cuts(value);
  }

  std::vector<Variable>& variables_;
  std::vector<Tensor> values_;
  std::unordered_map<std::string, std::size_t> positions_;
};

Tensor cut_as_weight(Tensor x) {
  const Grid grid = weight_grid(x.shape());
  return retile(stop_gradient(std::move(x)), grid.tile());
}

Tensor checked_loss(const Training& training, const Graph& graph,
                    const std::vector<Tensor>& batch) {
  const std::uint64_t seeds_before = tegula::Graph::current().seeds_drawn();
  exec::LateUpdates buffers;
  Tensor loss = training.loss(reify(training.model, {graph, Mode::training}), batch);
  buffers.flush();
  if (tegula::Graph::current().seeds_drawn() != seeds_before) {
    refuse(
        "Trainer: a random call with no seed would draw the same numbers at every step; take a "
        "key from the processor's graph, or pass the numbers in the batch");
  }
  if (!loss.has_value() || loss.size() != 1 || !is_floating(loss.dtype())) {
    refuse("Trainer: the loss must be one floating number, such as a mean, not {}",
           loss.has_value() ? exec::type_text(loss.dtype(), loss.shape()) : "an empty handle");
  }
  return loss;
}

/// CUDA's weights are whole, so each would draw its layer's work to a rank that has no shard.
Index ranks_for_homes() {
  const Index ranks = session_ranks();
  return default_device() == DeviceKind::cuda ? std::min(ranks, Sharding::count()) : ranks;
}

/// The outputs of a step, in the order in which they are to be computed.
class Outputs {
 public:
  Outputs(Tensor loss, const StepScope& scope, std::size_t first_variable)
      : tensors{stop_gradient(std::move(loss))},
        scope_(scope),
        first_variable_(first_variable),
        bytes_at_(static_cast<std::size_t>(ranks_for_homes())) {}

  /// Chooses the rank for the next values that are one tile.
  void begin_group() {
    home_ =
        static_cast<Rank>(std::min_element(bytes_at_.begin(), bytes_at_.end()) - bytes_at_.begin());
  }

  void add(const std::string& name, Tensor value) {
    const std::size_t variable = scope_.position_of(name);
    value = cut_as_weight(std::move(value));
    if (grid_of(value).tile_count() == 1) {
      bytes_at_[static_cast<std::size_t>(home_)] += step_of(value).bytes();
      value = kept_at(std::move(value), {first_variable_ + variable, home_});
    }
    updated.push_back({variable, tensors.size()});
    tensors.push_back(std::move(value));
  }

  /// One output becomes the value of all the variables.
  void add_shared(const std::vector<Variable>& slots, Tensor value) {
    value = kept_at(std::move(value),
                    {first_variable_ + scope_.position_of(slots[0].name()), manager_rank});
    for (const Variable& slot : slots) {
      updated.push_back({scope_.position_of(slot.name()), tensors.size()});
    }
    tensors.push_back(std::move(value));
  }

  std::vector<Tensor> tensors;
  std::vector<CompiledStep::Update> updated{};

 private:
  const StepScope& scope_;
  std::size_t first_variable_;
  std::vector<Index> bytes_at_;
  Rank home_ = 0;
};

void add_update(const Parameter& parameter, Tensor gradient, const WeightUpdate& rule,
                const std::vector<std::string>& names, const StepScope& scope, Outputs& outputs) {
  WeightAndState before{scope.stored(parameter.variable())};
  for (const std::string& name : names) {
    before.state.push_back(scope.stored(parameter.state().at(name)));
  }
  WeightAndState after = rule(std::move(before), std::move(gradient));
  outputs.begin_group();
  outputs.add(parameter.variable().name(), std::move(after.weight));
  for (std::size_t i = 0; i < names.size(); ++i) {
    outputs.add(parameter.state().at(names[i]).name(), std::move(after.state[i]));
  }
}

/// The parameters that the loss has read, the last first, as the backward pass reaches them.
std::vector<Parameter> trained_by(const Graph& graph, const Model& model) {
  const std::vector<NamedParameter> own = model.parameters();
  std::vector<Parameter> read = graph.parameters();
  std::erase_if(read, [&own](const Parameter& parameter) {
    return std::none_of(own.begin(), own.end(),
                        [&](const NamedParameter& named) { return named.parameter == parameter; });
  });
  if (read.empty()) refuse("Trainer: the loss reads none of the model's parameters that train");
  std::reverse(read.begin(), read.end());
  return read;
}

}  // namespace

CompiledStep::CompiledStep(const Training& training, const std::vector<Tensor>& batch,
                           std::vector<Variable> variables)
    : batch_size_(batch.size()), variables_(std::move(variables)) {
  const Index shards = training.options.shards.value_or(usual_shards(batch[0].shape(0)));
  for (const auto& [name, parameter] : training.model.parameters()) {
    if (!parameter.trains()) continue;
    const Variable& count = parameter.state().at(update_count_name);
    first_counts_[count.name()] = VariableAccess::latest(count).item<Index>();
  }
  const Sharding sharding(shards);
  // A trace that has met a variable from outside the model is made again, with that as an input.
  for (std::size_t known = 0; !function_ || known < variables_.size();) {
    known = variables_.size();
    std::vector<ValueType> types;
    types.reserve(batch.size() + scalar_inputs + known);
    for (const Tensor& part : batch) {
      types.push_back({part.dtype(), shard_grid(part.shape(), shards)});
    }
    types.insert(types.end(), {{DType::float64, {}}, {DType::int64, {}}});
    for (const Variable& slot : variables_) {
      types.push_back({slot.dtype(), weight_grid(slot.shape())});
    }
    function_.emplace(std::move(types), [&](std::vector<Tensor> inputs) {
      return trace(training, std::move(inputs));
    });
  }
}

std::vector<Tensor> CompiledStep::trace(const Training& training, std::vector<Tensor> inputs) {
  const auto scalars = inputs.begin() + static_cast<std::ptrdiff_t>(batch_size_);
  const Tensor& rate = scalars[0];
  StepScope scope(variables_, {scalars + scalar_inputs, inputs.end()});
  const Graph graph({.key = scalars[1]});
  const Tensor loss = checked_loss(training, graph, {inputs.begin(), scalars});

  const std::vector<Parameter> parameters = trained_by(graph, training.model);
  std::vector<Tensor> gradients = graph.gradients(loss, parameters);
  for (Tensor& gradient : gradients) gradient = cut_as_weight(std::move(gradient));
  gradients = clip_gradients(std::move(gradients), training.options.clipping);

  Outputs outputs(loss, scope, batch_size_ + scalar_inputs);
  for (const exec::NamedValue& change : scope.updates) {
    const auto is_changed = [&](const Parameter& p) { return p.variable().name() == change.name; };
    if (std::any_of(parameters.begin(), parameters.end(), is_changed)) {
      refuse("Trainer: the loss changes a parameter that trains; assign to it between steps");
    }
    outputs.begin_group();
    outputs.add(change.name, change.value);
  }
  const auto first_count_of = [this](const Parameter& parameter) {
    return first_counts_.at(parameter.state().at(update_count_name).name());
  };
  equal_counts_.clear();
  for (const Parameter& parameter : parameters) {
    equal_counts_[first_count_of(parameter)].push_back(parameter.state().at(update_count_name));
  }
  std::map<Index, WeightUpdate> rules;
  for (const auto& [first, slots] : equal_counts_) {
    const Tensor& count = scope.stored(slots.front());
    rules.emplace(first, training.optimizer.at(count, rate));
    outputs.add_shared(slots, count + 1);
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    add_update(parameters[i], std::move(gradients[i]), rules.at(first_count_of(parameters[i])),
               training.optimizer.state_names(), scope, outputs);
  }
  updated_ = std::move(outputs.updated);
  return std::move(outputs.tensors);
}

bool CompiledStep::counts_still_agree() const {
  for (const auto& [first, slots] : equal_counts_) {
    const Tensor one = VariableAccess::latest(slots.front());
    for (const Variable& slot : slots) {
      // After a step they are one value, so there is nothing to wait for.
      const Tensor other = VariableAccess::latest(slot);
      if (TensorAccess::node(other) == TensorAccess::node(one)) continue;
      if (other.item<Index>() != one.item<Index>()) return false;
    }
  }
  return true;
}

bool CompiledStep::takes(const std::vector<Tensor>& batch) const {
  const auto fits = [](const Tensor& part, const ValueType& type) {
    return part.dtype() == type.dtype && part.shape() == type.grid.shape();
  };
  return batch.size() == batch_size_ &&
         std::equal(batch.begin(), batch.end(), function_->input_types().begin(), fits);
}

}  // namespace tegula::nn
