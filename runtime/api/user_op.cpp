#include <algorithm>
#include <deque>

#include <tegula/manipulation.hpp>
#include <tegula/user_op.hpp>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "graph/task_builder.hpp"
#include "ops/function_table.hpp"
#include "ops/gradient.hpp"
#include "session/session_access.hpp"

namespace tegula {
namespace {

struct UserOp {
  UserOp(std::string_view name, OpDefinition given);

  Op op;
  OpDefinition definition;
};

std::deque<UserOp>& user_ops() {
  static std::deque<UserOp> ops;
  return ops;
}

/// Both the step's attributes, with no `tiles`, and the kernel's arguments.
struct UserTask {
  static constexpr std::string_view kernel = "user_op";
  std::size_t op;
  WordSpan parameters;
  /// A `TilePlace` for each input, and one for the output.
  WordSpan tiles{};

  auto fields() { return std::tie(op, parameters, tiles); }
};

struct TilePlace {
  DType dtype;
  WordSpan shape;
  WordSpan start;

  auto fields() { return std::tie(dtype, shape, start); }
};

void run_user_task(const UserTask& task, const KernelCall& raw) {
  WordSpan places = task.tiles;
  const auto next_tile = [&places](TileBytes bytes) -> OpTile {
    const auto place = take<TilePlace>(places);
    const auto size = static_cast<std::size_t>(bytes.data == nullptr ? 0 : bytes.size);
    return {{place.shape.begin(), place.shape.end()},
            {place.start.begin(), place.start.end()},
            place.dtype,
            {bytes.data, size}};
  };
  OpCall call;
  for (const TileBytes& input : raw.inputs) call.inputs.push_back(next_tile(input));
  call.output = next_tile(raw.outputs[0]);
  for (WordSpan rest = task.parameters; !rest.empty();)
    call.parameters.push_back(take<double>(rest));
  user_ops()[task.op].definition.kernel(call);
  // In a series there is no place for an object, and no task that makes one.
  if (raw.object != nullptr) *raw.object = std::move(call.object);
}

const KernelEntry<UserTask, run_user_task> entry;

Tile tile_user_op(TaskBuilder& tasks, Index tile) {
  Words places;
  const auto note_place = [&places](const Step& step, Index index) {
    pack(places, TilePlace{step.dtype, span_of(step.grid.lengths_of(index)),
                           span_of(step.grid.starts_of(index))});
  };
  Tiles inputs;
  for (std::size_t operand = 0; operand < tasks.operand_count(); ++operand) {
    // An operand is cut as the result is, or not at all.
    const Index index = tasks.operand(operand).grid.tile_count() == 1 ? 0 : tile;
    inputs.push_back(tasks.input(operand, index));
    note_place(tasks.operand(operand), index);
  }
  const Step& step = tasks.step();
  note_place(step, tile);
  auto task = step.unpacked<UserTask>();
  task.tiles = places;
  const bool is_object = step.dtype == DType::object;
  // Nothing is known of the kernel. Taking it for heavy spreads its tasks over the ranks.
  const double flops = 1e6 + 16 * static_cast<double>(step.grid.elements_of(tile));
  return tasks.run(task, inputs, is_object ? kibibyte : step.bytes_of(tile),
                   {.flops = flops, .makes_object = is_object});
}

UserOp::UserOp(std::string_view name, OpDefinition given)
    : op(name, OpKind::compute, tile_user_op, read_by_broadcast), definition(std::move(given)) {}

std::size_t position_of(std::string_view name) {
  std::vector<std::string_view> known;
  for (const UserOp& user : user_ops()) {
    if (user.op.name == name) return known.size();
    known.emplace_back(user.op.name);
  }
  refuse("apply_op: no op '{}' is registered{}", name, suggestion(name, known));
}

Shape first_axes(const Shape& shape, std::size_t count) {
  return {shape.begin(),
          shape.begin() + static_cast<std::ptrdiff_t>(std::min(count, shape.size()))};
}

/// How many leading axes each operand has.
std::vector<std::size_t> count_leading_axes(const UserOp& user,
                                            const std::vector<Tensor>& operands) {
  std::vector<Index> whole = user.definition.whole_axes;
  if (whole.size() > operands.size()) {
    refuse("{}: it takes at least {} operands, not {}", user.op.name, whole.size(),
           operands.size());
  }
  whole.resize(operands.size());
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (whole[i] < 0 || whole[i] > operands[i].ndim()) {
      refuse("{}: operand {} has the shape {}, but needs {} whole axes", user.op.name, i,
             to_string(operands[i].shape()), whole[i]);
    }
    counts.push_back(static_cast<std::size_t>(operands[i].ndim() - whole[i]));
  }
  return counts;
}

/// The leading axes, and their cuts: those of `leader`, but shorter if the whole axes are long.
Grid leading_grid(const Tensor& leader, std::size_t count, Index whole_elements) {
  Shape tile = first_axes(leader.tile_shape(), count);
  Index room = std::max<Index>(1, tile_sizes().most / std::max<Index>(1, whole_elements));
  for (std::size_t axis = count; axis-- > 0;) {
    tile[axis] = std::min(tile[axis], room);
    room /= tile[axis];
  }
  return {first_axes(leader.shape(), count), tile};
}

Index elements_after(const Shape& shape, std::size_t count) {
  return element_count({shape.begin() + std::ssize(first_axes(shape, count)), shape.end()});
}

/// Cuts the operands, and gives the result's grid.
Grid cut_operands(const UserOp& user, std::vector<Tensor>& operands, const TensorType& result) {
  if (operands.empty()) return default_grid(result.shape);
  std::vector<std::size_t> counts = count_leading_axes(user, operands);
  if (result.dtype == DType::object) counts.assign(counts.size(), 0);
  const auto leader =
      static_cast<std::size_t>(std::max_element(counts.begin(), counts.end()) - counts.begin());
  Index whole_elements = elements_after(result.shape, counts[leader]);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (counts[i] == 0) continue;
    whole_elements = std::max(whole_elements, elements_after(operands[i].shape(), counts[i]));
  }
  const Grid leading = leading_grid(operands[leader], counts[leader], whole_elements);
  const Shape leader_shape = operands[leader].shape();
  const auto grid_for = [&](const Shape& shape, std::size_t count) {
    if (count > 0 && first_axes(shape, count) != leading.shape()) {
      refuse("{}: shapes {} and {} do not fit: their leading axes differ", user.op.name,
             to_string(leader_shape), to_string(shape));
    }
    Shape tile = shape;
    std::copy_n(leading.tile().begin(), count, tile.begin());
    return Grid(shape, tile);
  };
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Grid grid = grid_for(operands[i].shape(), counts[i]);
    if (grid != grid_of(operands[i])) operands[i] = retile(std::move(operands[i]), grid.tile());
  }
  return grid_for(result.shape, leading.ndim());
}

