#include "ops/map.hpp"

#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "ops/inference.hpp"

namespace tegula {
namespace {

/// An input whose buffer the result could take. A generated one is the likeliest to be read again.
int reusable_input(const TaskBuilder& tasks) {
  const Step& step = tasks.step();
  int found = -1;
  for (std::size_t i = 0; i < tasks.operand_count(); ++i) {
    const Step& operand = tasks.operand(i);
    if (operand.grid.elements() != step.grid.elements() || operand.bytes() != step.bytes())
      continue;
    if (operand.op->kind != OpKind::generator) return static_cast<int>(i);
    if (found < 0) found = static_cast<int>(i);
  }
  return found;
}

Tile tile_map(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const auto program = step.unpacked<WordSpan>();
  const TileSweep sweep(tasks, step.grid, tile);
  return tasks.run(sweep.map(program), sweep.inputs, sweep.elements() * size_of(step.dtype),
                   {.flops = static_cast<double>(sweep.elements() * ProgramView(program).cost()),
                    .reuse = reusable_input(tasks)});
}

const Op elementwise_op{"elementwise", OpKind::cheap, tile_map, read_by_broadcast};

/// Cuts `x` as `grid` is cut, along the axes that it has.
Tensor conform(Tensor x, const Grid& grid) {
  const Grid& own = grid_of(x);
  const auto cuts = std::span(grid.tile()).last(own.ndim());
  for (std::size_t axis = 0; axis < own.ndim(); ++axis) {
    if (own.shape()[axis] > 1 && own.tile()[axis] != cuts[axis]) {
      const Shape tile = Grid(own.shape(), {cuts.begin(), cuts.end()}).tile();
      return retile(std::move(x), tile);
    }
  }
  return x;
}

}  // namespace

const Op& map_op() { return elementwise_op; }

DType element_type(std::string_view name, const Tensor& x) {
  if (x.dtype() == DType::object) refuse("{}: an object has no elements to compute on", name);
  return x.dtype();
}

Term MapBuilder::input(Tensor tensor) {
  const DType dtype = element_type(name_, tensor);
  const auto found = std::find_if(inputs_.begin(), inputs_.end(), [&tensor](const Tensor& known) {
    return TensorAccess::node(known) == TensorAccess::node(tensor);
  });
  const Index index = found - inputs_.begin();
  if (found == inputs_.end()) inputs_.push_back(std::move(tensor));
  return Term::input(program_, index, dtype);
}

Term MapBuilder::operand(Operand value, DType dtype) {
  if (!value.is_number()) return input(value.take_tensor()).to(dtype);
  const Scalar number = value.number();
  if (is_integer(dtype) && !fits(number, dtype)) {
    refuse("{}: the number {} does not fit {}; convert the tensor with astype first", name_,
           number.as<double>() < 0 ? fmt::format("{}", number.as<Index>())
                                   : fmt::format("{}", number.as<std::uint64_t>()),
           name_of(dtype));
  }
  return Term::constant(program_, number, dtype);
}

Grid MapBuilder::choose_grid() const {
  if (inputs_.empty()) return {};
  Shape shape = inputs_.front().shape();
  for (const Tensor& input : inputs_) {
    if (input.shape() != shape) shape = broadcast_shapes(name_, shape, input.shape());
  }
  // Each axis is cut as the largest operand that has it is, so that the least has to move.
  Shape tile(shape.size(), 1);
  Coords largest(shape.size(), -1);
  for (const Tensor& input : inputs_) {
    const Step& step = step_of(input);
    const std::size_t skipped = shape.size() - step.grid.ndim();
    for (std::size_t axis = skipped; axis < shape.size(); ++axis) {
      if (step.grid.shape()[axis - skipped] == 1 || step.bytes() <= largest[axis]) continue;
      largest[axis] = step.bytes();
      tile[axis] = step.grid.tile()[axis - skipped];
    }
  }
  // Shards stay apart beside an operand that has none, such as a fresh constant.
  for (const Tensor& input : inputs_) {
    if (Sharding::is_on() && !shape.empty() && input.shape() == shape) {
      tile[0] = std::min(tile[0], input.tile_shape()[0]);
    }
  }
  Grid grid(std::move(shape), std::move(tile));
  for (const Tensor& input : inputs_) {
    if (input.size() == grid.elements() && grid_of(input).tile_count() == grid.tile_count()) {
      return grid;
    }
  }
  constexpr Index most_tiles_per_usual = 4;
  Grid usual = default_grid(grid.shape());
  const bool is_sound = grid.elements_of(0) <= tile_sizes().most &&
                        (grid.tile_count() <= most_tiles_per_usual * usual.tile_count() ||
                         Inference::has_shards(grid));
  return is_sound ? std::move(grid) : std::move(usual);
}

Tensor MapBuilder::finish(Term result) {
  if (program_.view()[result.slot()].op == Opcode::input && inputs_.size() == 1) {
    return std::move(inputs_.front());
  }
  return finish(result, choose_grid());
}

Tensor MapBuilder::finish(Term result, Grid grid) {
  program_.end_at(result.slot());
  Step step{&elementwise_op, result.type(), std::move(grid), {packed(program_.words())}};
  std::vector<Tensor> operands;
  operands.reserve(inputs_.size());
  for (Tensor& input : inputs_) operands.push_back(conform(std::move(input), step.grid));
  return make_node(std::move(step), std::move(operands));
}

TileSweep::TileSweep(TaskBuilder& tasks, const Grid& grid, Index tile, std::size_t first_operand) {
  const Coords coords = grid.coords_of(tile);
  for (std::size_t axis = 0; axis < grid.ndim(); ++axis) {
    const Index length = grid.length(axis, coords[axis]);
    elements_ *= length;
    if (length <= 1) continue;
    axes_.push_back(static_cast<Index>(axis));
    lengths_.push_back(length);
  }
  if (elements_ == 0) {
    axes_.assign(1, 0);
    lengths_.assign(1, 0);
  }
  for (std::size_t operand = first_operand; operand < tasks.operand_count(); ++operand) {
    const Grid& own = tasks.operand(operand).grid;
    const std::size_t skipped = grid.ndim() - own.ndim();
    Index own_tile = 0;
    for (std::size_t axis = 0; axis < own.ndim(); ++axis) {
      const Index count = own.counts()[axis];
      if (count > 1) own_tile = own_tile * count + coords[skipped + axis];
    }
    Word span = 0;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const auto axis = static_cast<std::size_t>(axes_[i]);
      if (axis >= skipped && own.shape()[axis - skipped] > 1) span |= Word{1} << i;
    }
    spans_.push_back(span);
    inputs.push_back(tasks.input(operand, own_tile));
  }
}

}  // namespace tegula
