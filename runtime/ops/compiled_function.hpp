#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graph/submission.hpp"
#include "graph/trace.hpp"

namespace tegula {

/// A type and cuts.
struct ValueType {
  DType dtype = DType::float64;
  Grid grid;

  bool operator==(const ValueType&) const = default;
};

class ConstantPool;

struct CompileSettings {
  /// Run the session's passes over it.
  bool optimise = true;
  /// Plan it once and install it on the workers, where its size and the budget allow. Otherwise its
  /// nodes are tiled anew at each run. The bits are the same.
  bool replay = true;
  /// If there is one, what depends on constants alone is computed once, and kept there.
  std::shared_ptr<ConstantPool> pool{};
  /// So many of the last inputs seldom change, so their replicas stay between runs.
  std::size_t steady_inputs = 0;
  /// Into how many shards the batch is cut, if each is to stay on one rank.
  Index shards = 0;
};

/// A function of tensors of fixed types, traced once. It belongs to the current session.
class CompiledFunction {
 public:
  using Body = std::function<std::vector<Tensor>(std::vector<Tensor>)>;

  /// Calls `body` once, on stand-ins, and computes nothing. A read or an effect inside it is
  /// refused. A tensor from outside that it uses is kept as a constant.
  CompiledFunction(std::vector<ValueType> inputs, const Body& body,
                   const CompileSettings& settings = {});

  const std::vector<ValueType>& input_types() const;
  const std::vector<ValueType>& output_types() const;

  /// What runs, after the passes.
  const Trace& trace() const;

  struct Run {
    std::vector<Tensor> outputs;
    /// When and how it ends; null inside another function that is being compiled.
    std::shared_ptr<Outcome> outcome;
  };
  /// Adds one run to the graph: see `Graph::add_run`. An input with other cuts is cut anew, and a
  /// tracked one is refused.
  Run run(std::vector<Tensor> inputs) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tegula
