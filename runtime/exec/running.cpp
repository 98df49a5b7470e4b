#include "base/fail.hpp"
#include "exec/executable_state.hpp"
#include "exec/variable_access.hpp"

#include "graph/graph.hpp"

namespace tegula {
namespace exec {

Launch::Change* Launch::change_of(const Variable& slot) {
  // One run updates a variable once, so the first need not look.
  if (!has_runs_) return nullptr;
  for (Change& change : changes_) {
    if (VariableAccess::same(*change.slot, slot)) return &change;
  }
  return nullptr;
}

std::vector<Tensor> Launch::add(const Definition& definition, const Specialisation& specialisation,
                                std::vector<Tensor> inputs) {
  inputs.reserve(inputs.size() + definition.variables.size());
  for (const Variable& slot : definition.variables) {
    const Change* change = change_of(slot);
    inputs.push_back(change != nullptr ? change->value : VariableAccess::latest(slot));
  }
  CompiledFunction::Run run = specialisation.function.run(std::move(inputs));

  const std::size_t targets = definition.signature.targets.size();
  changes_.reserve(specialisation.updated.size());
  for (std::size_t i = 0; i < specialisation.updated.size(); ++i) {
    const Variable& slot = definition.variables[specialisation.updated[i]];
    Change* change = change_of(slot);
    if (change == nullptr) change = &changes_.emplace_back(Change{&slot, {}});
    change->value = std::move(run.outputs[targets + i]);
  }
  run.outputs.resize(targets);
  ending_->add(std::move(run.outcome), definition.program);
  has_runs_ = true;
  return std::move(run.outputs);
}

std::shared_ptr<Ending> Launch::start(bool at_once) {
  if (at_once) Graph::current().start_staged();
  for (Change& change : changes_) {
    VariableAccess::advance(*change.slot, std::move(change.value), ending_);
  }
  return std::move(ending_);
}

}  // namespace exec

namespace {

void require_fitting_results(const exec::Definition& definition, const CompiledFunction& function,
                             std::span<const Tensor> results) {
  const std::vector<Port>& targets = definition.signature.targets;
  if (results.size() != targets.size()) {
    refuse("run: {} results were given for {} targets", results.size(), targets.size());
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const ValueType& type = function.output_types()[i];
    if (results[i].dtype() == type.dtype && results[i].shape() == type.grid.shape()) continue;
    refuse("run: the target '{}' is {}, but the result given for it is {}", targets[i].name,
           exec::type_text(type.dtype, type.grid.shape()),
           exec::type_text(results[i].dtype(), results[i].shape()));
  }
}

/// A run that is under way.
struct Started {
  Started(ExecutableAccess::State& state, std::vector<Tensor> inputs, const RunOptions& options,
          bool is_async) {
    const auto specialisation = state.specialisation_for(inputs, inputs, options.options);
    if (!options.results.empty()) {
      require_fitting_results(state.definition, specialisation->function, options.results);
    }
    exec::Launch launch;
    results = launch.add(state.definition, *specialisation, std::move(inputs));
    ending = launch.start(is_async || options.on_completion);
    if (options.on_completion) handled = state.notifier.add(ending, options.on_completion);
  }

  void give_results(std::span<Tensor> handles) const {
    std::copy_n(results.begin(), handles.size(), handles.begin());
  }

  std::vector<Tensor> results;
  std::shared_ptr<exec::Ending> ending;
  std::shared_future<void> handled;
};

void wait_for(const exec::Ending& ending, const std::shared_future<void>& handled) {
  try {
    ending.wait();
  } catch (const Error&) {
    if (handled.valid()) handled.wait();
    throw;
  }
  if (handled.valid()) handled.get();
}

}  // namespace

std::vector<Tensor> Executable::run(std::vector<Tensor> inputs, const RunOptions& options) const {
  State& state = ExecutableAccess::state(*this);
  const bool waits =
      options.options.synchronize_results.value_or(*state.options.synchronize_results);
  Started started(state, std::move(inputs), options, false);
  if (waits) {
    try {
      wait_for(*started.ending, started.handled);
    } catch (...) {
      // Even if the error is an earlier one, the caller gets no results and may try again.
      started.ending->give_up();
      throw;
    }
    for (const Variable& slot : state.definition.variables) VariableAccess::tidy(slot);
  }
  started.give_results(options.results);
  return std::move(started.results);
}

RunFuture Executable::run_async(std::vector<Tensor> inputs, const RunOptions& options) const {
  Started started(ExecutableAccess::state(*this), std::move(inputs), options, true);
  started.give_results(options.results);
  return ExecutableAccess::future(std::move(started.ending), std::move(started.results),
                                  std::move(started.handled));
}

RunFuture ExecutableAccess::future(std::shared_ptr<exec::Ending> ending,
                                   std::vector<Tensor> results, std::shared_future<void> handled) {
  RunFuture made;
  made.state_ = std::make_shared<RunFuture::State>(
      RunFuture::State{std::move(ending), std::move(results), std::move(handled)});
  return made;
}

bool RunFuture::ready() const {
  const std::shared_future<void>& handled = state_->handled;
  if (!handled.valid()) return state_->ending->has_ended();
  return handled.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

std::vector<Tensor> RunFuture::get() const {
  if (!state_->ending->has_succeeded()) wait_for(*state_->ending, state_->handled);
  if (state_->handled.valid()) state_->handled.get();
  return state_->results;
}

}  // namespace tegula
