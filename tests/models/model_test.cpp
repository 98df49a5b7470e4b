#include <tegula/layers.hpp>

#include <filesystem>

#include "tests/support/numbers.hpp"

namespace tegula::nn {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using testing::expect_numbers;
using ::testing::HasSubstr;
using testing::numbers_in;
using testing::row;

/// Multiplies by its factor, and counts its runs in training.
struct Scale : Model {
  explicit Scale(const std::vector<double>& first) : factor(row(first)) {}

  Parameter factor;
  Parameter runs{array(0), {.trains = false}};
  int hooks = 0;

  void declare(Members& members) override {
    members.add("factor", factor);
    members.add("runs", runs);
  }
  void init() override { hooks += is_processor() ? 1 : 100; }
  Tensor process(Tensor x) const override {
    if (is_training()) graph().write(runs, read(runs) + 1);
    return std::move(x) * read(factor);
  }
};

/// `x * [2, 3] * [4, 5] * [2, 3] + [6, 7]`, where the first and the last factor are one.
struct Tree : Model {
  std::vector<Scale> scales = make_models(2, [](Index i) {
    return Scale({2 + 2 * static_cast<double>(i), 3 + 2 * static_cast<double>(i)});
  });
  Scale again = scales[0];
  Parameter shift{row({6, 7})};
  int hooks_below = 0;

