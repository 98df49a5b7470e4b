#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tegula/device.hpp>
#include <tegula/error.hpp>
#include <tegula/profile.hpp>
#include <tegula/tensor.hpp>

// For training with a fixed graph, whose tensors and functions go by name.

namespace tegula {

/// Part of a named function: `to`, which the builder gave, takes `value`.
struct Assignment {
  Tensor to;
  Tensor value;
};

/// Describes a graph. Its tensors are stand-ins, on which any tensor function checks shapes and
/// types as usual but computes nothing. Inputs, weights and nodes share one set of names.
class GraphBuilder {
 public:
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  /// Starts as zeros.
  Tensor input(const std::string& name, const Shape& shape, DType dtype = DType::float32);
  /// Starts as `first`, which is of a floating type and reads no input or weight.
  Tensor weight(const std::string& name, Tensor first);
  /// Names a computed value. Unless it is kept or is the loss, it is optimised away.
  Tensor node(const std::string& name, Tensor value);
  /// Has a node's values and gradients stored, or an input's gradients.
  void keep(const std::string& name);
  /// Attaches a further tensor to a node. A weight's is state that starts as `value`, such as a
  /// momentum. Any other's is computed by `forward`.
  Tensor ancillary(const std::string& node, const std::string& name, Tensor value);
  /// For named functions: the gradients that a weight has gathered.
  Tensor gradients(const std::string& weight);
  /// Makes a tensor of one element the loss, as the node `name`.
  void loss(Tensor value, const std::string& name = "loss");
  /// Adds a function for `NamedGraph::execute`. It computes all its values from the inputs,
  /// weights, gradients and weights' ancillaries as they are, and then assigns them. To store a
  /// kept node, assign it to itself.
  void function(const std::string& name, std::vector<Assignment> assignments);

 private:
  friend class NamedGraph;
  struct State;
  explicit GraphBuilder(State& state) : state_(state) {}
  State& state_;
};

/// The layouts of bullet's weight files. Nothing in a file says which it has.
enum class BulletFormat {
  current,  ///< Each weight has its count of elements.
  old,      ///< Each weight has its rows and columns.
};

/// A graph with its tensors. Its functions are compiled once and replayed. It belongs to the
/// session in which it was built. A function that fails leaves weights and gradients as they were.
class NamedGraph {
 public:
  /// Calls `describe` once.
  explicit NamedGraph(const std::function<void(GraphBuilder&)>& describe);
  NamedGraph(NamedGraph&&) noexcept;
  NamedGraph& operator=(NamedGraph&&) noexcept;
  ~NamedGraph();

  /// Computes the loss and the kept nodes, and waits for the loss.
  double forward();
  /// Adds the gradients of the last `forward`'s loss to those gathered so far. Does not wait.
  void backward();
  /// Makes the gathered gradients zero.
  void zero_grads();
  /// Starts "forward", "backward", "zero_grads" or one of the builder's functions.
  void execute(const std::string& function);
  /// Waits for the loss of the last `forward`.
  double loss() const;

  /// In the order in which they were declared.
  std::vector<std::string> inputs() const;
  std::vector<std::string> weights() const;
  std::vector<std::string> nodes() const;
  std::vector<std::string> functions() const;
  /// The elements of all weights.
  Index parameter_count() const;

  /// These throw for a node that was optimised away, or has not been computed yet.
  Tensor values(const std::string& node) const;
  Tensor gradients(const std::string& node) const;
  Tensor ancillary(const std::string& node, const std::string& name) const;
  /// The value must have the shape and type of the one that it replaces.
  void set_input(const std::string& name, Tensor value);
  void set_weight(const std::string& name, Tensor value);

  /// See `current_device`.
  std::string device() const { return current_device(); }
  /// Waits for all work so far, and throws an error that nobody waited for.
  void synchronize() const;
  /// The error of the latest function that is known to have failed. Neither waits nor throws.
  std::optional<Error> last_device_error() const;
  /// See `check_devices`.
  void sanity_check() const { check_devices(); }

  /// The ops of a function as they run, after fusion, one to a line.
  std::string code(const std::string& function) const;
  /// Executes a function `repeats` times, with its usual effects.
  Profile profile(const std::string& function, Index repeats = 1);

  /// Writes every weight in bullet's current format, whole or not at all.
  void save_weights(const std::string& path) const;
  /// Replaces the weights that the file holds, and gives their names. On any error, such as an
  /// unknown name or a wrong size, none changes.
  std::vector<std::string> load_weights(const std::string& path,
                                        BulletFormat format = BulletFormat::current);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tegula
