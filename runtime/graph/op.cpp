#include "graph/op.hpp"

#include "graph/task_builder.hpp"

namespace tegula {
namespace {

std::vector<const Op*>& table() {
  static std::vector<const Op*> ops;
  return ops;
}

}  // namespace

Op::Op(std::string_view op_name, OpKind op_kind, TilingRule rule, ReadCount read_count)
    : name(op_name),
      kind(op_kind),
      make_tile(rule),
      reads(read_count),
      id(static_cast<OpId>(table().size())) {
  table().push_back(this);
}

const Op& op_at(OpId id) { return *table()[static_cast<std::size_t>(id)]; }

std::vector<std::string> op_names() {
  std::vector<std::string> names;
  for (const Op* op : table()) names.push_back(op->name);
  return names;
}

Tile same_tile(TaskBuilder& tasks, Index tile) { return tasks.input(0, tile); }

Index read_once(const StepView& /*view*/, std::size_t /*operand*/, Index /*tile*/) { return 1; }

Index read_by_broadcast(const StepView& view, std::size_t operand, Index /*tile*/) {
  return view.step().grid.tile_count() / view.operand(operand).grid.tile_count();
}

}  // namespace tegula
