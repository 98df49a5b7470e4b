#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>
#include <vector>

#include "graph/node.hpp"

namespace tegula {

struct TracedValue {
  std::shared_ptr<const Step> step;
  /// Positions of earlier values.
  boost::container::small_vector<std::size_t, 3> inputs;
  bool is_recipe = false;
  /// It is made whole before later values are begun, which bounds the depth of tiling.
  bool is_milestone = false;
};

/// Where the tasks of a function run whose values are cut into shards of a batch.
struct ShardRanks {
  /// 0 leaves the tasks to the usual placement.
  Index count = 0;
  /// The rank of shard 0. The others follow in turn.
  Rank first = 0;
};

/// The values of a function, apart from any graph. The first stand for its inputs.
struct Trace {
  Trace() = default;
  /// `nodes` are in order, and read only each other and `stand_ins`.
  Trace(const std::vector<NodePtr>& stand_ins, const std::vector<NodePtr>& nodes,
        const std::vector<NodePtr>& results);

  std::vector<TracedValue> values;
  std::size_t input_count = 0;
  /// The inputs from this one on are the same at every run.
  std::size_t first_constant = 0;
  std::vector<std::size_t> outputs;
  bool may_replay = true;
  ShardRanks shards{};
};

// The tiler treats these ops apart, and they have no rules of their own.

/// One run of the `Trace` in its resource, on its operands.
const Op& run_op();
/// The output of its operand, a run, whose position is in its attributes.
const Op& result_op();
/// An input, while a function is traced.
const Op& stand_in_op();

const Trace& trace_of(const Step& run);

}  // namespace tegula
