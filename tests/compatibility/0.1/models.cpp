#include <cmath>

#include "checks.hpp"

using namespace tegula;
using namespace tegula::nn;

namespace {

constexpr DType single = DType::float32;

/// `weight * x`, which counts its calls in training.
struct Scale : Model {
  Parameter weight{Initializer([](auto /*seed*/) { return full({1}, 2.0); })};
  Parameter calls{zeros({}), ParameterOptions{.trains = false}};
  bool is_ready = false;

  void declare(Members& members) override {
    members.add("weight", weight);
    members.add("calls", calls);
  }
  void init() override { is_ready = true; }
  Tensor process(Tensor x) const override {
    if (is_training()) graph().write(calls, read(calls) + 1);
    return read(weight) * x;
  }
  std::vector<Tensor> process_all(std::vector<Tensor> inputs) const override {
    return Model::process_all(std::move(inputs));
  }
};

void expect_shapes(const AnyModel& layer, const Shape& in, const Shape& out,
                   const Place& place = Place()) {
  expect(reify(layer)(ones(in, {single})).shape() == out, place);
}

}  // namespace

void use_models() {
  const Scale model;
  const nn::Graph graph(GraphOptions{.key = array({1}), .tracks = true});
  const Scale processor = reify(model, Context{.graph = graph, .mode = Mode::training});
  expect(processor.is_ready && processor.is_processor() && reify(model).mode() == Mode::inference);
  const Tensor loss = sum(processor.forward(array({3.0})));
  expect(graph.gradients(loss, graph.parameters())[0], {3});
  graph.backward(loss);
  const Parameter& weight = model.weight;
  weight.add_gradient(ones(weight.shape(), {weight.dtype()}));
  expect(weight.has_gradient() && weight.trains() && graph.next_key().size() == 1);
  expect(weight.gradient() + graph.read(weight) + model.calls.variable().value(), {7});
  clip_gradients(model, Clipping{.max_norm = 1, .max_value = 2});
  sgd({.lr = 1}).step(model);
  expect(weight.value(), {1});
  weight.add_state("own", zeros({1}));
  expect(weight.state().contains("own"));
  weight.clear_state();
  weight.zero_gradient();
  weight.set_trains(false);
  weight.assign(zeros({1}));
  weight.initialize(1);

  model.save_weights("scale.safetensors");
  model.load_parameters(model.dump_parameters() * 0);
  model.load_weights("scale.safetensors");
  model.set_weights(model.weights());
  expect(model.dump_parameters(), {2, 1});
  model.zero_gradients();
  model.clear_optimizer_state();
  const NamedParameter first = model.parameters(VisitOptions{.submodels = false})[0];
  expect(first.name == "weight" && first.parameter == weight && model.parameter_count() == 2);

  Sequential stack{model};
  stack.add(make_models(1, [](Index) { return Scale(); })[0]);
  int visits = 0;
  stack.visit_models([&](const std::string&, const Model&) { visits += 10; });
  stack.visit_parameters([&](const std::string&, const Parameter&) { ++visits; });
  expect(visits == 34 && stack.layers[0].as<Scale>().weight == weight &&
         !stack.layers[1].get().is_processor());
}

