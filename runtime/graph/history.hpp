#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/dynamic.hpp"
#include "graph/node.hpp"

// What a tracked handle remembers of the calls that made it. Handles hold records, and records hold
// older records and nodes. No node holds a record, so there is no cycle.

namespace tegula {

class Backward;

/// The values that the gradient for one parameter reads: positions of parameters, and `the_result`,
/// which stands for all results. Shapes, types and plain arguments are always there.
using Needs = std::vector<int>;
constexpr int the_result = -1;

/// The gradient rule of the function `name`; see `ops/gradient.hpp`. It enters the table of rules
/// by being made, and must last as long as the program.
class Gradient {
 public:
  using Rule = void (*)(Backward& step);

  /// `parameter_needs` has an entry for each of the first parameters. The results do not count as
  /// depending on the others.
  Gradient(std::string_view name, std::vector<Needs> parameter_needs, Rule backward);
  /// Declares that the function has no gradient, so that `grad` says so if it gets there.
  explicit Gradient(std::string_view name);
  Gradient(const Gradient&) = delete;
  Gradient& operator=(const Gradient&) = delete;

  std::vector<Needs> needs;
  /// Null if there is no gradient.
  Rule rule = nullptr;
};

/// Null if the function is differentiated through the calls that it makes.
const Gradient* find_gradient(std::string_view name);

struct Record;

/// One result of a recorded call. A pointer to it shares the ownership of its record.
struct detail::History {
  const Record* record;
  std::size_t position;
  DType dtype;
  Grid grid;
  NodePtr value;  ///< If the rule needs it.
};

/// One call with a tracked argument, or of `track`.
struct Record {
  /// One of the tensors among the arguments.
  struct Input {
    std::size_t parameter;
    DType dtype;
    Grid grid;
    std::shared_ptr<const History> history;  ///< Null unless the results depend on a tracked value.
  };

  /// Lets go of the tensors that `gradient` does not need.
  Record(std::string_view function, const Gradient* gradient, std::vector<Dynamic> all_arguments);
  Record(const Record&) = delete;
  Record& operator=(const Record&) = delete;
  /// Frees the records behind it in a loop, so that no history is too long for the stack.
  ~Record();

  /// Whether `track` made it.
  bool is_source() const { return inputs.empty(); }

  std::string_view name;
  Gradient::Rule rule;
  bool keeps_results = false;
  std::vector<Dynamic> arguments;
  std::vector<Input> inputs;
  std::vector<History> results;
  /// Higher than that of every record behind it.
  std::uint64_t serial;
};

/// Makes `record` the history of those `results` that can have one. It does nothing if they have
/// histories already: from the calls within, or by being arguments that were handed back.
void attach(const std::shared_ptr<Record>& record, std::span<Tensor> results);

/// The same value with no history.
Tensor untracked(Tensor tensor);

}  // namespace tegula
