#include "tests/support/host_model.hpp"

#include <deque>
#include <map>
#include <set>

#include "graph/node.hpp"
#include "graph/task_builder.hpp"

namespace tegula::testing {
namespace {

/// Runs one node's tiling rule over all its tiles, and only counts.
class DryRun final : public TaskBuilder {
 public:
  explicit DryRun(const Node& node) : node_(node) {
    for (Index tile = 0; tile < node.step->grid.tile_count(); ++tile) {
      if (!delivered_.contains(tile)) node.step->op->make_tile(*this, tile);
    }
  }

  const Step& step() const override { return *node_.step; }
  std::size_t operand_count() const override { return node_.inputs.size(); }
  const Step& operand(std::size_t index) const override { return *node_.inputs[index]->step; }
  Tile input(std::size_t index, Index tile) override {
    ++reads[{index, tile}];
    return fresh(operand(index).bytes_of(tile));
  }
  void set_output(Index tile, Tile /*value*/) override { delivered_.insert(tile); }
  void move_to(const Tile& /*tile*/, Rank /*rank*/) override {}
  Rank owner_of(Index /*tile*/) const override { return 0; }
  RankLayout layout() const override { return {}; }

  std::map<std::pair<std::size_t, Index>, Index> reads;
  Index tasks = 0;

 private:
  class Placeholder final : public PlannedTile {
    void release() noexcept override {}
  };

  Tile fresh(Index bytes) {
    tiles_.emplace_back().bytes = bytes;
    return Tile(&tiles_.back());
  }
  Words& fresh_arguments() override { return arguments_ = {}; }
  void emit(KernelId /*kernel*/, TileList /*inputs*/, std::span<const Index> bytes,
            std::span<Tile> outputs, const TaskHints& /*hints*/) override {
    ++tasks;
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = fresh(bytes[i]);
  }
  std::any& any_state() override { return state_; }

  const Node& node_;
  std::deque<Placeholder> tiles_;
  std::set<Index> delivered_;
  Words arguments_;
  std::any state_;
};

void expect_exact_reads(const Node& node) {
  if (node.submitted) return;
  DryRun run(node);
  for (std::size_t operand = 0; operand < node.inputs.size(); ++operand) {
    for (Index tile = 0; tile < run.operand(operand).grid.tile_count(); ++tile) {
      const Index made = run.reads[{operand, tile}];
      ASSERT_EQ(node.step->op->reads(run, operand, tile), made) << node.step->op->name;
    }
    expect_exact_reads(*node.inputs[operand]);
  }
}

}  // namespace

Model::Model(Shape lengths, const std::function<Index(Position)>& element)
    : shape(std::move(lengths)) {
  Position position(shape.size());
  for (Index left = element_count(shape); left > 0; --left) {
    elements.push_back(element(position));
    for (std::size_t axis = shape.size(); axis-- > 0 && ++position[axis] == shape[axis];) {
      position[axis] = 0;
    }
  }
}

Index Model::operator()(const Position& position) const {
  Index flat = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    flat = flat * shape[axis] + position[axis];
  return elements.at(flat);
}

Model numbered(const Shape& shape, Index first) {
  return {shape, [&first](const Position& /*position*/) { return first++; }};
}

Index Sweep::between(Index lowest, Index highest) {
  return std::uniform_int_distribution(lowest, highest)(random_);
}

Shape Sweep::shape(Index least_axes) {
  Shape lengths(between(least_axes, 4));
  const Index longest = lengths.size() < 3 ? 13 : 5;
  for (Index& length : lengths) length = between(0, 19) == 0 ? 0 : between(1, longest);
  return lengths;
}

Tensor Sweep::tensor(const Model& model) {
  Tensor x = from_vector(model.elements, model.shape);
  if (between(0, 1) == 0) return x;
  Shape cuts;
  for (const Index length : model.shape) cuts.push_back(between(1, length + 1));
  return retile(std::move(x), cuts);
}

void sweep(int rounds, const std::function<void(Sweep&)>& body) {
  const std::vector<std::pair<std::optional<Index>, Index>> tiles_and_ranks{
      {std::nullopt, 1}, {1, 2}, {2, 3}, {3, 1}, {4, 5}};
  unsigned seed = 0;
  for (const auto& [side, ranks] : tiles_and_ranks) {
    const Session session({.threads = 1, .tile = side, .local_ranks = ranks});
    for (int round = 0; round < rounds && !::testing::Test::HasFailure(); ++round) {
      SCOPED_TRACE("tile " + std::to_string(side.value_or(0)) + ", seed " + std::to_string(++seed));
      Sweep choices(seed);
      body(choices);
    }
  }
}

void expect_model(Tensor actual, const Model& expected) {
  ASSERT_EQ(actual.shape(), expected.shape);
  expect_exact_reads(*TensorAccess::node(actual));
  const Tensor read = std::move(actual);
  EXPECT_EQ(read.to_vector<Index>(), expected.elements) << "shape " << to_string(expected.shape);
}

Index tasks_of_last_op(const Tensor& x) { return DryRun(*TensorAccess::node(x)).tasks; }

}  // namespace tegula::testing
