#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <tegula/named_graph.hpp>

#include "graph/tracer.hpp"
#include "ops/compiled_function.hpp"

// What a builder has been told, and the functions that are cut from it.

namespace tegula::named {

/// A position among a graph's slots, which hold its tensors between functions.
using SlotNumber = std::size_t;

struct NodeEntry {
  enum class Kind : std::uint8_t { input, weight, computed };

  std::string name;
  Kind kind;
  bool is_kept = false;
  std::optional<SlotNumber> values{};
  std::optional<SlotNumber> gradients{};
  std::map<std::string, SlotNumber> ancillaries{};
};

struct Function {
  std::string name;
  CompiledFunction compiled;
  /// The slots of its inputs and of its outputs.
  std::vector<SlotNumber> reads;
  std::vector<SlotNumber> writes;
  /// For `backward`: slots that take what the second of each pair holds as it starts.
  std::vector<std::pair<SlotNumber, SlotNumber>> remembers{};
};

struct SlotEntry {
  /// For listings, such as "w.gradients".
  std::string label;
  /// It lasts from function to function, and keeps its value when one fails.
  bool is_state;
};

struct Blueprint {
  std::vector<NodeEntry> nodes;
  std::vector<SlotEntry> slots;
  std::string loss_name;
  /// "forward", "backward" and "zero_grads" come first.
  std::vector<Function> functions;
  /// Gives every slot of state its first value.
  std::optional<Function> start;
};

/// Refuses a name that no node has.
const NodeEntry& node_named(const std::vector<NodeEntry>& nodes, const std::string& name);

/// A slot while the graph is described.
struct DraftSlot {
  SlotEntry entry;
  /// What the user's calls read: a stand-in for state, and otherwise the computed value.
  Tensor handle;
  /// For state.
  Tensor first{};
};

struct Draft {
  explicit Draft(Graph& graph) : tracer(graph) {}

  /// Its handle is a new stand-in, of the type of `first`.
  SlotNumber add_state(std::string label, Tensor first);
  SlotNumber add_computed(std::string label, Tensor value);

  Tracer tracer;
  std::vector<NodeEntry> nodes;
  /// By node: its tensor, with its past.
  std::vector<Tensor> handles;
  std::vector<DraftSlot> slots;
  std::string loss_name;
  std::vector<std::pair<std::string, std::vector<Assignment>>> functions;
};

/// Differentiates the loss, ends the draft's trace and compiles every function.
Blueprint finish(std::unique_ptr<Draft> draft);

}  // namespace tegula::named

struct tegula::GraphBuilder::State {
  named::Draft& draft;
};
