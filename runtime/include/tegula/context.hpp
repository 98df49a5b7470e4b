#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <tegula/parameter.hpp>

namespace tegula::nn {

/// Whether dropout drops, and batch norm takes the batch's statistics.
enum class Mode : std::uint8_t { training, inference };

struct GraphOptions {
  /// An integer tensor from which random keys are derived. Without one, the session's counter
  /// gives it; inside `compile`, feed it, so that each run draws other numbers.
  Tensor key{};
  /// Whether parameters are read with gradients. By default only training mode does so.
  std::optional<bool> tracks{};
};

/// What processors have read and drawn. It is a light handle, and copies share it. For a function
/// that is being compiled, make it inside that function.
class Graph {
 public:
  Graph();
  explicit Graph(GraphOptions options);

  bool operator==(const Graph&) const = default;

  /// The present value, tracked if the parameter trains. It is the same handle until the value
  /// changes, so the gradients of all its uses add up.
  Tensor read(const Parameter& parameter, Mode mode = Mode::training) const;
  /// Changes a buffer for later reads. Inside `compile`, the last value becomes its `update`.
  void write(const Parameter& buffer, Tensor value) const;
  /// An int64 tensor in the shape of the graph's key, which differs at each call.
  Tensor next_key() const;

  /// The parameters that have been read with gradients, in the order of their first reads.
  std::vector<Parameter> parameters() const;
  /// The gradient of `loss` for each, with no past, at the value that was last read. One that the
  /// loss does not depend on gets zeros.
  std::vector<Tensor> gradients(Tensor loss, const std::vector<Parameter>& parameters) const;
  /// Adds its gradient to each of `parameters()`. Not for use inside `compile`.
  void backward(Tensor loss) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

/// What makes a model a processor.
struct Context {
  Graph graph{};
  Mode mode{Mode::inference};
};

}  // namespace tegula::nn
