#include <cmath>

#include <tegula/activations.hpp>
#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "nn/layers/parts.hpp"

namespace tegula::nn {
namespace {

constexpr Index lstm_gates = 4;
constexpr Index gru_gates = 3;

std::string_view name_for(Index gates) { return gates == lstm_gates ? "LSTM" : "GRU"; }

/// The single steps of the inputs, which all have one shape.
std::vector<Tensor> steps_of(std::string_view name, const std::vector<Tensor>& inputs,
                             Index width) {
  std::vector<Tensor> steps;
  for (const Tensor& x : inputs) {
    require_width(name, x, width);
    if (x.ndim() > 3 || (x.ndim() == 3 && x.shape(1) == 0)) {
      refuse(
          "{}: an input is ([batch,] inputs), or (batch, length, inputs) with a step or more, "
          "not {}",
          name, to_string(x.shape()));
    }
    for (Tensor& step : x.ndim() == 3 ? unstack(x, {1}) : std::vector{x}) {
      steps.push_back(std::move(step));
    }
    if (steps.back().shape() != steps.front().shape()) {
      refuse("{}: the steps of a sequence have the shapes {} and {}", name,
             to_string(steps.front().shape()), to_string(steps.back().shape()));
    }
  }
  return steps;
}

/// Gives each of `inputs` the results of its own steps in its place.
std::vector<Tensor> regrouped(const std::vector<Tensor>& steps, std::vector<Tensor> inputs) {
  auto next = steps.begin();
  for (Tensor& x : inputs) {
    const auto first = std::exchange(next, next + (x.ndim() == 3 ? x.shape(1) : 1));
    x = x.ndim() == 3 ? stack({first, next}, {1}) : *first;
  }
  return inputs;
}

/// The first state of each cell, in the shape `each`.
std::vector<Tensor> per_cell(std::string_view name, const Tensor& given, std::size_t cells,
                             Shape each, DType dtype) {
  if (!given.has_value()) return std::vector(cells, zeros(each, {dtype}));
  each.insert(each.begin(), static_cast<Index>(cells));
  if (given.shape() != each) {
    refuse("{}: the state has the shape {}, not {}", name, to_string(given.shape()),
           to_string(each));
  }
  return unstack(given);
}

}  // namespace

Recurrent::Recurrent(Index inputs, Index hidden, Index gates, RecurrentOptions options)
    : inputs_(inputs), hidden_(hidden), gates_(gates), options_(options) {
  require_affine(name_for(gates), inputs, hidden, options.dtype);
  at_least(name_for(gates), "the number of layers", options.layers);
  probability(name_for(gates), options.dropout);
  const auto draw = [&](const Shape& shape) {
    return uniform_parameter(shape, 1 / std::sqrt(static_cast<double>(hidden)), options.dtype);
  };
  const auto draw_bias = [&] { return options.bias ? draw({gates * hidden}) : Parameter(); };
  const Index directions = options.bidirectional ? 2 : 1;
  for (Index cell = 0; cell < options.layers * directions; ++cell) {
    const Index width = cell < directions ? inputs : directions * hidden;
    cells_.push_back(
        {draw({gates * hidden, width}), draw({gates * hidden, hidden}), draw_bias(), draw_bias()});
  }
}

void Recurrent::declare(Members& members) {
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const std::string suffix = options_.bidirectional
                                   ? fmt::format("_l{}{}", i / 2, i % 2 == 1 ? "_reverse" : "")
                                   : fmt::format("_l{}", i);
    members.add("weight_ih" + suffix, cells_[i].weight_ih);
    members.add("weight_hh" + suffix, cells_[i].weight_hh);
    members.add("bias_ih" + suffix, cells_[i].bias_ih);
    members.add("bias_hh" + suffix, cells_[i].bias_hh);
  }
}