  void declare(Members& members) override {
    members.add("scales", scales);
    members.add("again", again);
    members.add("shift", shift);
  }
  void init() override { hooks_below = scales[0].hooks + scales[1].hooks + again.hooks; }
  Tensor process(Tensor x) const override {
    return again(scales[1](scales[0](std::move(x)))) + read(shift);
  }
};

std::vector<std::string> names_in(const Model& model, VisitOptions options = {}) {
  std::vector<std::string> names;
  model.visit_parameters([&](const std::string& name, const Parameter&) { names.push_back(name); },
                         options);
  return names;
}

class Models : public ::testing::Test {
 protected:
  Session session_{Options{.threads = 1, .tile = 3, .local_ranks = 2}};
  const Tree model_{};
  const Tensor x_ = row({1, 1});
  const testing::TemporaryFolder folder_{};
};

TEST_F(Models, ListEachParameterOnceByItsDottedName) {
  EXPECT_THAT(names_in(model_), ElementsAre("shift", "scales.0.factor", "scales.0.runs",
                                            "scales.1.factor", "scales.1.runs"));
  EXPECT_THAT(names_in(model_, {.submodels = false}), ElementsAre("shift"));
  EXPECT_THAT(names_in(AnyModel(model_), {.submodels = false}), ElementsAre("shift"));
  EXPECT_EQ(model_.parameter_count(), 8);
  std::vector<std::string> paths;
  Sequential{ReLU(), model_}.visit_models(
      [&](const std::string& path, const Model&) { paths.push_back(path); });
  EXPECT_THAT(paths, ElementsAre("", "0", "1", "1.scales.0", "1.scales.1", "1.again"));
}

TEST_F(Models, RunOnlyAsProcessorsWhichKnowTheirContext) {
  const Graph graph;
  const Tree training = reify(model_, {graph, Mode::training});
  const Tree inference = reify(model_);
  EXPECT_TRUE(training.is_processor() && training.again.is_processor());
  EXPECT_EQ(training.scales[1].graph(), graph);
  EXPECT_NE(inference.graph(), graph);
  EXPECT_EQ(training.again.mode(), Mode::training);
  EXPECT_EQ(inference.again.mode(), Mode::inference);
  EXPECT_EQ(training.hooks_below, 3);

  EXPECT_FALSE(model_.is_processor() || model_.again.is_processor());
  EXPECT_EQ(model_.hooks_below, 0);
  EXPECT_THAT(error_of([&] { model_(x_); }), HasSubstr("Tree is not a processor"));
  EXPECT_THAT(error_of([&] { model_.mode(); }), HasSubstr("is not a processor"));
}

TEST_F(Models, GiveOneOutputForEachInput) {
  const Tree processor = reify(model_);
  const std::vector<Tensor> outputs = processor.forward({x_, row({0, 2})});
  ASSERT_EQ(outputs.size(), 2);
  expect_numbers(outputs[0], {22, 52});
  expect_numbers(outputs[1], {6, 97});
  EXPECT_TRUE(processor.forward({}).empty());
}

TEST_F(Models, ShareTheirStorageWithEveryProcessor) {
  const Tree training = reify(model_, {.mode = Mode::training});
  const AnyModel inference = reify(AnyModel(model_));
  expect_numbers(training(x_), {22, 52});
  inference.as<Tree>().shift.assign(row({0, 1}));
  expect_numbers(training(x_), {16, 46});
  expect_numbers(inference(x_), {16, 46});
  expect_numbers(model_.again.runs.value(), {4});
}

TEST_F(Models, AddUpGradientsUntilTheyAreZeroed) {
  const Tree processor = reify(model_, {.mode = Mode::training});
  model_.scales[1].factor.set_trains(false);
  processor.graph().backward(sum(processor(x_)));
  expect_numbers(model_.again.factor.gradient(), {16, 30});
  EXPECT_FALSE(model_.scales[1].factor.has_gradient());
  processor.graph().backward(sum(processor(x_)));
  expect_numbers(model_.shift.gradient(), {2, 2});
  model_.zero_gradients();
  EXPECT_FALSE(model_.again.factor.has_gradient());
  expect_numbers(model_.again.factor.gradient(), {0, 0});

  const Tree inference = reify(model_);
  EXPECT_THAT(error_of([&] { inference.graph().backward(sum(inference(x_))); }),
              HasSubstr("only in training mode"));
}

TEST_F(Models, ClearTheirOptimiserState) {
  model_.again.factor.add_state("momentum", row({1, 2}));
  expect_numbers(model_.scales[0].factor.state().at("momentum").value(), {1, 2});
  model_.clear_optimizer_state();
  EXPECT_TRUE(model_.again.factor.state().empty());
}

TEST_F(Models, CompileWithGradientsAndBuffersThatChangeTwice) {
  const Executable step = compile([&] {
    const Tree processor = reify(model_, {.mode = Mode::training});
    const Tensor loss = sum(processor(feed("x", {-1, 2})));
    target("slope", processor.graph().gradients(loss, {model_.again.factor})[0]);
  });
  expect_numbers(model_.again.runs.value(), {0});
  expect_numbers(step.run({ones({1, 2})})[0], {16, 30});
  model_.again.factor.assign(row({1, 1}));
  expect_numbers(step.run({ones({5, 2})})[0], {40, 50});
  expect_numbers(model_.again.runs.value(), {4});
}

TEST_F(Models, DumpToOneVectorAndLoadFromIt) {
  expect_numbers(model_.dump_parameters(), {6, 7, 2, 3, 0, 4, 5, 0});
  EXPECT_THAT(error_of([&] { model_.load_parameters(arange(9)); }), HasSubstr("(8,), not (9,)"));
  model_.load_parameters(arange(8.0));
  expect_numbers(model_.again.factor.value(), {2, 3});
  expect_numbers(model_.scales[1].factor.value(), {5, 6});
  EXPECT_EQ(model_.scales[1].runs.value().item<std::int64_t>(), 7);
  EXPECT_EQ(ReLU().dump_parameters().shape(), Shape{0});
}

TEST_F(Models, SaveTheirWeightsWithoutTheContext) {
  const std::string path = folder_ / "tree.safetensors";
  reify(model_).save_weights(path);
  expect_numbers(load(path, {.name = "again.factor"}), {2, 3});
  const Tree other;
  other.load_parameters(zeros({8}));
  other.load_weights(path);
  EXPECT_FALSE(other.is_processor());
  std::filesystem::remove(path);
  expect_numbers(other.dump_parameters(), {6, 7, 2, 3, 0, 4, 5, 0});
}

TEST_F(Models, TakeASharedWeightUnderOneNameAndInAnotherFloatingType) {
  auto weights = model_.weights();
  weights.erase("scales.0.factor");
  weights["again.factor"] = row({8, 9}, DType::float16);
  model_.set_weights(weights);
  expect_numbers(model_.scales[0].factor.value(), {8, 9});
}

TEST_F(Models, ChangeNoWeightIfOneIsWrong) {
  const auto error_with = [&](const std::string& name, const Tensor& value) {
    auto weights = model_.weights();
    weights["shift"] = row({0, 0});
    weights.erase("scales.1.factor");
    if (value.has_value()) weights[name] = value;
    return error_of([&] { model_.set_weights(weights); });
  };
  EXPECT_THAT(error_with("", {}), HasSubstr("'scales.1.factor' is missing"));
  EXPECT_THAT(error_with("scales.1.facter", x_), HasSubstr("did you mean 'scales.1.factor'"));
  EXPECT_THAT(error_with("scales.1.factor", ones({1, 2})),
              HasSubstr("'scales.1.factor' is float64 (1, 2), but the model's is float64 (2,)"));
  EXPECT_THAT(error_with("scales.1.factor", arange(2)), HasSubstr("is int64 (2,)"));
  EXPECT_THAT(error_with("scales.1.factor", take(x_, array({0, 5}))), HasSubstr("take"));

  const std::string path = folder_ / "cut.safetensors";
  const Tree other;
  other.load_parameters(zeros({8}));
  other.save_weights(path);
  for (const std::uintmax_t length : {std::filesystem::file_size(path) - 1, std::uintmax_t{20}}) {
    std::filesystem::resize_file(path, length);
    EXPECT_THAT(error_of([&] { model_.load_weights(path); }), HasSubstr(path));
  }
  expect_numbers(model_.dump_parameters(), {6, 7, 2, 3, 0, 4, 5, 0});
}

TEST_F(Models, RefuseToLosePartOfTheirClassOrToRepeatAName) {
  struct Twice : Scale {
    using Scale::Scale;
    void declare(Members& members) override {
      Scale::declare(members);
      members.add("factor", runs);
    }
  };
  const Twice twice({1});
  EXPECT_THAT(error_of([&] { twice.parameters(); }), HasSubstr("the name 'factor' twice"));
  EXPECT_THAT(error_of([&] { std::ignore = reify<Scale>(twice); }), HasSubstr("cannot be copied"));
  EXPECT_THAT(error_of([&] { AnyModel(model_).as<Scale>(); }), HasSubstr("Tree, not a"));
}

std::vector<double> first_weights(const Options& options, std::optional<std::uint64_t> seed) {
  const Session session(options);
  const Sequential model{Linear(4, 4), Linear(4, 4)};
  if (seed) model.initialize(*seed);
  const auto weights = model.weights();
  EXPECT_NE(numbers_in(weights.at("0.weight")), numbers_in(weights.at("1.weight")));
  return numbers_in(model.dump_parameters());
}

TEST(FirstWeights, DependOnTheSeedAndNotOnRanksOrTiles) {
  const Options spread{.threads = 1, .tile = 2, .local_ranks = 3};
  EXPECT_EQ(first_weights({}, {}), first_weights(spread, {}));
  EXPECT_EQ(first_weights({}, 1), first_weights(spread, 1));
  EXPECT_NE(first_weights({}, 1), first_weights({}, 2));
}

}  // namespace
}  // namespace tegula::nn
