#include <algorithm>
#include <functional>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>

#include "base/fail.hpp"
#include "import/compositions/activations.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/indexing.hpp"
#include "import/model.hpp"
#include "import/onnx/ops/reading.hpp"
#include "ops/slice.hpp"

// RNN, GRU and LSTM are unrolled. The inputs of all steps meet their weights in one product.

namespace tegula::import::onnx {
namespace {

// Positions of inputs.
constexpr std::size_t sequence = 0;
constexpr std::size_t weights = 1;
constexpr std::size_t recurrence = 2;
constexpr std::size_t biases = 3;
constexpr std::size_t lengths = 4;
constexpr std::size_t first_state = 5;
constexpr std::size_t peepholes = 7;

constexpr Index most_steps = 65536;

using Activation = std::function<Tensor(Tensor)>;
/// The hidden values, and for an LSTM its cells.
using State = std::vector<Tensor>;

/// Objects to an activation that `activations_of` lacks.
std::string unknown_activation(const Node& node) {
  const auto* names = node.attribute<std::vector<std::string>>("activations");
  if (names == nullptr) return {};
  for (const std::string& name : *names) {
    if (name != "Relu" && name != "Tanh" && name != "Sigmoid" && name != "HardSigmoid")
      return "the activation " + name;
  }
  return {};
}

/// Those of all directions, in order.
std::vector<Activation> activations_of(const NodeCall& node, std::vector<std::string> names) {
  std::vector<double> alphas = node.reals("activation_alpha", {});
  std::vector<double> betas = node.reals("activation_beta", {});
  const auto next = [](std::vector<double>& numbers, double fallback) {
    if (numbers.empty()) return fallback;
    const double first = numbers.front();
    numbers.erase(numbers.begin());
    return first;
  };
  const std::size_t count = names.size();
  names = node.texts("activations", std::move(names));
  // An RNN may list two for one direction, as the default does.
  if (names.size() < count) require_count("activations", names.size(), count);
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    if (name == "HardSigmoid") {
      activations.emplace_back([alpha = next(alphas, 0.2), beta = next(betas, 0.5)](Tensor x) {
        return hard_sigmoid(std::move(x), alpha, beta);
      });
    } else if (name == "Relu" || name == "Tanh" || name == "Sigmoid") {
      activations.emplace_back(name == "Relu" ? relu : name == "Tanh" ? tegula::tanh : sigmoid);
    } else {
      refuse("the activation {} is not supported", name);
    }
  }
  return activations;
}

/// What one direction works with.
struct Cell {
  const NodeCall& node;
  Index hidden;
  /// Of the recurrence, for all gates. A GRU's last gate has its own, as it is taken apart.
  std::vector<Tensor> matrices;
  std::vector<Tensor> offsets;
  Tensor peeps;
  std::vector<Activation> activations;

