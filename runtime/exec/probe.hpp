#pragma once

#include <functional>
#include <optional>

#include "exec/compilation.hpp"
#include "graph/node.hpp"
#include "ops/compiled_function.hpp"

// To learn what a job or a function takes and gives, it is tried on lengths of our choosing.

namespace tegula::exec {

/// Which lengths the free dimensions take, in the order in which the feeds have them.
struct ProbeLengths {
  std::vector<Index> given{};
  /// For those past `given`, unless their feed has an example.
  Index others = 0;
  std::map<std::string, Shape> examples{};
};

/// What one probe has found.
struct Findings {
  Signature signature{};
  std::vector<Index> lengths{};
  std::vector<Port> states{};
  /// For each state, the variable from outside, if it is one.
  std::vector<std::optional<Variable>> slots{};
  /// Gives the values that were set aside.
  std::optional<CompiledFunction> aside{};
  /// For each state, where among those its first value is, if it has one.
  std::vector<std::size_t> firsts{};

  std::vector<Tensor> compute_aside() const { return aside->run({}).outputs; }
  std::vector<Variable> make_variables(const std::vector<Tensor>& computed_aside) const;
};

class Probe : public Compilation {
 public:
  explicit Probe(ProbeLengths lengths) : lengths_(std::move(lengths)) {}

  /// Calls `body`, which computes nothing.
  Findings examine(const std::function<void()>& body);
  /// Makes a value that does not depend on the feeds outlive the probe, and says where it will be.
  std::size_t set_aside(Tensor x);

 protected:
  bool is_made_inside(const Tensor& x) const { return TensorAccess::node(x)->id > start_; }
  bool depends_on_feeds(const Tensor& x, bool or_variables) const;
  Tensor value_of_feed(const Port& port) override;
  Tensor value_of_variable(const std::string& name, Tensor first) override;

 private:
  ProbeLengths lengths_;
  Findings findings_;
  std::vector<Tensor> aside_;
  ValueId start_{};
};

/// Lengths to try for all free dimensions at once: many things divide the first few.
constexpr std::array<Index, 6> usual_lengths{12, 64, 840, 7, 2, 1};

/// Calls `attempt` with one of `usual_lengths` after another, until it does not throw.
void try_usual_lengths(const CompileOptions& options,
                       const std::function<void(const ProbeLengths&)>& attempt);

/// Refuses findings that cannot make an executable.
void require_sound(const Findings& findings, const CompileOptions& options,
                   std::string_view source);

/// Marks the axes on which `other` differs as free, and refuses any other difference.
void generalise(Findings& findings, const Findings& other, std::string_view source);

}  // namespace tegula::exec