std::vector<Tensor> Recurrent::sweep(std::size_t cell, const std::vector<Tensor>& steps,
                                     RecurrentState& state) const {
  const Tensor weight_ih = read(cells_[cell].weight_ih);
  const Tensor weight_hh = read(cells_[cell].weight_hh);
  const Tensor bias_ih = read(cells_[cell].bias_ih);
  const Tensor bias_hh = read(cells_[cell].bias_hh);
  const bool is_reversed = options_.bidirectional && cell % 2 == 1;
  std::vector<Tensor> outputs(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::size_t at = is_reversed ? steps.size() - 1 - i : i;
    Tensor from_input = affine(steps[at], weight_ih, bias_ih);
    Tensor from_hidden = affine(state.hidden, weight_hh, bias_hh);
    state = step(std::move(from_input), std::move(from_hidden), std::move(state));
    outputs[at] = state.hidden;
  }
  return outputs;
}

RecurrentResult Recurrent::run(std::vector<Tensor> inputs, const RecurrentState& state) const {
  const bool drops = is_training() && options_.dropout > 0;
  const std::string_view name = name_for(gates_);
  const bool has_cell = gates_ == lstm_gates;
  if (state.cell.has_value() && !has_cell) refuse("{}: its state has no cell", name);
  if (inputs.empty()) return {{}, state};

  std::vector<Tensor> steps = steps_of(name, inputs, inputs_);
  Shape shape = steps.front().shape();
  shape.back() = hidden_;
  std::vector<Tensor> hiddens = per_cell(name, state.hidden, cells_.size(), shape, options_.dtype);
  std::vector<Tensor> memories = per_cell(name, state.cell, cells_.size(), shape, options_.dtype);
  const auto advance = [&](std::size_t cell) {
    RecurrentState own{hiddens[cell], memories[cell]};
    std::vector<Tensor> outputs = sweep(cell, steps, own);
    hiddens[cell] = std::move(own.hidden);
    memories[cell] = std::move(own.cell);
    return outputs;
  };
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
    if (drops && cell > 0) {
      for (Tensor& x : steps) x = dropout(std::move(x), options_.dropout, graph().next_key());
    }
    std::vector<Tensor> outputs = advance(cell);
    if (options_.bidirectional) {
      const std::vector<Tensor> reversed = advance(++cell);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        outputs[i] = concat({outputs[i], reversed[i]}, {-1});
      }
    }
    steps = std::move(outputs);
  }
  return {regrouped(steps, std::move(inputs)),
          {stack(std::move(hiddens)), has_cell ? stack(std::move(memories)) : Tensor()}};
}

std::vector<Tensor> Recurrent::process_all(std::vector<Tensor> inputs) const {
  return run(std::move(inputs)).outputs;
}

LSTM::LSTM(Index inputs, Index hidden, RecurrentOptions options)
    : Recurrent(inputs, hidden, lstm_gates, options) {}

RecurrentState LSTM::step(Tensor from_input, Tensor from_hidden, RecurrentState state) const {
  const Tensor gates = std::move(from_input) + std::move(from_hidden);
  const auto gate = [&gates](Index i) {
    return part_of(gates, -1, i, gates.shape(-1) / lstm_gates);
  };
  const Tensor input = sigmoid(gate(0));
  const Tensor forget = sigmoid(gate(1));
  const Tensor candidate = tanh(gate(2));
  const Tensor output = sigmoid(gate(3));
  const Tensor cell = forget * std::move(state.cell) + input * candidate;
  return {output * tanh(cell), cell};
}

GRU::GRU(Index inputs, Index hidden, RecurrentOptions options)
    : Recurrent(inputs, hidden, gru_gates, options) {}

RecurrentState GRU::step(Tensor from_input, Tensor from_hidden, RecurrentState state) const {
  const auto gate = [width = state.hidden.shape(-1)](Tensor all, Index i) {
    return part_of(std::move(all), -1, i, width);
  };
  const Tensor reset = sigmoid(gate(from_input, 0) + gate(from_hidden, 0));
  const Tensor kept = sigmoid(gate(from_input, 1) + gate(from_hidden, 1));
  const Tensor candidate =
      tanh(gate(std::move(from_input), 2) + reset * gate(std::move(from_hidden), 2));
  return {candidate + kept * (std::move(state.hidden) - candidate)};
}

}  // namespace tegula::nn