void user_gradient(Backward& step) {
  const UserOp& user = user_ops()[static_cast<std::size_t>(step.plain<Index>(0))];
  const std::size_t count = step.tensor_count(1);
  OpGradient seen{{}, step.plain<std::vector<double>>(2), step.result(), step.gradient()};
  for (std::size_t i = 0; i < count; ++i) seen.operands.push_back(step.tensor(1, i));
  std::vector<Tensor> gradients = user.definition.gradient(seen);
  if (gradients.size() != count) {
    refuse("grad: {} gave {} gradients for {} operands", user.op.name, gradients.size(), count);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (!step.wants(1, i)) continue;
    if (!gradients[i].has_value() || step.dtype(1, i) == DType::object) {
      refuse("grad: {} has no gradient for operand {}", user.op.name, i);
    }
    if (gradients[i].shape() != step.shape(1, i)) {
      refuse("grad: {} gave a gradient of shape {} for operand {}, of shape {}", user.op.name,
             to_string(gradients[i].shape()), i, to_string(step.shape(1, i)));
    }
    step.give(1, i, std::move(gradients[i]));
  }
}

const Gradient user_rule{"user_op", {{}, {1, the_result}}, user_gradient};

void list_functions(FunctionList& list) {
  list.add("apply_op(name, operands, parameters=None)",
           "An op that the program has registered, on a list of tensors.", {},
           [](const std::string& name, std::vector<Tensor> operands,
              const std::optional<std::vector<double>>& parameters) {
             return apply_op(name, std::move(operands), parameters.value_or(std::vector<double>()));
           });
}

const Family family{"Users' ops", list_functions};

}  // namespace

void OpCall::require(const OpTile& tile, DType dtype) {
  if (tile.dtype != dtype) refuse("a tile holds {}, not {}", name_of(tile.dtype), name_of(dtype));
}

void register_op(std::string_view name, OpDefinition definition) {
  if (SessionAccess::is_running()) {
    refuse("register_op: register '{}' before the session starts, on every rank", name);
  }
  const std::vector<std::string> taken = op_names();
  if (name.empty() || std::find(taken.begin(), taken.end(), name) != taken.end()) {
    refuse("register_op: the name '{}' is taken or empty", name);
  }
  if (!definition.kernel) refuse("register_op: '{}' has no kernel", name);
  user_ops().emplace_back(name, std::move(definition));
}

Tensor apply_op(std::string_view name, std::vector<Tensor> operands,
                const std::vector<double>& parameters) {
  const Call call("apply_op", std::string(name), operands, parameters);
  const std::size_t position = position_of(name);
  const UserOp& user = user_ops()[position];
  std::vector<TensorType> types;
  types.reserve(operands.size());
  for (const Tensor& operand : operands) types.push_back({operand.shape(), operand.dtype()});
  if (types.empty() && !user.definition.result) refuse("{}: it needs an operand", name);
  const TensorType result =
      user.definition.result ? user.definition.result(types, parameters) : types[0];
  if (result.dtype == DType::object && !result.shape.empty()) {
    refuse("{}: an object has the shape (), not {}", name, to_string(result.shape));
  }
  Words numbers;
  for (const double parameter : parameters) pack(numbers, parameter);
  // Out of this call's sight, so that `grad` names the op if it has no gradient.
  const auto add = [&] {
    const Listening silence(nullptr);
    Step step{&user.op,
              result.dtype,
              cut_operands(user, operands, result),
              {packed(UserTask{position, numbers})}};
    return make_node(std::move(step), std::move(operands));
  };
  if (!user.definition.gradient || result.dtype == DType::object) return call.returns(add());
  const Call ruled("user_op", position, operands, parameters);
  for (Tensor& operand : operands) operand = untracked(std::move(operand));
  return call.returns(ruled.returns(add()));
}

}  // namespace tegula
