#pragma once

#include <deque>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "graph/submission.hpp"
#include "graph/window.hpp"

namespace tegula {

struct GraphSettings {
  Rank ranks = 1;
  std::optional<Index> tile{};
  std::vector<Pass> passes{};
  Index capacity = std::numeric_limits<Index>::max();
  DeviceKind device = DeviceKind::cpu;
  bool tf32 = false;
};

class Tracer;
struct Reordering;

/// What the nodes of every run of one compiled function share.
struct RunSteps {
  std::shared_ptr<const Step> run;
  std::vector<std::shared_ptr<const Step>> results;
  Index weight = 1;
};

/// Gathers the nodes that a program makes, and hands them on in windows.
class Graph : public std::enable_shared_from_this<Graph> {
 public:
  /// Makes a graph and makes it the current one.
  static std::shared_ptr<Graph> open(Backend& backend, GraphSettings settings);
  /// Refuses if there is none.
  static Graph& current();
  /// Cuts it off from its backend. Tensors that outlive it can only be dropped.
  void close();

  Graph(Backend& backend, GraphSettings settings);

  const GraphSettings& settings() const { return settings_; }
  std::uint64_t next_seed();
  std::uint64_t seeds_drawn() const { return seeds_drawn_; }
  void set_seeds_drawn(std::uint64_t count) { seeds_drawn_ = count; }
  void set_origin(Origin origin);

  /// Where a node runs whose inputs are on no other device.
  DeviceKind default_device() const { return default_device_; }
  void set_default_device(DeviceKind device) { default_device_ = device; }
  DeviceKind device_for(const std::vector<NodePtr>& inputs) const;
  /// The device that `op` was given by name. Refuses one that is missing, and a second kind of GPU.
  DeviceKind use_device(std::string_view op, std::string_view name);

  NodePtr add(Step step, std::vector<NodePtr> inputs);
  struct Run {
    std::vector<NodePtr> results;
    std::shared_ptr<Outcome> outcome;
  };
  /// Ends the window, and adds a run of a compiled function. A light one is *staged*: it waits for
  /// company, until anything else is handed on or awaited.
  Run add_run(const RunSteps& steps, std::vector<NodePtr> inputs);
  void start_staged();
  /// Refuses a node that `op` cannot read, since it is of another session or of an ended trace.
  void require_own(const Node& node, std::string_view op) const;
  /// Whether a function is being compiled, so that nothing is computed.
  bool is_tracing() const { return tracer_ != nullptr; }
  /// For a pass: the nodes that `build` makes, none of which becomes pending.
  std::vector<NodePtr> capture(Origin origin, const std::function<Tensor()>& build);
  /// Called when a submitted node that was held goes away.
  void forget(const Node& node);

  /// For a checkpoint: adds a value as it once was, and hands it on. Its inputs have been handed
  /// on.
  NodePtr restore(Step step, std::vector<NodePtr> inputs, Recipe recipe);

  /// Settles the order of the pending products; see sealing.hpp.
  void seal();
  /// Whether a handle holds an unsealed product that later nodes might reorder. If not, sealing
  /// now loses nothing.
  bool has_open_chain();
  bool reorders() const { return reordering_ != nullptr; }
  bool has_pending() const { return !pending_.empty(); }
  /// The sum of `work_of` over all nodes so far.
  double work_added() const { return work_added_; }

  /// Hands on all pending nodes, and has every tile of `sink` made.
  std::shared_ptr<Outcome> demand(NodePtr sink);
  /// The same for the nodes that `build` makes, which read no others. Pending nodes stay.
  std::shared_ptr<Outcome> demand_aside(const std::function<Tensor()>& build);
  void add_effect(NodePtr sink, std::unique_ptr<Effect> effect);

  /// These block, and throw the first failure that the program has not seen.
  void wait(const Outcome& outcome);
  void wait_for_effects();
  /// Blocks, but neither hurries the work nor throws its failure.
  void wait_quietly(const Outcome& outcome);
  /// Leaves pending nodes where they are, whereas `synchronize` hands them on first.
  void wait_for_submitted();
  void synchronize();
  void cancel();
  /// From any thread: drops the work that has been handed on, and has the program's calls and waits
  /// throw `error` until it calls `cancel`.
  void interrupt(const Error& error);

 private:
  friend class Tracer;
  using Lock = std::unique_lock<std::recursive_mutex>;

  Lock lock_open();
  std::shared_ptr<Outcome> new_outcome();
  /// Gives how many nodes stand in their place afterwards.
  std::size_t seal_oldest(std::size_t count);
  /// For when too much is pending. It may be none yet.
  std::size_t count_to_hand_on() const;
  Window take_oldest(std::size_t count);
  /// Runs the passes and submits the window, with `last` after the demands of its held values.
  void submit(Window window, NodePtr sink, Demand last, bool cancel = false);
  /// Adds the window to `staged_`, after the passes.
  void stage(Window window, const Node* sink);
  /// Hands on what is staged, and blocks while the manager is far behind, unless a wait follows.
  void submit_staged(Lock& lock, bool is_awaited);
  void refuse_if_tracing(std::string_view what) const;
  /// Blocks while the manager is far behind, so that an endless loop runs in bounded memory.
  void keep_pace(Lock& lock, Index weight, std::shared_ptr<Outcome> reached);
  /// Settles when all that has been submitted is done.
  std::shared_ptr<Outcome> submit_marker();

  struct Milestone {
    std::shared_ptr<Outcome> reached;
    Index weight;
  };

  // Recursive, since a node that dies inside a call reports to the graph.
  std::recursive_mutex mutex_;
  Backend* backend_;
  GraphSettings settings_;
  DeviceKind default_device_ = settings_.device;
  /// `cpu` until a GPU is used.
  DeviceKind gpu_ = settings_.device;
  std::vector<Pass> exact_passes_ = settings_.passes;
  const Reordering* reordering_;
  std::vector<NodePtr> pending_;
  Index pending_weight_ = 0;
  /// So many of the oldest pending nodes are sealed.
  std::size_t sealed_ = 0;
  Index unsealed_weight_ = 0;
  double work_added_ = 0;
  std::optional<Error> interruption_;
  std::deque<Milestone> milestones_;
  Index weight_under_way_ = 0;
  /// What goes with the next submission. While it holds values, freed ones wait behind them.
  Submission staged_;
  Index staged_weight_ = 0;
  bool is_staging_ = false;
  Tracer* tracer_ = nullptr;
  std::vector<NodePtr>* captured_ = nullptr;
  ValueId last_id_{};
  std::uint64_t seeds_drawn_ = 0;
  Origin origin_ = 0;
  bool effects_under_way_ = false;
};

}  // namespace tegula
