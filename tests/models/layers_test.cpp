#include <tegula/layers.hpp>

#include "io/safetensors.hpp"
#include "tests/support/numbers.hpp"

namespace tegula::nn {
namespace {

using testing::error_of;
using ::testing::HasSubstr;
using testing::numbers_in;
using Tensors = std::vector<Tensor>;
using Named = std::map<std::string, Tensor>;

std::string fixture(const std::string& name) { return FIXTURES "/" + name; }

/// PyTorch's tensors of one kind for a case; see make_fixtures.py.
Named entries(const std::string& name, const std::string& kind) {
  const std::string path = fixture("layers.safetensors");
  static const auto keys = io::names_in_safetensors(io::File::for_reading(path));
  const std::string prefix = name + '/' + kind + '/';
  Named found;
  for (const std::string& key : keys) {
    if (key.starts_with(prefix)) found[key.substr(prefix.size())] = load(path, {.name = key});
  }
  return found;
}

void expect_close(const Named& actual, const Named& expected) {
  EXPECT_EQ(actual.size(), expected.size());
  for (const auto& [name, wanted] : expected) {
    ASSERT_TRUE(actual.contains(name)) << name;
    EXPECT_EQ(actual.at(name).shape(), wanted.shape()) << name;
    EXPECT_EQ(actual.at(name).dtype(), wanted.dtype()) << name;
    EXPECT_THAT(numbers_in(actual.at(name)),
                ::testing::Pointwise(::testing::DoubleNear(3e-5), numbers_in(wanted)))
        << name;
  }
}

Tensors forward(const AnyModel& processor, const Tensors& inputs) {
  return processor.forward(inputs);
}

Tensors attend_with_masks(const AnyModel& processor, const Tensors& x) {
  return {processor.as<MultiheadAttention>().attend(x[0], x[1], x[2], {x[3], x[4]})};
}

Tensors block_with_padding(const AnyModel& processor, const Tensors& x) {
  return {processor.as<TransformerBlock>().attend(x[0], {.key_padding = x[1]})};
}

Tensors run_from_state(const AnyModel& processor, const Tensors& x) {
  const bool has_cell = x.size() == 3;
  auto [outputs, state] = processor.as<Recurrent>().run({x[0]}, {x[1], has_cell ? x[2] : Tensor()});
  outputs.push_back(state.hidden);
  if (has_cell) outputs.push_back(state.cell);
  return outputs;
}

Sequential small_cnn() {
  return {Conv2d(1, 3, 3, {.padding = 1}), BatchNorm(3), ReLU(), MaxPool2d(2),
          Sequential{Flatten(), Linear(12, 3)}};
}

struct Case {
  std::string name;
  AnyModel model;
  Tensors (*run)(const AnyModel&, const Tensors&) = forward;
  Mode mode = Mode::training;
};

std::vector<Case> cases() {
  const Linear shared(3, 3);
  const RecurrentOptions deep{.layers = 2, .bidirectional = true};
  const TransformerBlockOptions decoder{
      .feedforward = 6, .dropout = 0, .activation = GELU(), .norm_first = true, .causal = true};
  std::vector<Case> all;
  const auto add = [&all](Case one) { all.push_back(std::move(one)); };
  add({"linear", Linear(5, 3)});
  add({"linear_without_bias", Linear(5, 3, {.bias = false})});
  add({"flatten", Flatten({1, 2})});
  add({"activations", Sequential{GELU(), Tanh(), Sigmoid()}});
  add({"softmaxes", Sequential{Softmax(0), LogSoftmax()}});
  add({"shared", Sequential{shared, ReLU(), shared}});
  add({"embedding", Embedding(6, 3)});
  add({"layer_norm", LayerNorm(5)});
  add({"layer_norm_of_planes", LayerNorm({3, 4}, {.eps = 0.1, .bias = false})});
  add({"rms_norm", RMSNorm(5)});
  add({"sparse_affine", SparseAffine(7, 4)});
  add({"crelu", CReLU()});
  add({"screlu", SCReLU()});
  add({"sqrrelu", SqrReLU()});
  add({"pairwise_multiply", PairwiseMultiply()});
  add({"select_bucket", SelectBucket(3)});
  add({"conv1d", Conv1d(4, 6, 3, {.stride = 2, .padding = 2, .dilation = 2, .groups = 2})});
  add({"conv2d", Conv2d(4, 2, {3, 2}, {{2, 1}, {1, 0}, {1, 2}, 2, false})});
  add({"max_pool1d", MaxPool1d(3, {.stride = 2, .padding = 1})});
  add({"max_pool2d", MaxPool2d({2, 3})});
  add({"avg_pool1d", AvgPool1d(2, {.ceil_mode = true})});
  add({"avg_pool2d", AvgPool2d(3, {.stride = {1, 2}, .padding = 1})});
  add({"batch_norm", BatchNorm(3, {.momentum = 0.3})});
  add({"batch_norm_plain", BatchNorm(2, {.eps = 0.1, .affine = false})});
  add({"batch_norm_inference", BatchNorm(3), forward, Mode::inference});
  add({"cnn", small_cnn()});
  add({"attention", MultiheadAttention(4, 2)});
  add({"attention_bool_masks", MultiheadAttention(4, 2, {.bias = false}), attend_with_masks});
  add({"attention_float_masks", MultiheadAttention(4, 2), attend_with_masks});
  add({"transformer", TransformerBlock(4, 2, {.feedforward = 6, .dropout = 0})});
  add({"transformer_causal", TransformerBlock(4, 2, decoder), block_with_padding});
  add({"lstm", LSTM(2, 3)});
  add({"gru", GRU(2, 3, {.bias = false})});
  add({"lstm_deep", LSTM(3, 2, deep), run_from_state});
  add({"gru_deep", GRU(3, 2, deep), run_from_state});
  return all;
}

/// The outputs and gradients of one run, named as in the fixture.
Named results_of(const Case& layer, Tensors inputs) {
  const Graph graph({.tracks = true});
  for (Tensor& x : inputs) x = is_floating(x.dtype()) ? track(x) : x;
  const Tensors outputs = layer.run(reify(layer.model, {graph, layer.mode}), inputs);
  Named results;
  Tensor loss = zeros({}, {DType::float32});
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    results["output/" + std::to_string(i)] = outputs[i];
    loss += sum(reshape(outputs[i], {-1}) * cos(arange(outputs[i].size(), {DType::float32}) + i));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_floating(inputs[i].dtype())) continue;
    results["input_grad/" + std::to_string(i)] = value_and_grad(loss, inputs[i]).gradient;
  }
  for (const auto& [name, parameter] : layer.model.parameters()) {
    if (parameter.trains()) results["grad/" + name] = graph.gradients(loss, {parameter})[0];
  }
  return results;
}

