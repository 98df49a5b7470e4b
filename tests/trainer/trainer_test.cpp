#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include <tegula/layers.hpp>
#include <tegula/tegula.hpp>
#include <tegula/trainer.hpp>

#include "base/sizes.hpp"
#include "tests/support/numbers.hpp"

namespace tegula::nn {
namespace {

using testing::error_of;
using ::testing::HasSubstr;
using testing::numbers_in;
using Batch = std::vector<Tensor>;
using Bits = std::map<std::string, std::vector<std::byte>>;

Options on_ranks(Index ranks) { return {.threads = 1, .local_ranks = ranks, .quiet = true}; }

Tensor classify(const Model& processor, const Batch& batch) {
  return cross_entropy(processor(batch[0]), batch[1]);
}

/// Three classes, which the features decide.
Batch batch_of(Shape shape, Index seed, DType dtype = DType::float32) {
  const Index samples = shape[0];
  Tensor x = normal(shape, {.seed = static_cast<std::uint64_t>(seed), .dtype = dtype});
  Tensor labels = argmax(matmul(reshape(x, {samples, -1}), eye(x.size() / samples, {.columns = 3})),
                         {.axis = 1});
  return {std::move(x), std::move(labels)};
}

Sequential seeded(Sequential model) {
  model.initialize(7);
  return model;
}

Sequential small_mlp() { return seeded({Linear(5, 8), Tanh(), Linear(8, 3)}); }

/// Its weights are in eight slabs, in four, and whole.
Sequential noisy_mlp() {
  return seeded({Linear(250, 270), BatchNorm(270), ReLU(), Dropout(0.25), Linear(270, 70), GELU(),
                 Linear(70, 3)});
}

Bits bits_of(const TrainerState& state) {
  Bits bits;
  for (const auto& [name, value] : state.tensors) bits[name] = value.to_bytes();
  return bits;
}

void expect_close(const Tensor& actual, const Tensor& expected, const std::string& what) {
  EXPECT_LT(numbers_in(max(abs(actual - expected)))[0], 1e-9) << what;
}

Trainer noisy_trainer(std::uint64_t seed = 3) {
  return {noisy_mlp(),
          classify,
          adam(),
          {.schedule = cosine_schedule(8), .clipping = {.max_norm = 0.5}, .seed = seed}};
}

/// Full batches, a short one, and some with fewer samples than there are ranks.
void run_steps(Trainer& trainer, Index end) {
  const std::vector<Index> samples{32, 32, 13, 3, 32, 2};
  for (Index step = trainer.steps(); step < end; ++step) {
    trainer.step(batch_of({samples[static_cast<std::size_t>(step)], 250}, step));
  }
}

Bits after_six_steps(const Options& options, std::uint64_t seed = 3) {
  const Session session(options);
  Trainer trainer = noisy_trainer(seed);
  run_steps(trainer, 6);
  return bits_of(trainer.state());
}

TEST(Trainer, GivesTheSameBitsOnAnyNumberOfRanksAndThreads) {
  const Bits expected = after_six_steps(on_ranks(1));
  for (const Index ranks : {2, 3, 4}) EXPECT_TRUE(after_six_steps(on_ranks(ranks)) == expected);
  EXPECT_TRUE(after_six_steps({.threads = 3}) == expected);
  EXPECT_FALSE(after_six_steps(on_ranks(1), 4) == expected);
}

TEST(Trainer, GivesTheSameBitsWhereTheBudgetIsTooSmallForAPlan) {
  Options tight = on_ranks(2);
  tight.memory = 2 * mebibyte;
  EXPECT_TRUE(after_six_steps(tight) == after_six_steps(on_ranks(1)));
}

TEST(Trainer, GoesOnFromItsStateOnAnotherNumberOfRanks) {
  const testing::TemporaryFolder folder;
  std::vector<std::string> names;
  {
    const Session session(on_ranks(3));
    Trainer trainer = noisy_trainer();
    run_steps(trainer, 3);
    const TrainerState state = trainer.state();
    run_steps(trainer, 4);
    for (const auto& [name, value] : state.tensors) {
      save(folder / (names.emplace_back(name) + ".npy"), value);
    }
  }
  const Bits expected = after_six_steps(on_ranks(1));
  const Session session(on_ranks(2));
  TrainerState state{.steps = 3};
  for (const std::string& name : names) state.tensors[name] = load(folder / (name + ".npy"));
  Trainer trainer = noisy_trainer();
  trainer.restore(state);
  run_steps(trainer, 6);
  EXPECT_TRUE(bits_of(trainer.state()) == expected);
}

/// Trains one model by a trainer and another by plain calls.
void expect_eager_results(const std::function<Sequential()>& make, const Shape& shape,
                          std::optional<Index> shards) {
  const Optimizer optimizer = adamw({.lr = 0.01, .eps = 1e-4});
  const TrainerOptions options{
      .schedule = step_schedule(2, 0.5), .clipping = {.max_norm = 1}, .shards = shards};
  const Sequential model = make();
  const Sequential eager = make();
  Trainer trainer(model, classify, optimizer, options);
  for (Index step = 0; step < 3; ++step) {
    const Batch batch = batch_of(shape, step, DType::float64);
    const Graph graph;
    const Tensor loss = classify(reify(eager, {graph, Mode::training}), batch);
    graph.backward(loss);
    clip_gradients(eager, options.clipping);
    optimizer.step(eager, step < 2 ? 0.01 : 0.005);
    eager.zero_gradients();
    expect_close(trainer.step(batch), loss, "the loss");
  }
  const auto weights = model.weights();
  for (const auto& [name, value] : eager.weights()) expect_close(weights.at(name), value, name);
}

Sequential wide_mlp() {
  constexpr DType dtype = DType::float64;
  return seeded({Linear(130, 131, {.dtype = dtype}), BatchNorm(131, {.dtype = dtype}), Tanh(),
                 Linear(131, 510, {.dtype = dtype}), ReLU(), Linear(510, 3, {.dtype = dtype})});
}

TEST(Trainer, MatchesAnEagerLoopWithAnyShards) {
  const Session session(on_ranks(3));
  for (const std::optional<Index> shards : {std::optional<Index>(), {1}, {7}, {100}}) {
    expect_eager_results(wide_mlp, {19, 130}, shards);
  }
}

TEST(Trainer, MatchesAnEagerLoopWithSmallTiles) {
  Options options = on_ranks(2);
  options.tile = 100;
  const Session session(options);
  expect_eager_results(wide_mlp, {19, 130}, {});
}

TEST(Trainer, MatchesAnEagerLoopOnSequences) {
  const Session session(on_ranks(2));
  const auto make = [] {
    constexpr DType dtype = DType::float64;
    return seeded({Linear(6, 128, {.dtype = dtype}),
                   TransformerBlock(128, 2, {.feedforward = 130, .dropout = 0, .dtype = dtype}),
                   LSTM(128, 8, {.dtype = dtype}), Flatten(), Linear(24, 3, {.dtype = dtype})});
  };
  expect_eager_results(make, {9, 3, 6}, {});
}

TEST(Trainer, MatchesAnEagerLoopOnImages) {
  const Session session(on_ranks(2));
  const auto make = [] {
    constexpr DType dtype = DType::float64;
    return seeded({Conv2d(2, 44, 3, {.dtype = dtype}), BatchNorm(44, {.dtype = dtype}), ReLU(),
                   Conv2d(44, 44, 3, {.dtype = dtype}), MaxPool2d(2), Flatten(),
                   Linear(44, 3, {.dtype = dtype})});
  };
  expect_eager_results(make, {9, 2, 6, 6}, {});
}

/// Its shards are ragged, and span many of a product's blocks.
Batch large_batch() {
  Batch batch = batch_of({190, 208}, 1);
  batch[0] = relu(batch[0] - 0.5);
  return batch;
}

Sequential relu_mlp() {
  return seeded({Linear(208, 336), ReLU(), Linear(336, 100), ReLU(), Linear(100, 3)});
}

TEST(Trainer, MatchesAnEagerStepInSinglePrecisionOnAnyRanks) {
  for (const Index shards : {1, 4}) {
    std::vector<Bits> bits;
    for (const Index ranks : {1, 2, 3}) {
      const Session session(on_ranks(ranks));
      const Sequential eager = relu_mlp();
      const Graph graph;
      graph.backward(classify(reify(eager, {graph, Mode::training}), large_batch()));
      sgd({.lr = 1}).step(eager);
      Trainer trainer(relu_mlp(), classify, sgd({.lr = 1}), {.shards = shards});
      trainer.step(large_batch());
      const TrainerState state = trainer.state();
      for (const auto& [name, value] : eager.weights()) {
        EXPECT_LT(numbers_in(max(abs(state.tensors.at(name) - value)))[0], 1e-6) << name;
      }
      bits.push_back(bits_of(state));
      EXPECT_TRUE(bits.back() == bits.front());
    }
  }
}

TEST(Trainer, CallsTheLossOnceForEachShapeOfBatch) {
  const Session session(on_ranks(2));
  int calls = 0;
  const auto counted = [&calls](const Model& processor, const Batch& batch) {
    ++calls;
    return classify(processor, batch);
  };
  Trainer trainer(small_mlp(), counted, adam(), {.schedule = cosine_schedule(8)});
  for (const Index samples : {8, 8, 1, 8, 1, 8}) trainer.step(batch_of({samples, 5}, samples));
  trainer.wait();
  EXPECT_EQ(calls, 2);
}

/// When each slice of a rank's trace starts whose text has `part`, from first to last.
std::vector<double> starts_of(const std::string& trace, int rank, const std::string& part) {
  std::vector<double> starts;
  std::ifstream file(trace);
  for (std::string line; std::getline(file, line);) {
    const auto has = [&line](const std::string& text) { return line.find(text) != line.npos; };
    if (has(R"("ph":"X","pid":)" + std::to_string(rank)) && has(part)) {
      starts.push_back(std::stod(line.substr(line.find(R"("ts":)") + 5)));
    }
  }
  std::sort(starts.begin(), starts.end());
  return starts;
}

TEST(Trainer, SendsGradientsWhileTheBackwardPassGoesOn) {
  const testing::TemporaryFolder folder;
  const std::string trace = folder / "trace.json";
  Options options = on_ranks(2);
  options.trace = trace;
  Session session(options);
  {
    Trainer trainer(Sequential{Linear(256, 256), Linear(256, 256), Linear(256, 256)}, classify,
                    adam());
    trainer.step(batch_of({8, 256}, 1));
    trainer.wait();
  }
  session.finish();
  for (const int rank : {0, 1}) {
    const std::vector<double> gradients = starts_of(trace, rank, "into_slabs");
    ASSERT_FALSE(gradients.empty());
    // Slabs of the weights, which are as large, have gone before the first gradient is made.
    EXPECT_THAT(starts_of(trace, rank, R"("send","args":{"bytes":32768,)"),
                ::testing::Contains(::testing::AllOf(::testing::Gt(gradients.front()),
                                                     ::testing::Lt(gradients.back()))));
  }
}

TEST(Trainer, CountsTheUpdatesOfEachParameterAcrossFreezing) {
  const Session session(on_ranks(2));
  const Sequential model = wide_mlp();
  const Sequential eager = wide_mlp();
  const Optimizer optimizer = adam({.lr = 0.01, .eps = 1e-4});
  Trainer trainer(model, classify, optimizer);
  for (Index step = 0; step < 4; ++step) {
    for (const Sequential* each : {&model, &eager}) {
      each->parameters().back().parameter.set_trains(step >= 2);
    }
    const Batch batch = batch_of({19, 130}, step, DType::float64);
    const Graph graph;
    graph.backward(classify(reify(eager, {graph, Mode::training}), batch));
    optimizer.step(eager);
    eager.zero_gradients();
    trainer.step(batch);
  }
  const TrainerState state = trainer.state();
  EXPECT_EQ(state.tensors.at("0.weight:step").item<Index>(), 4);
  EXPECT_EQ(state.tensors.at("5.bias:step").item<Index>(), 2);
  for (const auto& [name, value] : eager.weights()) {
    expect_close(state.tensors.at(name), value, name);
  }
}

TEST(Trainer, RefusesALossThatChangesAParameterThatTrains) {
  const Session session(on_ranks(1));
  const Sequential model = small_mlp();
  const Variable weight = model.parameters().front().parameter.variable();
  const auto meddle = [&weight](const Model& processor, const Batch& batch) {
    update(weight, weight.value() * 2);
    return classify(processor, batch);
  };
  Trainer trainer(model, meddle, sgd());
  EXPECT_THAT(error_of([&] { trainer.step(batch_of({8, 5}, 1)); }), HasSubstr("that trains"));
}

TEST(Trainer, TakesTheStepThatOneWorksOutByHand) {
  const Session session(on_ranks(2));
  const Linear line(1, 1, {.bias = false, .dtype = DType::float64});
  line.weight.assign(array({{3.0}}));
  const auto squares = [](const Model& processor, const Batch& batch) {
    return mean(square(processor(batch[0])));
  };
  Trainer trainer(line, squares, sgd({.lr = 0.125}), {.shards = 2});
  // The loss is 2.5 w², and its gradient 5 w.
  testing::expect_numbers(trainer.step({array({{1.0}, {2.0}})}), {22.5});
  testing::expect_numbers(line.weight.value(), {3 - 0.125 * 15});
}

TEST(Trainer, DrawsOtherDropoutAtEachStep) {
  const Session session(on_ranks(1));
  Trainer trainer(seeded({Dropout(), Linear(5, 3)}), classify, sgd({.lr = 0}));
  const Batch batch = batch_of({16, 5}, 1);
  EXPECT_NE(trainer.step(batch).to_bytes(), trainer.step(batch).to_bytes());
}

void expect_even(const Stats& stats, Index RankStats::*field, double most_over_least) {
  const auto [least, most] =
      std::minmax_element(stats.per_rank.begin(), stats.per_rank.end(),
                          [field](auto& a, auto& b) { return a.*field < b.*field; });
  EXPECT_LT(static_cast<double>((*most).*field),
            most_over_least * static_cast<double>((*least).*field));
}

TEST(Trainer, SpreadsTrafficAndStateEvenly) {
  constexpr Index steps = 20;
  constexpr Index weight_bytes = Index{4} * 4 * 256 * 256;
  Session session(on_ranks(4));
  {
    const Linear last(256, 3);
    Trainer trainer(
        Sequential{Linear(256, 256), Linear(256, 256), Linear(256, 256), Linear(256, 256), last},
        classify, adam());
    for (Index step = 0; step < steps; ++step) trainer.step(batch_of({8, 256}, step));
  }
  const Stats stats = session.finish();
  expect_even(stats, &RankStats::bytes_sent, 1.2);
  expect_even(stats, &RankStats::bytes_received, 1.2);
  // Three quarters of the weights come to a rank and as much of the gradients, but no state.
  for (const RankStats& rank : stats.per_rank) {
    EXPECT_LT(rank.bytes_received, steps * weight_bytes * 17 / 10);
  }
}

TEST(Trainer, TrainsALayerThatIsLargerThanOneRanksBudget) {
  const auto losses = [](Options options) {
    options.tile = 256;
    const Session session(options);
    Trainer trainer(seeded({Linear(1024, 1536), ReLU(), Linear(1536, 3)}), classify,
                    adam({.lr = 1e-4}));
    std::vector<double> seen(3);
    for (double& loss : seen) loss = numbers_in(trainer.step(batch_of({8, 1024}, 1)))[0];
    return seen;
  };
  Options tight = on_ranks(4);
  tight.memory = 4 * mebibyte;
  const std::vector<double> seen = losses(tight);
  EXPECT_EQ(seen, losses(on_ranks(1)));
  EXPECT_LT(seen[2], 0.9 * seen[0]);
}

TEST(Trainer, AFailedStepAndThoseBehindItChangeNothing) {
  const Bits expected = after_six_steps(on_ranks(1));
  const Session session(on_ranks(2));
  Trainer trainer = noisy_trainer();
  const Batch bad{batch_of({32, 250}, 9)[0], full({32}, 3)};
  run_steps(trainer, 1);
  const auto go_on_blindly = [&] {
    trainer.step(bad);
    for (Index step = 0; step < 3; ++step) trainer.step(batch_of({32, 250}, step));
  };
  EXPECT_THAT(error_of(go_on_blindly), HasSubstr("label"));
  EXPECT_EQ(trainer.steps(), 1);
  run_steps(trainer, 2);
  // An error that the loss has given is not given again.
  EXPECT_THAT(error_of([&] { trainer.step(bad).to_bytes(); }), HasSubstr("label"));
  trainer.wait();
  run_steps(trainer, 6);
  EXPECT_TRUE(bits_of(trainer.state()) == expected);
}

TEST(Trainer, FollowsWhatTheProgramDoesToTheModelBetweenSteps) {
  const Session session(on_ranks(2));
  const Sequential model = small_mlp();
  const Parameter first = model.parameters().front().parameter;
  const Variable scale("scale", array(1.0));
  Trainer trainer(
      model,
      [&](const Model& processor, const Batch& batch) {
        update(scale, scale.value() * 2);
        return classify(processor, batch) * scale.value();
      },
      adam());
  const Batch batch = batch_of({8, 5}, 1);
  trainer.step(batch);
  first.set_trains(false);
  const std::vector<std::byte> frozen = first.value().to_bytes();
  trainer.step(batch);
  EXPECT_EQ(first.value().to_bytes(), frozen);
  testing::expect_numbers(scale.value(), {4});

  model.clear_optimizer_state();
  model.load_parameters(zeros({model.parameter_count()}, {DType::float32}));
  testing::expect_numbers(trainer.step(batch), {4 * std::log(3.0)}, 1e-6);
  testing::expect_numbers(trainer.state().tensors.at("2.bias:step"), {1});
}

TEST(Trainer, RefusesWhatItCannotTrainOn) {
  const Session session(on_ranks(1));
  const Batch batch = batch_of({8, 5}, 1);
  const auto error_with = [](const LossFunction& loss, const Batch& given) {
    return error_of([&] { Trainer(small_mlp(), loss, sgd()).step(given); });
  };
  EXPECT_THAT(error_with(classify, {}), HasSubstr("at least one tensor"));
  EXPECT_THAT(error_with(classify, {zeros({0, 5}), zeros({0})}), HasSubstr("no samples"));
  EXPECT_THAT(error_with(classify, {batch[0], zeros({7})}), HasSubstr("number of samples"));
  EXPECT_THAT(error_with([](auto& net, auto& in) { return net(in[0]); }, batch),
              HasSubstr("one floating number"));
  EXPECT_THAT(error_with([](auto&, auto& in) { return sum(in[0]); }, batch),
              HasSubstr("none of the model's parameters"));
  EXPECT_THAT(error_with([](auto& net, auto& in) { return sum(net(in[0]) * normal({3})); }, batch),
              HasSubstr("same numbers at every step"));
  EXPECT_THAT(error_of([] { Trainer(small_mlp(), classify, sgd(), {.shards = 0}).wait(); }),
              HasSubstr("shards must be at least 1"));
}

TEST(Trainer, RefusesAnotherTrainersStateWhole) {
  const Session session(on_ranks(1));
  Trainer trainer(small_mlp(), classify, adam());
  TrainerState state = trainer.state();
  trainer.step(batch_of({8, 5}, 1));
  const Bits before = bits_of(trainer.state());
  const auto error = [&] { return error_of([&] { trainer.restore(state); }); };
  state.tensors["extra"] = zeros({1});
  EXPECT_THAT(error(), HasSubstr("has no 'extra'"));
  state.tensors["2.weight"] = zeros({1});
  EXPECT_THAT(error(), HasSubstr("2.weight"));
  state.tensors.erase("0.bias:exp_avg");
  EXPECT_THAT(error(), HasSubstr("lacks '0.bias:exp_avg'"));
  EXPECT_TRUE(bits_of(trainer.state()) == before);
  EXPECT_EQ(trainer.steps(), 1);
}

}  // namespace
}  // namespace tegula::nn
