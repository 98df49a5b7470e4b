#pragma once

#include <list>
#include <memory>

#include "exec/notifier.hpp"
#include "exec/specialisation.hpp"

namespace tegula {

struct Executable::State {
  using SpecialisationPtr = std::shared_ptr<const exec::Specialisation>;

  /// From the cache, or made now. `Input` is `Tensor` or `TensorType`. `values` are the inputs
  /// themselves, as far as they are at hand.
  template <class Input>
  SpecialisationPtr specialisation_for(const std::vector<Input>& inputs,
                                       const std::vector<Tensor>& values,
                                       const ExecutableOptions& overrides);
  void trim_cache(const ExecutableOptions& overrides);

  exec::Definition definition{};
  /// Every field is set.
  ExecutableOptions options{2, true, 0, 16, "auto"};
  /// The most recently used first.
  std::list<SpecialisationPtr> cache{};
  exec::Notifier notifier{};
};

struct RunFuture::State {
  std::shared_ptr<exec::Ending> ending;
  std::vector<Tensor> results;
  /// Valid if there is a handler.
  std::shared_future<void> handled;
};

struct ExecutableAccess {
  using State = Executable::State;

  static Executable make(exec::Definition definition, const ExecutableOptions& options);
  static State& state(const Executable& executable);
  static RunFuture future(std::shared_ptr<exec::Ending> ending, std::vector<Tensor> results,
                          std::shared_future<void> handled);
};

namespace exec {

/// Refuses a value that an option cannot take.
void require_valid(const ExecutableOptions& options);

/// Runs that start together, and change their variables together or not at all.
class Launch {
 public:
  /// Adds a run to the graph, and gives its targets. `definition` must outlive `start`.
  std::vector<Tensor> add(const Definition& definition, const Specialisation& specialisation,
                          std::vector<Tensor> inputs);
  /// Unless they start `at_once`, light runs may wait for company, as other calls do.
  std::shared_ptr<Ending> start(bool at_once);

 private:
  struct Change {
    const Variable* slot;
    Tensor value;
  };
  Change* change_of(const Variable& slot);

  std::vector<Change> changes_;
  std::shared_ptr<Ending> ending_ = std::make_shared<Ending>();
  bool has_runs_ = false;
};

}  // namespace exec
}  // namespace tegula