Named compiled_results_of(const Case& layer, const Tensors& inputs) {
  const Executable executable = compile([&] {
    Tensors feeds;
    for (const Tensor& x : inputs) {
      feeds.push_back(feed("x" + std::to_string(feeds.size()), x.shape(), x.dtype()));
    }
    for (const auto& [name, value] : results_of(layer, feeds)) target(name, value);
  });
  const Tensors values = executable.run(inputs);
  Named results;
  for (std::size_t i = 0; i < values.size(); ++i) results[executable.targets()[i].name] = values[i];
  return results;
}

void expect_pytorchs_results(const Options& options, bool is_compiled) {
  const Session session(options);
  for (const Case& layer : cases()) {
    SCOPED_TRACE(layer.name);
    try {
      layer.model.set_weights(entries(layer.name, "state"));
      Tensors inputs;
      for (const auto& named : entries(layer.name, "input")) inputs.push_back(named.second);
      ASSERT_FALSE(inputs.empty());
      Named expected;
      for (const std::string kind : {"output/", "grad/", "input_grad/"}) {
        for (const auto& [name, x] : entries(layer.name, kind.substr(0, kind.size() - 1))) {
          expected[kind + name] = x;
        }
      }
      expect_close(is_compiled ? compiled_results_of(layer, inputs) : results_of(layer, inputs),
                   expected);
      Named buffers;
      for (const auto& [name, parameter] : layer.model.parameters()) {
        if (!parameter.trains()) buffers[name] = parameter.value();
      }
      expect_close(buffers, entries(layer.name, "after"));
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

TEST(Layers, GivePyTorchsOutputsGradientsAndStatistics) {
  expect_pytorchs_results({.threads = 1}, false);
}

TEST(Layers, GiveThemWithSmallTilesOnThreeRanks) {
  expect_pytorchs_results({.threads = 1, .tile = 2, .local_ranks = 3}, false);
}

TEST(Layers, GiveThemWhenCompiledForTwoRanks) {
  expect_pytorchs_results({.threads = 1, .tile = 3, .local_ranks = 2}, true);
}

class Layer : public ::testing::Test {
  Session session_{Options{.threads = 1}};
};

TEST_F(Layer, LoadsAStateDictThatPyTorchSaved) {
  const Sequential model = small_cnn();
  model.load_weights(fixture("cnn.safetensors"));
  const Tensor output = reify(model, {.mode = Mode::training})(entries("cnn", "input").at("0"));
  expect_close({{"0", output}}, entries("cnn", "output"));
}

TEST_F(Layer, CompilesForAnyBatchSize) {
  const Sequential sequences{Embedding(9, 4), TransformerBlock(4, 2, {.feedforward = 6}),
                             GRU(4, 3)};
  const std::pair<Sequential, Tensor> models[] = {
      {small_cnn(), normal({5, 1, 4, 4}, {.dtype = DType::float32})},
      {sequences, reshape(arange(15) % 9, {5, 3})}};
  for (const auto& pair : models) {
    const Sequential processor = reify(pair.first);
    const Tensor& x = pair.second;
    Shape shape = x.shape();
    shape[0] = -1;
    const Executable run = compile([&] { target("y", processor(feed("x", shape, x.dtype()))); });
    expect_close({{"y", run.run({x})[0]}}, {{"y", processor(x)}});
  }
}

void expect_uniform(const Tensor& x, double bound) {
  const auto largest = max(abs(x)).item().as<double>();
  EXPECT_THAT(largest / bound, ::testing::AllOf(::testing::Gt(0.9), ::testing::Le(1.000001)));
  EXPECT_NEAR(mean(x).item().as<double>() / bound, 0, 0.2);
}

TEST_F(Layer, DrawsFirstWeightsAsPyTorchDoes) {
  const Linear linear(25, 200);
  expect_uniform(linear.weight.value(), 0.2);
  expect_uniform(linear.bias.value(), 0.2);
  expect_uniform(Conv2d(8, 200, {2, 8}, {.groups = 2}).bias.value(), 0.125);
  expect_uniform(SparseAffine(100, 8).weight.value(), 0.1);
  for (const auto& named : LSTM(3, 64).weights()) expect_uniform(named.second, 0.125);
  const MultiheadAttention attention(24, 2);
  expect_uniform(attention.in_proj_weight.value(), 0.25);
  EXPECT_FALSE(any(attention.out_proj.bias.value()).item<bool>());
  EXPECT_NEAR(tegula::std(Embedding(100, 50).weight.value()).item<float>(), 1, 0.05);
  EXPECT_THAT(numbers_in(BatchNorm(1).dump_parameters()), ::testing::ElementsAre(1, 0, 0, 1, 0));
}

TEST_F(Layer, DropsOnlyInTrainingAndByTheGraphsKey) {
  const Tensor x = ones({20, 5, 4}, {DType::float32});
  const AnyModel models[] = {Dropout(0.25), MultiheadAttention(4, 2, {.dropout = 0.5}),
                             TransformerBlock(4, 2, {.feedforward = 6}),
                             GRU(4, 3, {.layers = 2, .dropout = 0.5})};
  for (const AnyModel& model : models) {
    const auto keyed = [&](int key) { return reify(model, {Graph({array(key)}), Mode::training}); };
    const AnyModel training = keyed(1);
    const std::vector<double> first = numbers_in(training(x));
    EXPECT_NE(numbers_in(training(x)), first);
    EXPECT_EQ(numbers_in(keyed(1)(x)), first);
    EXPECT_NE(numbers_in(keyed(2)(x)), first);
    const AnyModel inference = reify(model);
    EXPECT_EQ(numbers_in(inference(x)), numbers_in(inference(x)));
  }
  const Dropout training = reify(Dropout(0.25), {.mode = Mode::training});
  EXPECT_NEAR(mean(training(x) == 0).item<double>(), 0.25, 0.1);
  EXPECT_EQ(numbers_in(reify(Dropout())(x)), numbers_in(x));
  EXPECT_THAT(
      error_of([&] {
        compile([] { target("y", reify(Dropout(), {.mode = Mode::training})(feed("x", {3}))); });
      }),
      HasSubstr("every run would draw the same numbers"));
}

TEST_F(Layer, RefusesBadSettingsAndInputsByName) {
  const Tensor x = zeros({2, 3, 4}, {DType::float32});
  const auto attention = reify(MultiheadAttention(4, 2));
  const std::pair<std::function<void()>, const char*> mistakes[] = {
      {[] { Linear(0, 3); }, "Linear: the number of inputs must be at least 1, not 0"},
      {[] { Linear(2, 3, {.dtype = DType::int32}); }, "Linear: the type must be floating"},
      {[] { Dropout(1.5); }, "Dropout: the dropout must be from 0 to 1, not 1.5"},
      {[] { Conv2d(4, 3, 3, {.groups = 2}); }, "Conv2d: 2 groups do not divide"},
      {[] {
         Conv1d(4, 3, {3, 3});
       },
       "Conv1d: the kernel (3, 3) does not suit"},
      {[] { MaxPool2d(0); }, "MaxPool2d: the kernel must be at least 1"},
      {[] { MultiheadAttention(5, 2); }, "2 heads do not divide the width 5"},
      {[&] { reify(Linear(5, 3))(x); }, "Linear: the input has the shape (2, 3, 4)"},
      {[&] {
         reify(Flatten({1, 3}))(x);
       },
       "Flatten: the shape (2, 3, 4) has no axes 1 to 3"},
      {[&] { reify(SelectBucket(2))(x); }, "SelectBucket: takes pairs"},
      {[&] {
         attention.attend(x, {zeros({3, 4})});
       },
       "mask has the shape (3, 4), not (3, 3) or"},
      {[&] { attention.attend(x, {eye(3, {.dtype = DType::int8})}); }, "must be bool or floating"},
      {[&] {
         attention.attend(x, x, zeros({2, 5, 4}));
       },
       "as many values as keys"},
      {[&] {
         reify(LSTM(4, 2)).forward({x, zeros({3, 4})});
       },
       "the shapes (2, 4) and (3, 4)"},
      {[&] {
         reify(GRU(4, 2)).run({x}, {zeros({2, 2})});
       },
       "(2, 2), not (1, 2, 2)"},
      {[&] { GRU(4, 2).run({x}); }, "GRU is not a processor"}};
  for (const auto& [mistake, message] : mistakes)
    EXPECT_THAT(error_of(mistake), HasSubstr(message));
}

}  // namespace
}  // namespace tegula::nn
