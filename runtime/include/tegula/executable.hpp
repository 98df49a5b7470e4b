#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tegula/error.hpp>
#include <tegula/tensor.hpp>
#include <tegula/user_op.hpp>
#include <tegula/variable.hpp>

namespace tegula {

/// A feed or a target. A length of -1 is a free dimension.
struct Port {
  std::string name{};
  Shape shape{};
  DType dtype{DType::float64};

  bool operator==(const Port&) const = default;
};

/// A field that is not set stays as it was. `Executable::options` has every field set.
struct ExecutableOptions {
  /// 0 runs the ops as written, 1 applies the session's passes, and 2, the default, also plans a
  /// run once and replays it. Levels 1 and 2 give the same bits.
  std::optional<int> optimization{};
  /// Whether `run` waits for its results, as it does by default.
  std::optional<bool> synchronize_results{};
  /// On standard error: 0, the default, nothing; 1 each specialisation; 2 each run too.
  std::optional<int> verbosity{};
  /// How many specialisations are kept, 16 by default. The least recently used goes first.
  std::optional<int> cache_size{};
  /// What to specialise for: "cpu", "cuda", "opencl", or "auto", the default, for the session's
  /// device.
  std::optional<std::string> device{};
};

struct CompileOptions {
  ExecutableOptions options{};
  /// The values of a job's params, as `--set` gives them.
  std::map<std::string, std::string> params{};
  /// Shapes that suit the feeds of these names, where free dimensions cannot take most lengths.
  std::map<std::string, Shape> example_shapes{};
  /// Makes an imported model's floating-point weights variables, and not constants.
  bool trainable{false};
};

/// Hears that a run has ended, and its error or null. It is called on a thread of the executable's,
/// in the order of the runs, so it must not use or hold tensors, variables or executables.
using CompletionHandler = std::function<void(const Error* error)>;

struct RunOptions {
  ExecutableOptions options{};
  /// Handles that receive the results: one for each target, of its shape and type.
  std::span<Tensor> results{};
  CompletionHandler on_completion{};
};

/// Runs that are under way.
class RunFuture {
 public:
  /// Whether they have ended, and their handler has returned.
  bool ready() const;
  /// Waits for that, and gives the results. Throws what failed, or what the handler threw.
  /// Like any wait, it may throw an error of other work that nobody has waited for.
  std::vector<Tensor> get() const;

 private:
  friend struct ExecutableAccess;
  RunFuture() = default;
  struct State;
  std::shared_ptr<const State> state_;
};

struct PackageOptions {
  /// Record the cached specialisations, so that loading makes them ahead of the first run.
  bool specializations{false};
};

/// A function from feeds to targets, which may also update variables. It belongs to the session in
/// which it was compiled or loaded. Copies share the options, the cache and the variables; the
/// last copy waits for the completion handlers.
class Executable {
 public:
  /// In the order of `run`'s inputs and results.
  const std::vector<Port>& feeds() const;
  const std::vector<Port>& targets() const;
  /// The names of the variables that a run updates.
  const std::vector<std::string>& updates() const;
  const std::vector<Variable>& variables() const;
  /// Throws if it has none of that name.
  const Variable& variable(const std::string& name) const;

  ExecutableOptions options() const;
  void set_options(const ExecutableOptions& options);

  /// Prepares for inputs of these types now, rather than at their first run.
  void specialize(const std::vector<TensorType>& inputs,
                  const ExecutableOptions& options = {}) const;
  /// The input types that are cached, the most recently used first.
  std::vector<std::vector<TensorType>> specializations() const;
  /// Computes nothing.
  std::vector<TensorType> output_types(const std::vector<TensorType>& inputs) const;
  /// Specialises for these very inputs, and gives the targets' types. It also serves where a feed's
  /// elements give shapes or axes, which `specialize` and `output_types` refuse.
  std::vector<TensorType> specialize_for(const std::vector<Tensor>& inputs,
                                         const ExecutableOptions& options = {}) const;

  /// One value for each target. A run that fails leaves the variables as they were.
  std::vector<Tensor> run(std::vector<Tensor> inputs, const RunOptions& options = {}) const;
  /// Starts a run, whose results and updates later calls can use at once.
  RunFuture run_async(std::vector<Tensor> inputs, const RunOptions& options = {}) const;
  /// Makes the executable's calls here and now, as if they were written out. So they can be
  /// differentiated, or become part of a function that is being compiled.
  std::vector<Tensor> apply(std::vector<Tensor> inputs) const;
  /// The same with `values`, which may be tracked, in place of those of `variables()`.
  std::vector<Tensor> apply_with(std::vector<Tensor> inputs, std::vector<Tensor> values) const;

  /// The job. It loads variables and large constants from "constants.safetensors".
  std::string dump() const;
  /// Writes the job to `path`, and what it loads to a file beside it.
  void dump(const std::string& path) const;
  /// Writes a package, with the variables' present values, whole or not at all.
  void save(const std::string& path, PackageOptions options = {}) const;

 private:
  friend struct ExecutableAccess;
  Executable() = default;
  struct State;
  std::shared_ptr<State> state_;
};

/// Compiles a function that calls `feed`, `target` and `update`. Other tensors that it uses become
/// constants. It is called on stand-ins, several times if a dimension is free, and is not kept.
Executable compile(const std::function<void()>& function, const CompileOptions& options = {});

/// The same for a function of the feeds' values. One result is the target "output", and several are
/// "output0", "output1", ….
Executable compile(const std::vector<Port>& feeds,
                   const std::function<std::vector<Tensor>(std::vector<Tensor>)>& function,
                   const CompileOptions& options = {});

/// Compiles the text of a job.
Executable compile_job(const std::string& text, const CompileOptions& options = {});

/// Loads a Tegula package, an ONNX file or a Core ML package, or compiles a job's file.
Executable load_executable(const std::string& path, const CompileOptions& options = {});

// For a function that is being compiled.

/// The next input.
Tensor feed(const std::string& name, const Shape& shape, DType dtype = DType::float64);
/// Makes `x` the next output.
void target(const std::string& name, Tensor x);
/// Declares a variable of the executable's own, and gives its value at the start of a run.
Tensor variable(const std::string& name, Tensor first);
/// Makes `x` the variable's value at the end of a run.
void update(const std::string& name, Tensor x);
/// The same; where nothing is being compiled, it assigns.
void update(const Variable& slot, Tensor x);

}  // namespace tegula
