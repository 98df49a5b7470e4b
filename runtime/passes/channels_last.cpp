#include "ops/convolution/channels_last.hpp"

#include <cmath>
#include <numeric>

#include "graph/build.hpp"
#include "ops/map.hpp"
#include "ops/strided.hpp"
#include "passes/pass.hpp"

// Keeps the channels last from one convolution or pooling to the next, through the copies and
// elementwise nodes between them, and has a convolution take the sum and the bounds that follow it.

namespace tegula {
namespace {

bool is(const NodePtr& node, const Op& op) { return node->step->op == &op; }

/// What `node` moves the channels of, if it is such a move. A submitted node has forgotten that.
const NodePtr* moved_by(const NodePtr& node, const Op& move) {
  return is(node, move) && !node->submitted ? node->inputs.data() : nullptr;
}

void skip_round_trips(Node& node) {
  for (NodePtr& input : node.inputs) {
    const NodePtr* first = moved_by(input, channels_last_op());
    const NodePtr* last = first == nullptr ? nullptr : moved_by(*first, channels_first_op());
    if (last != nullptr && (*last)->step->grid == input->step->grid) input = NodePtr(*last);
  }
}

/// An operand of `reader` as it was with its channels last, if it was.
const NodePtr* former_of(const NodePtr& operand, const Step& reader) {
  const bool has_same_axes = operand->step->grid.ndim() == reader.grid.ndim();
  return has_same_axes ? moved_by(operand, channels_first_op()) : nullptr;
}

/// Whether `node` could work with the channels last, and most of what it reads had them so.
bool should_follow(const Node& node) {
  const Step& step = *node.step;
  if ((step.op != &map_op() && !is_copy(step)) || step.device != DeviceKind::cpu) return false;
  const auto can_move = [ndim = step.grid.ndim()](const Grid& grid) {
    const bool has_channels = grid.ndim() + 1 >= ndim;
    return grid.elements() > 0 && (!has_channels || grid.counts()[grid.ndim() + 1 - ndim] == 1);
  };
  if (step.grid.ndim() < 3 || !can_move(step.grid)) return false;
  Index moved = 0;
  Index others = 0;
  for (const NodePtr& input : node.inputs) {
    const Grid& grid = input->step->grid;
    if (!can_move(grid)) return false;
    (former_of(input, step) == nullptr ? others : moved) += grid.elements();
  }
  return moved > others && 2 * moved >= step.grid.elements();
}

Tensor follow(const Node& node) {
  Step step = *node.step;
  if (is_copy(step)) {
    Shape axes(step.grid.ndim());
    std::iota(axes.begin(), axes.end(), 0);
    step.attributes.words = permuted_copy(step, with_channels_last(std::move(axes)));
  }
  step.grid = with_channels_last(step.grid);
  std::vector<Tensor> operands;
  for (const NodePtr& input : node.inputs) {
    if (const NodePtr* last = former_of(input, step)) {
      operands.push_back(TensorAccess::wrap(*last));
    } else if (input->step->grid.elements() == 1) {
      operands.push_back(TensorAccess::wrap(input));
    } else {
      operands.push_back(channels_last(TensorAccess::wrap(input), step.grid.ndim()));
    }
  }
  return channels_first(make_node(std::move(step), std::move(operands)));
}

/// An elementwise node as an epilogue, and the one or two operands that it starts from.
struct Ending {
  ConvolutionEpilogue epilogue;
  std::vector<NodePtr> terms;
};

std::optional<Ending> ending_of(const Node& map) {
  const ProgramView program(map.step->unpacked<WordSpan>());
  Instruction last = program[program.size() - 1];
  Ending ending;
  const auto peel = [&](Opcode op, float& bound) {
    if (last.op != op || program[last.operands[1]].op != Opcode::constant) return;
    bound = std::bit_cast<float>(static_cast<std::uint32_t>(program[last.operands[1]].immediate));
    if (!std::isnan(bound)) last = program[last.operands[0]];
  };
  peel(Opcode::minimum, ending.epilogue.bounds.high);
  peel(Opcode::maximum, ending.epilogue.bounds.low);
  ending.epilogue.adds = last.op == Opcode::add;
  std::vector<Instruction> terms{last};
  if (ending.epilogue.adds) terms = {program[last.operands[0]], program[last.operands[1]]};
  for (const Instruction& term : terms) {
    if (term.op != Opcode::input || term.type != DType::float32) return std::nullopt;
    const NodePtr& input = map.inputs[static_cast<std::size_t>(term.immediate)];
    if (input->step->grid != map.step->grid) return std::nullopt;
    ending.terms.push_back(input);
  }
  const bool is_doubling = ending.epilogue.adds && ending.terms[0] == ending.terms[1];
  return is_doubling ? std::nullopt : std::optional(std::move(ending));
}

/// The one epilogue that does both in turn, if there is one.
std::optional<ConvolutionEpilogue> joined(const ConvolutionEpilogue& first,
                                          const ConvolutionEpilogue& second) {
  const bool is_bounded = first.bounds.has_low() || first.bounds.has_high();
  if (is_bounded || (first.adds && second.adds)) return std::nullopt;
  return ConvolutionEpilogue{first.adds || second.adds, second.bounds};
}

/// Turns an elementwise node into the convolution that it alone reads, with itself as the epilogue.
void join_convolution(Node& map) {
  const std::optional<Ending> ending = ending_of(map);
  for (std::size_t i = 0; ending && i < ending->terms.size(); ++i) {
    const NodePtr& term = ending->terms[i];
    if (!is(term, band_convolution_op()) || term->submitted || term->held || term->readers > 1) {
      continue;
    }
    auto how = term->step->unpacked<BandConvolution>();
    const std::optional<ConvolutionEpilogue> epilogue = joined(how.epilogue, ending->epilogue);
    if (!epilogue) continue;
    how.epilogue = *epilogue;
    Step step = *term->step;
    step.attributes.words = packed(how);
    map.step = std::make_shared<const Step>(std::move(step));
    map.inputs = term->inputs;
    if (ending->epilogue.adds) map.inputs.push_back(ending->terms[1 - i]);
    return;
  }
}

void keep_channels_last(Window& window) {
  const auto is_move = [](const NodePtr& node) { return is(node, channels_first_op()); };
  if (std::none_of(window.nodes.begin(), window.nodes.end(), is_move)) return;
  for (NodePtr& node : std::exchange(window.nodes, {})) {
    skip_round_trips(*node);
    if (should_follow(*node)) {
      const std::vector<NodePtr> added = Window::rebuild(*node, [&node] { return follow(*node); });
      window.nodes.insert(window.nodes.end(), added.begin(), added.end());
    }
    window.nodes.push_back(std::move(node));
  }
  window.drop_dead();
  for (const NodePtr& node : window.nodes) {
    if (is(node, map_op()) && !node->is_recipe()) join_convolution(*node);
  }
}

const PassEntry entry{"channels-last", 25, keep_channels_last};

}  // namespace
}  // namespace tegula
