#include <tegula/trainer.hpp>

#include <algorithm>
#include <deque>
#include <list>

#include <tegula/control.hpp>
#include <tegula/creation.hpp>
#include <tegula/gradients.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "base/split_mix.hpp"
#include "exec/compilation.hpp"
#include "exec/variable_access.hpp"
#include "graph/graph.hpp"
#include "nn/compiled_step.hpp"
#include "nn/optimizer_state.hpp"
#include "ops/sharding.hpp"

namespace tegula::nn {
namespace {

Tensor key_of(std::uint64_t seed, Index step) {
  const std::uint64_t key = split_mix(split_mix(seed) + static_cast<std::uint64_t>(step));
  return full({}, static_cast<Index>(key >> 1U));
}

/// Deals the value over the ranks from the start, so that no rank ever holds all of it.
void store(const Variable& slot, Tensor value) {
  const Grid grid = weight_grid(slot.shape());
  VariableAccess::replace(slot, keep(retile(stop_gradient(std::move(value)), grid.tile())));
}

void require_batch(const std::vector<Tensor>& batch) {
  if (batch.empty()) refuse("Trainer: a batch needs at least one tensor");
  for (const Tensor& part : batch) {
    if (part.ndim() == 0 || part.shape(0) == 0) {
      refuse("Trainer: a batch's tensor of shape {} has no samples along axis 0",
             to_string(part.shape()));
    }
    if (part.shape(0) != batch[0].shape(0)) {
      refuse("Trainer: a batch's tensors of shapes {} and {} differ in their number of samples",
             to_string(batch[0].shape()), to_string(part.shape()));
    }
  }
}

}  // namespace

struct Trainer::Inner {
  explicit Inner(Training given)
      : training(std::move(given)), parameters(training.model.parameters()) {}

  /// Calls `visit` with each variable of the state, its parameter's name, and its own if any.
  void visit_state(const auto& visit) const {
    for (const auto& [name, parameter] : parameters) {
      visit(parameter.variable(), name, "");
      if (!parameter.trains()) continue;
      complete_state(training.optimizer, parameter, store);
      visit(parameter.state().at(update_count_name), name, update_count_name);
      for (const std::string& slot : training.optimizer.state_names()) {
        visit(parameter.state().at(slot), name, slot);
      }
    }
  }

  std::map<std::string, Variable> named_variables() const {
    std::map<std::string, Variable> all;
    visit_state([&all](const Variable& slot, const std::string& name, std::string_view own) {
      all.emplace(own.empty() ? name : fmt::format("{}:{}", name, own), slot);
    });
    return all;
  }

  const CompiledStep& compiled_for(const std::vector<Tensor>& batch) {
    constexpr std::size_t most_kept = 16;
    // The program may have frozen a parameter, or cleared the optimiser's state.
    std::vector<Variable> now;
    visit_state([&now](const Variable& slot, const auto&...) { now.push_back(slot); });
    if (!std::equal(now.begin(), now.end(), variables.begin(), variables.end(),
                    VariableAccess::same)) {
      compiled.clear();
      variables = std::move(now);
    }
    const auto found = std::find_if(compiled.begin(), compiled.end(),
                                    [&batch](const auto& step) { return step.takes(batch); });
    if (found != compiled.end() && found->counts_still_agree()) {
      compiled.splice(compiled.begin(), compiled, found);
    } else {
      if (found != compiled.end()) compiled.erase(found);
      compiled.emplace_front(training, batch, variables);
      if (compiled.size() > most_kept) compiled.pop_back();
    }
    return compiled.front();
  }

  /// A second step keeps the ranks busy while the program prepares the next, but each holds a copy
  /// of the state.
  std::size_t most_under_way() const {
    Index bytes = 0;
    for (const Variable& slot : variables) {
      bytes += element_count(slot.shape()) * size_of(slot.dtype());
    }
    if (bytes > 32 * mebibyte) return 1;
    // A GPU may finish a step in less time than it takes to wake the program and launch the next.
    return tegula::Graph::current().default_device() == DeviceKind::cpu ? 2 : 4;
  }

  auto first_failed() const {
    return std::find_if(under_way.begin(), under_way.end(),
                        [](const auto& ending) { return ending->has_failed(); });
  }