void use_layers() {
  const Linear linear(4, 3, LinearOptions{.bias = false, .dtype = single});
  const WeightedLayer& weighted = linear;
  expect(weighted.weight.has_value() && !weighted.bias.has_value());
  expect_shapes(Sequential{Flatten(FlattenOptions{.start_axis = 1, .end_axis = -1}), linear, ReLU(),
                           GELU(), Sigmoid(), Tanh(), Softmax(), LogSoftmax(), CReLU(), SCReLU(),
                           SqrReLU(), Dropout(0.1), Activation([](const Tensor& x) { return -x; })},
                {5, 2, 2}, {5, 3});
  expect_shapes(PairwiseMultiply(), {2, 4}, {2, 2});
  const Tensor indices = array({{0, 1}, {1, 0}});
  expect(reify(Embedding(2, 3, EmbeddingLayerOptions{single}))(indices).shape() == Shape{2, 2, 3});
  expect(reify(SparseAffine(2, 3))(indices).shape() == Shape{2, 3});
  expect(reify(SelectBucket(2)).forward({indices, array({1, 1})})[0], {1, 0});

  const Lengths two{2};
  expect(two.values == Shape{2});
  expect_shapes(Sequential{Conv1d(1, 2, 3, ConvLayerOptions{.stride = 1, .padding = 1}),
                           MaxPool1d(two, PoolLayerOptions{.ceil_mode = true}), AvgPool1d(2)},
                {1, 1, 8}, {1, 2, 2});
  const BatchNorm norm(2, BatchNormLayerOptions{.eps = 1e-3, .momentum = 0.2, .affine = true});
  expect(norm.running_mean.value() + norm.running_var.value() + norm.num_batches_tracked.value(),
         {1, 1});
  expect_shapes(
      Sequential{Conv2d(1, 2, 1), norm, MaxPool2d(2), AvgPool2d({2, 1}),
                 LayerNorm(2, LayerNormLayerOptions{}), RMSNorm(2, RMSNormLayerOptions{})},
      {1, 1, 4, 4}, {1, 2, 1, 2});

  const Tensor x = ones({1, 3, 4}, {single});
  const AttentionMasks masks{
      .attention = {}, .key_padding = zeros({1, 3}, {DType::boolean}), .causal = true};
  const auto attention = reify(MultiheadAttention(4, 2, MultiheadAttentionOptions{.dropout = 0}));
  expect(attention.attend(x, x, x, masks).shape() == x.shape());
  expect(attention.in_proj_weight.shape()[0] == attention.in_proj_bias.shape()[0]);
  const auto block = reify(TransformerBlock(
      4, 2, TransformerBlockOptions{.feedforward = 8, .activation = GELU(), .norm_first = true}));
  expect(block.attend(x, masks).shape() == x.shape() &&
         block.self_attn.out_proj.parameter_count() == 20);
  expect(block.linear1.parameter_count() + block.linear2.parameter_count() +
             block.norm1.parameter_count() + block.norm2.parameter_count() ==
         92);

  const LSTM lstm = reify(LSTM(4, 2, RecurrentOptions{.layers = 1, .bidirectional = true}));
  const Recurrent& recurrent = lstm;
  const RecurrentResult result = recurrent.run({x}, RecurrentState{});
  expect(result.outputs[0].shape() == Shape{1, 3, 4} &&
         result.state.hidden.shape() == result.state.cell.shape());
  expect_shapes(GRU(4, 2), {1, 3, 4}, {1, 3, 2});
}

void use_training() {
  const Optimizer::Rule rule = [](const Tensor& /*step*/, const Tensor& rate) -> WeightUpdate {
    return [rate](WeightAndState now, const Tensor& gradient) {
      now.weight -= rate * sign(gradient);
      return now;
    };
  };
  for (const Optimizer& optimizer :
       {Optimizer("own", 0.1, {}, rule),
        sgd(SgdOptions{
            .lr = 0.1, .momentum = 0.9, .dampening = 0, .nesterov = true, .weight_decay = 0}),
        adagrad(AdagradOptions{.lr_decay = 0, .initial_accumulator_value = 0}),
        rmsprop(RmspropOptions{.alpha = 0.9, .centered = true}),
        adam(AdamOptions{.beta1 = 0.9, .beta2 = 0.99, .eps = 1e-8}), radam(),
        adamw(AdamwOptions{.bullet = true, .weight_limit = 2}), ranger(RangerOptions{.k = 2})}) {
    const Tensor weight = ones({1});
    const WeightAndState after = optimizer.at(array(0), array(optimizer.lr()))(
        {weight, optimizer.first_state(weight)}, weight);
    expect(after.weight < weight, {1});
    expect(after.state.size() == optimizer.state_names().size() && !optimizer.name().empty());
  }
  expect(clip_gradients({array({3.0})}, {.max_value = 1})[0], {1});

  const RampOptions ramp{.start_factor = 1, .end_factor = 0};
  for (const Schedule& half :
       {Schedule([](Index) { return 0.5; }), constant_schedule(0.5), step_schedule(1, 0.5),
        exponential_schedule(0.5), linear_schedule(2, ramp), cosine_schedule(2), warmup_schedule(4),
        sequence_schedule({SchedulePhase{.schedule = {}, .steps = 1}, {constant_schedule(0.5)}})}) {
    expect(std::abs(half.factor(1) - 0.5) < 1e-12 && half.rate(1, 2) == 2 * half.factor(1));
  }

  const Scale model;
  const LossFunction loss = [](const AnyModel& processor, const std::vector<Tensor>& batch) {
    return mean(processor(batch[0]));
  };
  Trainer trainer(model, loss, sgd({.lr = 0.5}),
                  TrainerOptions{.schedule = {}, .clipping = {}, .seed = 1, .shards = 2});
  const TrainerState before = trainer.state();
  expect(trainer.step({ones({4, 1})}), {2});
  trainer.wait();
  expect(model.weight.value(), {1.5});
  trainer.restore(before);
  expect(trainer.steps() == before.steps && trainer.learning_rate() == 0.5 &&
         before.tensors.contains("weight"));
}
