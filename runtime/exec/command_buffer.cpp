#include <tegula/command_buffer.hpp>

#include "base/fail.hpp"
#include "exec/compilation.hpp"
#include "exec/executable_state.hpp"

namespace tegula {

struct BufferValue::State {
  TensorType type;
  /// Empty until the run that makes it is committed.
  Tensor tensor{};
  /// Alive for as long as that run waits in a buffer.
  std::weak_ptr<const void> batch{};
};

BufferValue::BufferValue(Tensor tensor)
    : state_(std::make_shared<State>(State{exec::type_of(tensor)})) {
  state_->tensor = std::move(tensor);
}

const TensorType& BufferValue::type() const { return state_->type; }

Tensor BufferValue::tensor() const {
  if (!state_->tensor.has_value()) refuse("this result's command buffer has not been committed");
  return state_->tensor;
}

struct CommandBuffer::Encoded {
  Executable executable;
  std::shared_ptr<const exec::Specialisation> specialisation;
  std::vector<BufferValue> inputs;
  std::vector<BufferValue> results;
  /// The same for all runs of one commit.
  std::shared_ptr<const void> batch;
};

CommandBuffer::CommandBuffer() = default;
CommandBuffer::CommandBuffer(CommandBuffer&&) noexcept = default;
CommandBuffer& CommandBuffer::operator=(CommandBuffer&&) noexcept = default;
CommandBuffer::~CommandBuffer() = default;

std::vector<BufferValue> CommandBuffer::encode(const Executable& executable,
                                               std::vector<BufferValue> inputs,
                                               const ExecutableOptions& options) {
  const std::shared_ptr<const void> batch =
      runs_.empty() ? std::make_shared<char>() : runs_.front().batch;
  std::vector<TensorType> types;
  std::vector<Tensor> values;
  types.reserve(inputs.size());
  values.reserve(inputs.size());
  for (const BufferValue& input : inputs) {
    if (!input.state_->tensor.has_value() && input.state_->batch.lock() != batch) {
      refuse("encode: input {} is a result of another buffer, which has not been committed",
             types.size());
    }
    types.push_back(input.type());
    values.push_back(input.state_->tensor);
  }
  auto specialisation =
      ExecutableAccess::state(executable).specialisation_for(types, values, options);
  std::vector<BufferValue> results(executable.targets().size(), BufferValue());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const ValueType& type = specialisation->function.output_types()[i];
    results[i].state_ = std::make_shared<BufferValue::State>(
        BufferValue::State{{type.grid.shape(), type.dtype}, {}, batch});
  }
  runs_.push_back({executable, std::move(specialisation), std::move(inputs), results, batch});
  return results;
}

RunFuture CommandBuffer::commit(const CompletionHandler& on_completion) {
  if (runs_.empty()) refuse("commit: no run has been encoded");
  exec::require_no_compilation("commit");
  std::vector<Encoded> runs = std::exchange(runs_, {});
  exec::Launch launch;
  std::vector<Tensor> results;
  for (Encoded& encoded : runs) {
    std::vector<Tensor> inputs;
    inputs.reserve(encoded.inputs.size());
    // Values are let go of at once, so that those which nobody holds need not last.
    for (const BufferValue& input : std::exchange(encoded.inputs, {})) {
      inputs.push_back(input.tensor());
    }
    results = launch.add(ExecutableAccess::state(encoded.executable).definition,
                         *encoded.specialisation, std::move(inputs));
    auto result = results.begin();
    for (const BufferValue& value : std::exchange(encoded.results, {})) {
      value.state_->tensor = *result++;
    }
  }
  std::shared_ptr<exec::Ending> ending = launch.start(true);
  std::shared_future<void> handled;
  if (on_completion) {
    handled = ExecutableAccess::state(runs.back().executable).notifier.add(ending, on_completion);
  }
  return ExecutableAccess::future(std::move(ending), std::move(results), std::move(handled));
}

}  // namespace tegula
