#pragma once

#include <memory>
#include <vector>

#include <tegula/executable.hpp>

namespace tegula {

/// A tensor, or a result of an encoded run.
class BufferValue {
 public:
  BufferValue(Tensor tensor);

  const TensorType& type() const;
  /// A result has one only once its buffer has been committed.
  Tensor tensor() const;

 private:
  friend class CommandBuffer;
  BufferValue() = default;
  struct State;
  std::shared_ptr<State> state_;
};

/// Gathers runs, of one executable or several, and starts them together.
class CommandBuffer {
 public:
  CommandBuffer();
  CommandBuffer(CommandBuffer&&) noexcept;
  CommandBuffer& operator=(CommandBuffer&&) noexcept;
  /// Drops the runs that were not committed.
  ~CommandBuffer();

  /// Checks and specialises a run, and starts nothing. Later runs can take its results as inputs.
  std::vector<BufferValue> encode(const Executable& executable, std::vector<BufferValue> inputs,
                                  const ExecutableOptions& options = {});

  /// Starts the runs, and leaves the buffer empty. Each sees the updates of those before it, and
  /// if one fails, none of them changes a variable. The future gives the last one's results.
  RunFuture commit(const CompletionHandler& on_completion = {});

 private:
  struct Encoded;
  std::vector<Encoded> runs_;
};

}  // namespace tegula
