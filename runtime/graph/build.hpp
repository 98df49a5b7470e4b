#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "graph/node.hpp"

// What op families use to add to the current session's graph.

namespace tegula {

/// Knows nothing of histories, so gradients take its result for a constant. Prefer `make_node`.
Tensor add_node(Step step, std::vector<NodePtr> inputs);

/// Adds a node. Move the inputs in: a handle that lingers keeps its value whole in memory.
/// If an input is tracked and no function with a gradient rule is running, `grad` refuses the node.
Tensor make_node(Step step, std::vector<Tensor> inputs);
template <class... Inputs>
Tensor make_node(Step step, Inputs... inputs) {
  std::vector<Tensor> all;
  all.reserve(sizeof...(inputs));
  (all.push_back(std::move(inputs)), ...);
  return make_node(std::move(step), std::move(all));
}

/// The `--tile` option, if it was given.
std::optional<Index> tile_option();

/// For ops that address ranks. No cut and no bit may depend on it.
Rank session_ranks();

/// The most bytes that the ranks' budgets and spill folders could hold.
Index session_capacity();

/// The session's, or that of the executable that is being specialised.
DeviceKind default_device();
/// Where an op on these operands runs.
DeviceKind device_for(const Tensor& a, const Tensor& b);
/// Those of the session's device, which all its values share so that their cuts agree.
TileSizes tile_sizes();

/// The grid for a value that has no operand to take its cuts from.
Grid default_grid(const Shape& shape);

/// Automatic seeds lie far from those that people choose, so a seeded and an unseeded call differ.
constexpr Index first_automatic_seed = Index{1} << 62;

/// The next number of the session's counter, for a random op that was given no seed.
std::uint64_t next_seed();

/// Marks the nodes made from now on, so that their errors carry it as their origin.
void set_origin(Origin origin);

/// The last step of something that changes the outside world, such as the rename of a saved file.
/// One that is destroyed without `commit` must undo its preparations.
class Effect {
 public:
  virtual ~Effect() = default;
  /// Runs on rank 0, off the compute threads. It may throw.
  virtual void commit() = 0;
};

/// Has every tile of `work` made, and commits `effect` once that and all earlier work has
/// succeeded. Returns at once. The tiles of `work` are never read, so they may be empty.
void add_effect(Tensor work, std::unique_ptr<Effect> effect);

/// Waits until earlier effects have committed, and throws what kept one from it.
void wait_for_effects();

/// Waits for a value with no inputs, apart from the program's own nodes, whose windows stay as they
/// are. For a function that must learn something from the ranks before it can return.
std::vector<std::byte> read_aside(Step step);

}  // namespace tegula