  /// Some of the gates, which lie side by side.
  Tensor gates(Tensor all, Index first, Index count = 1) const {
    return slice_along(std::move(all), -1, {first * hidden, (first + count) * hidden});
  }
  Tensor recur(Tensor h, std::size_t part = 0) const {
    return matmul(std::move(h), transpose(matrices[part])) + offsets[part];
  }
  Tensor activate(std::size_t which, Tensor x) const {
    if (node.has("clip")) x = clip(std::move(x), {-node.real("clip"), node.real("clip")});
    return activations[which](std::move(x));
  }
};

State rnn_step(const Cell& cell, const Tensor& x, const State& state) {
  return {cell.activate(0, x + cell.recur(state[0]))};
}

State gru_step(const Cell& cell, const Tensor& x, const State& state) {
  const Tensor& h = state[0];
  const Tensor both = cell.activate(0, cell.gates(x, 0, 2) + cell.recur(h));
  const Tensor update = cell.gates(both, 0);
  const Tensor reset = cell.gates(both, 1);
  Tensor recalled =
      cell.node.flag("linear_before_reset") ? reset * cell.recur(h, 1) : cell.recur(reset * h, 1);
  return {(1 - update) * cell.activate(1, cell.gates(x, 2) + std::move(recalled)) + update * h};
}

State lstm_step(const Cell& cell, const Tensor& x, const State& state) {
  const Tensor sums = x + cell.recur(state[0]);
  // They come as input, output, forget and cell.
  const auto gate = [&](Index which, const Tensor& seen) {
    Tensor value = cell.gates(sums, which);
    if (cell.peeps.has_value()) value += cell.gates(cell.peeps, which) * seen;
    return cell.activate(0, std::move(value));
  };
  const Tensor input = gate(0, state[1]);
  Tensor forget = cell.node.flag("input_forget") ? 1 - input : gate(2, state[1]);
  const Tensor c = std::move(forget) * state[1] + input * cell.activate(1, cell.gates(sums, 3));
  return {gate(1, c) * cell.activations[2](c), c};
}

struct Kind {
  Index gates;
  std::size_t states;
  std::vector<std::string> activations;
  State (*step)(const Cell& cell, const Tensor& x, const State& state);
};

/// One node. It works with time as the first axis, whatever the node's layout.
class Recurrence {
 public:
  Recurrence(const NodeCall& node, const Kind& kind)
      : node_(node),
        kind_(kind),
        direction_(choice(node, "direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == 2 ? 2 : 1),
        hidden_(node.tensor(recurrence).shape(-1)),
        x_(by_layout(node.tensor(sequence), 1)) {
    require_count("the input's shape", x_.shape().size(), 3);
    if (x_.shape(0) > most_steps)
      refuse("{} steps are too many to unroll; at most {} are supported", x_.shape(0), most_steps);
    if (node.integer("hidden_size", hidden_) != hidden_)
      refuse("hidden_size is not the weights' {}", hidden_);
    std::vector<std::string> defaults;
    for (Index i = 0; i < directions_; ++i)
      defaults.insert(defaults.end(), kind.activations.begin(), kind.activations.end());
    activations_ = activations_of(node, std::move(defaults));
  }

  std::vector<Tensor> results() const {
    std::vector<std::vector<Tensor>> parts(1 + kind_.states);
    for (Index direction = 0; direction < directions_; ++direction) {
      const std::vector<Tensor> made = run(direction);
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i].push_back(made[i]);
    }
    std::vector<Tensor> all;
    for (std::vector<Tensor>& part : parts) {
      Tensor joined = stack(std::move(part), {all.empty() ? 1 : 0});
      all.push_back(by_layout(std::move(joined), all.empty() ? 2 : 1));
    }
    return all;
  }

 private:
  /// With `layout=1`, the axis of the batch comes first.
  Tensor by_layout(Tensor x, Index batch_axis) const {
    return node_.flag("layout") ? moveaxis(std::move(x), {batch_axis}, {0}) : std::move(x);
  }

  /// One direction's part of an input, which has `shape`, or zeros if the input is left out.
  Tensor part_of(std::size_t input, Index direction, Shape shape) const {
    if (!node_.has(input)) return zeros(shape, {x_.dtype()});
    Tensor all = node_.tensor(input);
    if (input >= first_state && input < peepholes) all = by_layout(std::move(all), 1);
    shape.insert(shape.begin(), directions_);
    if (all.shape() != shape)
      refuse("input {} must have shape {}, not {}", input, to_string(shape),
             to_string(all.shape()));
    return take_known(std::move(all), {direction}, {}, 0);
  }

  /// The hidden values of all steps, and then the last state.
  std::vector<Tensor> run(Index direction) const {
    const Index steps = x_.shape(0);
    const Index batch = x_.shape(1);
    const Index width = kind_.gates * hidden_;
    const std::vector<Tensor> bias =
        split(part_of(biases, direction, {2 * width}), 0, {width, width});
    const Shape parts = kind_.step == gru_step ? Shape{2 * hidden_, hidden_} : Shape{width};
    const Cell cell{
        node_,
        hidden_,
        split(part_of(recurrence, direction, {width, hidden_}), 0, parts),
        split(bias[1], 0, parts),
        node_.has(peepholes) ? part_of(peepholes, direction, {3 * hidden_}) : Tensor(),
        {activations_.begin() + direction * std::ssize(kind_.activations), activations_.end()}};
    Tensor product = matmul(reshape(x_, {steps * batch, x_.shape(2)}),
                            transpose(part_of(weights, direction, {width, x_.shape(2)})));
    std::vector<Tensor> values =
        unstack(reshape(std::move(product) + bias[0], {steps, batch, width}));
    State state;
    for (std::size_t i = 0; i < kind_.states; ++i)
      state.push_back(part_of(first_state + i, direction, {batch, hidden_}));
    for (Index count = 0; count < steps; ++count) {
      const Index step = direction_ == 1 || direction == 1 ? steps - 1 - count : count;
      State next = kind_.step(cell, values[step], state);
      values[step] = next[0];
      if (node_.has(lengths)) {
        const Tensor is_within = reshape(node_.tensor(lengths), {batch, 1}) > step;
        values[step] = where(is_within, next[0], 0);
        for (std::size_t i = 0; i < next.size(); ++i) next[i] = where(is_within, next[i], state[i]);
      }
      state = std::move(next);
    }
    state.insert(state.begin(),
                 steps == 0 ? zeros({0, batch, hidden_}, {x_.dtype()}) : stack(std::move(values)));
    return state;
  }

  const NodeCall& node_;
  const Kind& kind_;
  std::size_t direction_;
  Index directions_;
  Index hidden_;
  Tensor x_;
  std::vector<Activation> activations_;
};

void list_ops(OpList& ops) {
  const auto add_kind = [&ops](std::string_view op, std::size_t inputs, std::string_view attributes,
                               const Kind& kind) {
    ops.add({op,
             7,
             {3, inputs},
             attributes,
             "up to 65536 steps; no activations but Sigmoid, Tanh, Relu and HardSigmoid",
             unknown_activation},
            [kind](const NodeCall& node) { return Recurrence(node, kind).results(); });
  };
  add_kind("RNN", 6,
           "activation_alpha activation_beta activations clip direction hidden_size layout",
           {1, 1, {"Tanh"}, rnn_step});
  add_kind("GRU", 6,
           "activation_alpha activation_beta activations clip direction hidden_size layout "
           "linear_before_reset",
           {3, 1, {"Sigmoid", "Tanh"}, gru_step});
  add_kind(
      "LSTM", 8,
      "activation_alpha activation_beta activations clip direction hidden_size input_forget layout",
      {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step});
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