  /// Waits until at most `most` steps are under way. After a failure none is, and it is thrown
  /// unless the program has seen it.
  void settle(std::size_t most) {
    while (!under_way.empty() && (under_way.size() > most || first_failed() != under_way.end())) {
      under_way.front()->wait_quietly();
      if (under_way.front()->has_failed()) break;
      under_way.pop_front();
      ++good_steps;
    }
    const bool has_failed = !under_way.empty() && under_way.front()->has_failed();
    if (has_failed) {
      for (const auto& ending : std::exchange(under_way, {})) ending->give_up();
    }
    for (const Variable& slot : variables) VariableAccess::tidy(slot);
    if (has_failed) tegula::Graph::current().wait_for_submitted();
  }

  Index steps() const { return good_steps + (first_failed() - under_way.begin()); }

  double rate_at(Index step) const {
    return training.options.schedule.rate(step, training.optimizer.lr());
  }

  Training training;
  std::vector<NamedParameter> parameters;
  /// What `compiled` was made for.
  std::vector<Variable> variables;
  /// The most recently used first.
  std::list<CompiledStep> compiled;
  Index good_steps = 0;
  /// The oldest first.
  std::deque<std::shared_ptr<exec::Ending>> under_way;
};

Trainer::Trainer(AnyModel model, LossFunction loss, Optimizer optimizer, TrainerOptions options) {
  exec::require_no_compilation("Trainer");
  if (!loss) refuse("Trainer: the loss function is empty");
  if (options.shards && *options.shards < 1) {
    refuse("Trainer: shards must be at least 1, not {}", *options.shards);
  }
  inner_ = std::make_unique<Inner>(
      Training{std::move(model), std::move(loss), std::move(optimizer), std::move(options)});
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

Tensor Trainer::step(std::vector<Tensor> batch) {
  exec::require_no_compilation("Trainer::step");
  require_batch(batch);
  Inner& inner = *inner_;
  const CompiledStep& compiled = inner.compiled_for(batch);
  std::vector<Tensor> values;
  Index number = 0;
  // A step that fails while the values are gathered would leave a mix of old and new ones.
  do {
    inner.settle(inner.most_under_way() - 1);
    number = inner.steps();
    values.clear();
    for (const Variable& slot : compiled.variables()) {
      values.push_back(VariableAccess::latest(slot));
    }
  } while (inner.first_failed() != inner.under_way.end());

  std::vector<Tensor> inputs = std::move(batch);
  for (Tensor& part : inputs) part = stop_gradient(std::move(part));
  inputs.push_back(full({}, inner.rate_at(number)));
  inputs.push_back(key_of(inner.training.options.seed, number));
  std::move(values.begin(), values.end(), std::back_inserter(inputs));
  CompiledFunction::Run run = compiled.function().run(std::move(inputs));
  const auto ending = inner.under_way.emplace_back(std::make_shared<exec::Ending>());
  ending->add(std::move(run.outcome));
  tegula::Graph::current().start_staged();
  for (const CompiledStep::Update& update : compiled.updated()) {
    VariableAccess::advance(compiled.variables()[update.variable], run.outputs[update.output],
                            ending);
  }
  return std::move(run.outputs.front());
}

void Trainer::wait() { inner_->settle(0); }

Index Trainer::steps() const { return inner_->steps(); }

double Trainer::learning_rate() const { return inner_->rate_at(steps()); }

TrainerState Trainer::state() {
  wait();
  TrainerState state{.steps = steps()};
  for (const auto& [name, slot] : inner_->named_variables()) {
    state.tensors.emplace(name, VariableAccess::latest(slot));
  }
  return state;
}

void Trainer::restore(const TrainerState& state) {
  wait();
  if (state.steps < 0) refuse("restore: the count of steps is {}", state.steps);
  const std::map<std::string, Variable> slots = inner_->named_variables();
  for (const auto& [name, slot] : slots) {
    const auto found = state.tensors.find(name);
    if (found == state.tensors.end()) refuse("restore: the state lacks '{}'", name);
    require_variable_type("restore", name, {slot.shape(), slot.dtype()}, found->second);
  }
  for (const auto& [name, value] : state.tensors) {
    if (!slots.contains(name)) refuse("restore: the trainer has no '{}'", name);
  }
  for (const auto& [name, slot] : slots) store(slot, state.tensors.at(name));
  inner_->good_steps = state.steps;
}

}  // namespace tegula::nn
