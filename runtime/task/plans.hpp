#pragma once

#include <vector>

#include "task/messages.hpp"

// What the manager and the workers tell each other about replayed work.

namespace tegula {

enum class PlanId : std::uint64_t {};

/// One tile of one of a plan's inputs or outputs.
struct PlanTile {
  Index value;
  Index index;
};

/// One rank's share of a plan. Task numbers count from 0, as do the ids of the copies that a run
/// makes, its outputs' first. The id `first_port + n` stands for the tile at `ports[n]`.
struct PlanPart {
  PlanId plan{};
  CopyId first_port{};
  Batch batch;
  /// Both in the order of their values.
  std::vector<PlanTile> ports;
  std::vector<PlanTile> outputs;
  /// The worker may join the orders for its device into series.
  bool may_join = false;
};

Words encode(const PlanPart& part);
PlanPart decode_plan_part(WordSpan message);

/// How a run names the copies of one input. The words that each kind needs follow it.
enum class Binding : Word {
  as_before,  ///< Those of the plan's last run.
  block,      ///< An id, from which the others count on.
  list,       ///< A `WordSpan` of ids.
};

/// One entry of a launch. A launch goes to every rank alike, and holds any number of them.
struct LaunchItem {
  enum class Kind : Word { run, free_output, uninstall };
  Kind kind;
  PlanId plan;
  /// Of the run, or of the output.
  CopyId first_copy{};
  Index output = 0;
  Ticket ticket{};
  TaskNumber first_number{};
  /// For each input, a `Binding`.
  WordSpan bindings{};

  auto fields() { return std::tie(kind, plan, first_copy, output, ticket, first_number, bindings); }
};

struct Launch {
  Words items;
  /// Only rank 0 has a part in any of them, so no other need hear of it.
  bool is_local = true;
};

/// A run is over, on one rank or on all below it in the tree.
struct RunEnd {
  Ticket ticket;
  Cause cause;

  auto fields() { return std::tie(ticket, cause); }
};

}  // namespace tegula
