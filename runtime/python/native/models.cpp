#include <tegula/layers.hpp>

#include "base/fail.hpp"
#include "nn/model_tree.hpp"
#include "python/native/binding.hpp"

// Parameters, graphs and layers. The tree of a model, and its processors, are Python's.

namespace tegula::python {
namespace {

using nn::AnyModel;
using Tensors = std::vector<Tensor>;
using MaybeTensor = std::optional<Tensor>;

/// A Python model as C++ sees it: its parameters under all their names.
class Listed final : public nn::Model {
 public:
  Listed(std::vector<std::string> names, std::vector<nn::Parameter> parameters)
      : names_(std::move(names)), parameters_(std::move(parameters)) {}

 private:
  void declare(nn::Members& members) override {
    for (std::size_t i = 0; i < names_.size(); ++i) members.add(names_[i], parameters_.at(i));
  }

  std::vector<std::string> names_;
  std::vector<nn::Parameter> parameters_;
};

nn::Mode mode_of(bool is_training) {
  return is_training ? nn::Mode::training : nn::Mode::inference;
}

AnyModel processor_of(const AnyModel& layer, const nn::Graph& graph, bool is_training) {
  return nn::reify(layer, {graph, mode_of(is_training)});
}

void bind_parameters(Binder& binder) {
  using nn::Parameter;
  binder.add("make_parameter(first, trains)",
             [](Tensor first, bool trains) { return Parameter(std::move(first), {trains}); });
  binder.add("draw_parameter(initializer, trains)", [](const Callback& draw, bool trains) {
    const nn::Initializer initializer = [draw](std::optional<std::uint64_t> seed) {
      return draw.call<Tensor>(std::optional<Index>(seed));
    };
    return Parameter(initializer, {trains});
  });
  binder.add("variable_of(parameter)", [](const Parameter& self) { return self.variable(); });
  binder.add("assign_parameter(parameter, x)",
             [](const Parameter& self, Tensor x) { self.assign(std::move(x)); });
  binder.add("trains(parameter, change)", [](const Parameter& self, std::optional<bool> change) {
    if (change) self.set_trains(*change);
    return self.trains();
  });
  binder.add("gradient_of(parameter)", [](const Parameter& self) {
    return self.has_gradient() ? self.gradient() : Tensor();
  });
  binder.add("add_gradient(parameter, x)",
             [](const Parameter& self, Tensor x) { self.add_gradient(std::move(x)); });
  binder.add("zero_gradient(parameter)", [](const Parameter& self) { self.zero_gradient(); });
  binder.add("state_of(parameter)", [](const Parameter& self) { return self.state(); });
  binder.add("clear_state(parameter)", [](const Parameter& self) { self.clear_state(); });
}

void bind_graphs(Binder& binder) {
  using nn::Graph;
  using nn::Parameter;
  binder.add("make_graph(key, tracks)", [](MaybeTensor key, std::optional<bool> tracks) {
    return Graph({or_absent(std::move(key)), tracks});
  });
  binder.add("read(graph, parameter, is_training)",
             [](const Graph& self, const Parameter& parameter, bool is_training) {
               return self.read(parameter, mode_of(is_training));
             });
  binder.add("write(graph, buffer, x)", [](const Graph& self, const Parameter& buffer, Tensor x) {
    self.write(buffer, std::move(x));
  });
  binder.add("next_key(graph)", [](const Graph& self) { return self.next_key(); });
  binder.add("parameters_read(graph)", [](const Graph& self) { return self.parameters(); });
  binder.add("gradients(graph, loss, parameters)",
             [](const Graph& self, Tensor loss, const std::vector<Parameter>& parameters) {
               return self.gradients(std::move(loss), parameters);
             });
  binder.add("backward(graph, loss)",
             [](const Graph& self, Tensor loss) { self.backward(std::move(loss)); });
}

void bind_weights(Binder& binder) {
  binder.add("list_model(names, parameters)",
             [](std::vector<std::string> names, std::vector<nn::Parameter> parameters) {
               return AnyModel(Listed(std::move(names), std::move(parameters)));
             });
  binder.add("initialize(model, seed)", [](const AnyModel& self, Index seed) {
    self.initialize(static_cast<std::uint64_t>(seed));
  });
  binder.add("dump_parameters(model)", [](const AnyModel& self) { return self.dump_parameters(); });
  binder.add("load_parameters(model, vector)",
             [](const AnyModel& self, const Tensor& vector) { self.load_parameters(vector); });
  binder.add("set_weights(model, weights)",
             [](const AnyModel& self, const std::map<std::string, Tensor>& weights) {
               self.set_weights(weights);
             });
  binder.add("save_weights(model, path)",
             [](const AnyModel& self, const std::string& path) { self.save_weights(path); });
  binder.add("load_weights(model, path)",
             [](const AnyModel& self, const std::string& path) { self.load_weights(path); });
}

Tensor attend(const AnyModel& layer, const nn::Graph& graph, bool is_training, Tensors inputs,
              MaybeTensor attention, MaybeTensor key_padding, bool causal) {
  const AnyModel processor = processor_of(layer, graph, is_training);
  const nn::AttentionMasks masks{or_absent(std::move(attention)), or_absent(std::move(key_padding)),
                                 causal};
  if (inputs.size() == 1) {
    return processor.as<nn::TransformerBlock>().attend(std::move(inputs[0]), masks);
  }
  return processor.as<nn::MultiheadAttention>().attend(
      std::move(inputs.at(0)), std::move(inputs.at(1)), std::move(inputs.at(2)), masks);
}

void bind_layer_calls(Binder& binder) {
  binder.add("layer_parameters(layer)", [](const AnyModel& layer) {
    std::vector<std::pair<std::string, nn::Parameter>> all;
    for (const auto& [name, parameter] : nn::all_names(layer)) all.emplace_back(name, parameter);
    return all;
  });
  binder.add("with_parameter(layer, is_bias, parameter)",
             [](const AnyModel& layer, bool is_bias, const nn::Parameter& parameter) {
               AnyModel copy = layer;
               auto& own = const_cast<nn::WeightedLayer&>(copy.as<nn::WeightedLayer>());
               (is_bias ? own.bias : own.weight) = parameter;
               return copy;
             });
  binder.add("forward(layer, graph, is_training, inputs)",
             [](const AnyModel& layer, const nn::Graph& graph, bool is_training, Tensors inputs) {
               return processor_of(layer, graph, is_training).forward(std::move(inputs));
             });
  binder.add("attend(layer, graph, is_training, inputs, attention, key_padding, causal)", attend);
  binder.add("run_recurrent(layer, graph, is_training, inputs, hidden, cell)",
             [](const AnyModel& layer, const nn::Graph& graph, bool is_training, Tensors inputs,
                MaybeTensor hidden, MaybeTensor cell) {
               const AnyModel processor = processor_of(layer, graph, is_training);
               const nn::RecurrentResult result = processor.as<nn::Recurrent>().run(
                   std::move(inputs), {or_absent(std::move(hidden)), or_absent(std::move(cell))});
               return std::tuple(result.outputs, result.state.hidden, result.state.cell);
             });
}

template <class Layer>
AnyModel affine(Index inputs, Index outputs, bool bias, DType dtype) {
  return Layer(inputs, outputs, {bias, dtype});
}

template <class Layer>
AnyModel convolution(Index inputs, Index outputs, const Shape& kernel, const Shape& stride,
                     const Shape& padding, const Shape& dilation, Index groups, bool bias,
                     DType dtype) {
  return Layer(inputs, outputs, kernel, {stride, padding, dilation, groups, bias, dtype});
}

template <class Layer>
AnyModel pooling(const Shape& kernel, const Shape& stride, const Shape& padding, bool ceil_mode) {
  return Layer(kernel, {stride, padding, ceil_mode});
}

template <class Layer>
AnyModel recurrent(Index inputs, Index hidden, Index layers, bool bidirectional, double dropout,
                   bool bias, DType dtype) {
  return Layer(inputs, hidden, {layers, bidirectional, dropout, bias, dtype});
}

AnyModel transformer_block(Index width, Index heads, Index feedforward, double dropout,
                           const Callback& activation, bool norm_first, bool causal, double eps,
                           bool bias, DType dtype) {
  const nn::Activation layer(
      [activation](Tensor x) { return activation.call<Tensor>(std::move(x)); });
  return nn::TransformerBlock(width, heads,
                              {feedforward, dropout, layer, norm_first, causal, eps, bias, dtype});
}

void bind_layers(Binder& binder) {
  const std::string of_affine = "(inputs, outputs, bias, dtype)";
  binder.add("Linear" + of_affine, affine<nn::Linear>);
  binder.add("SparseAffine" + of_affine, affine<nn::SparseAffine>);
  const std::string of_convolution =
      "(inputs, outputs, kernel, stride, padding, dilation, groups, bias, dtype)";
  binder.add("Conv1d" + of_convolution, convolution<nn::Conv1d>);
  binder.add("Conv2d" + of_convolution, convolution<nn::Conv2d>);
  const std::string of_pooling = "(kernel, stride, padding, ceil_mode)";
  binder.add("MaxPool1d" + of_pooling, pooling<nn::MaxPool1d>);
  binder.add("MaxPool2d" + of_pooling, pooling<nn::MaxPool2d>);
  binder.add("AvgPool1d" + of_pooling, pooling<nn::AvgPool1d>);
  binder.add("AvgPool2d" + of_pooling, pooling<nn::AvgPool2d>);
  const std::string of_recurrent = "(inputs, hidden, layers, bidirectional, dropout, bias, dtype)";
  binder.add("LSTM" + of_recurrent, recurrent<nn::LSTM>);
  binder.add("GRU" + of_recurrent, recurrent<nn::GRU>);

  binder.add("Flatten(start_axis, end_axis)", [](Index start, Index end) {
    return AnyModel(nn::Flatten({start, end}));
  });
  binder.add("Dropout(p)", [](double p) { return AnyModel(nn::Dropout(p)); });
  binder.add("SelectBucket(buckets)",
             [](Index count) { return AnyModel(nn::SelectBucket(count)); });
  binder.add("Embedding(count, width, dtype)", [](Index count, Index width, DType dtype) {
    return AnyModel(nn::Embedding(count, width, {dtype}));
  });
  binder.add("BatchNorm(channels, eps, momentum, affine, dtype)",
             [](Index channels, double eps, double momentum, bool is_affine, DType dtype) {
               return AnyModel(nn::BatchNorm(channels, {eps, momentum, is_affine, dtype}));
             });
  binder.add("LayerNorm(shape, eps, affine, bias, dtype)",
             [](const Shape& shape, double eps, bool is_affine, bool bias, DType dtype) {
               return AnyModel(nn::LayerNorm(shape, {eps, is_affine, bias, dtype}));
             });
  binder.add("RMSNorm(shape, eps, affine, dtype)",
             [](const Shape& shape, std::optional<double> eps, bool is_affine, DType dtype) {
               return AnyModel(nn::RMSNorm(shape, {eps, is_affine, dtype}));
             });
  binder.add(
      "MultiheadAttention(width, heads, dropout, causal, bias, dtype)",
      [](Index width, Index heads, double dropout, bool causal, bool bias, DType dtype) {
        return AnyModel(nn::MultiheadAttention(width, heads, {dropout, causal, bias, dtype}));
      });
  binder.add(
      "TransformerBlock(width, heads, feedforward, dropout, activation, norm_first, causal, eps, "
      "bias, dtype)",
      transformer_block);
}

}  // namespace

void bind_models(nb::module_& module) {
  Binder binder(module, true);
  bind_parameters(binder);
  bind_graphs(binder);
  bind_weights(binder);
  bind_layer_calls(binder);
  bind_layers(binder);
}

}  // namespace tegula::python
