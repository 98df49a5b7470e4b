#include <cmath>
#include <map>

#include <tegula/executable.hpp>
#include <tegula/model.hpp>
#include <tegula/optimizer.hpp>
#include <tegula/schedule.hpp>

#include "tests/optimizers/fixture.hpp"

namespace tegula::nn {
namespace {

using testing::error_of;
using testing::expect_like_pytorch;
using testing::expect_numbers;
using testing::from_pytorch;
using ::testing::HasSubstr;
using testing::not_a_number;
using testing::numbers_in;
using testing::row;

constexpr Index steps = 10;

/// Those of make_fixture.py.
std::map<std::string, Optimizer> all_optimizers() {
  constexpr double lr = 0.1;
  const AdamOptions decayed{.lr = lr, .beta1 = 0.8, .beta2 = 0.9, .eps = 1e-2, .weight_decay = 0.1};
  return {
      {"sgd", sgd({lr})},
      {"sgd_momentum", sgd({.lr = lr, .momentum = 0.9, .dampening = 0.2, .weight_decay = 0.1})},
      {"sgd_nesterov", sgd({.lr = lr, .momentum = 0.8, .nesterov = true})},
      {"adagrad", adagrad({lr})},
      {"adagrad_decayed",
       adagrad(
           {.lr = lr, .lr_decay = 0.05, .initial_accumulator_value = 0.3, .weight_decay = 0.1})},
      {"rmsprop", rmsprop({lr})},
      {"rmsprop_centered",
       rmsprop({.lr = lr, .alpha = 0.9, .momentum = 0.5, .centered = true, .weight_decay = 0.1})},
      {"adam", adam({lr})},
      {"adam_decayed", adam(decayed)},
      {"adamw", adamw({lr})},
      {"adamw_bullet", adamw({.lr = lr, .bullet = true})},
      {"radam", radam({lr})},
      {"radam_decayed", radam(decayed)},
      {"ranger", ranger({lr})},
      {"ranger_decayed", ranger({.lr = lr, .weight_decay = 0.1, .alpha = 0.8, .k = 3})},
  };
}

Tensor noise_at(Index step) { return take(from_pytorch("noise"), array(step), {0}); }

/// The fixture's loss.
struct Bowl : Model {
  void declare(Members& members) override {
    members.add("weight", weight);
    members.add("unused", unused);
  }
  Tensor process(Tensor noise) const override {
    return sum(std::move(noise) * read(weight) + square(read(weight)) / 2);
  }

  Parameter weight{from_pytorch("weight")};
  Parameter unused{ones({2})};
};

void backward(const Bowl& model, Index step) {
  const Bowl processor = reify(model, {Graph(), Mode::training});
  model.zero_gradients();
  processor.graph().backward(processor(noise_at(step)));
}

/// A weight, with the update of its state compiled. The feeds are the noise, the step and the rate.
struct CompiledUpdate {
  CompiledUpdate(const Optimizer& optimizer, const Tensor& first) : weight("weight", first) {
    for (Tensor& entry : optimizer.first_state(first)) {
      state.emplace_back(optimizer.state_names()[state.size()], std::move(entry));
    }
    executable = compile([&] {
      const Tensor gradient = feed("noise", first.shape(), first.dtype()) + weight.value();
      WeightAndState now{weight.value()};
      for (const Variable& entry : state) now.state.push_back(entry.value());
      const Tensor step = feed("step", {}, DType::int64);
      now = optimizer.at(step, feed("rate", {}))(now, gradient);
      update(weight, now.weight);
      for (std::size_t i = 0; i < state.size(); ++i) update(state[i], now.state[i]);
    });
  }

  Variable weight;
  std::vector<Variable> state;
  std::optional<Executable> executable;
};

class Optimizers : public ::testing::Test {
  Session session_{{.threads = 1, .tile = 2, .local_ranks = 2}};
};

TEST_F(Optimizers, TakePyTorchsTenStepsOnAModel) {
  for (const auto& [name, optimizer] : all_optimizers()) {
    const Bowl model;
    for (Index step = 0; step < steps; ++step) {
      backward(model, step);
      optimizer.step(model);
    }
    expect_like_pytorch(model.weight.value(), "optimizer." + name);
    expect_numbers(model.unused.value(), {1, 1});
  }
}

TEST_F(Optimizers, TakeTheSameStepsWhenCompiledInFloat32) {
  for (const auto& [name, optimizer] : all_optimizers()) {
    const CompiledUpdate compiled(optimizer, astype(from_pytorch("weight"), DType::float32));
    for (Index step = 0; step < steps; ++step) {
      compiled.executable->run({astype(noise_at(step), DType::float32), array(step), array(0.1)});
    }
    const Tensor error = compiled.weight.value() - from_pytorch("optimizer." + name);
    EXPECT_LT(max(abs(error)).item<double>(), 1e-5) << name;
  }
}

TEST_F(Optimizers, StartAfreshWhenTheStateIsClearedAndTakeAGivenRate) {
  const Bowl model;
  for (int round = 0; round < 2; ++round) {
    const Tensor before = model.weight.value();
    model.clear_optimizer_state();
    backward(model, round);
    adam().step(model, 0.5);
    // Adam's first step has the size of its rate.
    expect_numbers(abs(model.weight.value() - before), std::vector<double>(15, 0.5), 1e-5);
  }
}

TEST_F(Optimizers, KeepTheWeightsCutsAndTypeWithStateOfAtLeast32Bits) {
  const Tensor weight = retile(ones({4, 6}, {DType::bfloat16}), {1, 6});
  for (const auto& [name, optimizer] : all_optimizers()) {
    const WeightAndState after =
        optimizer.at(array(0), array(0.1))({weight, optimizer.first_state(weight)}, ones({4, 6}));
    EXPECT_EQ(after.weight.dtype(), DType::bfloat16) << name;
    EXPECT_EQ(after.weight.tile_shape(), weight.tile_shape()) << name;
    for (const Tensor& entry : after.state) {
      EXPECT_EQ(entry.dtype(), DType::float32) << name;
      EXPECT_EQ(entry.tile_shape(), weight.tile_shape()) << name;
    }
  }
}

TEST_F(Optimizers, LetNoMomentDecayIntoTheDenormalNumbersAndHideNoNaN) {
  for (const Optimizer& optimizer : {sgd({.momentum = 0.5}), adam({.beta1 = 0.5, .beta2 = 0.5}),
                                     rmsprop({.alpha = 0.5, .momentum = 0.5, .centered = true})}) {
    WeightAndState now{row({1, 1}, DType::float32)};
    now.state.assign(optimizer.state_names().size(), row({2e-38, 1}, DType::float32));
    now = optimizer.at(array(1000), array(0.1))(now, row({0, not_a_number}));
    EXPECT_TRUE(std::isnan(numbers_in(now.weight)[1])) << optimizer.name();
    for (const Tensor& entry : now.state) {
      EXPECT_NE(std::fpclassify(entry.to_vector<float>()[0]), FP_SUBNORMAL) << optimizer.name();
    }
  }
}

/// The tasks that an update adds to those that make its operands.
Index tasks_of_adamw(Index tiles) {
  const auto count_tasks = [tiles](bool updates) {
    Session session({.threads = 1, .tile = 64});
    const Tensor first = keep(ones({64 * tiles, 64}, {DType::float32}));
    WeightAndState now{first, {keep(first * 2), keep(first * 3)}};
    const Tensor gradient = keep(first * 4);
    synchronize();
    if (updates) now = adamw().at(array(0), array(0.1))(std::move(now), gradient);
    synchronize();
    return session.finish().tasks;
  };
  return count_tasks(true) - count_tasks(false);
}

TEST(Adam, MakesAtMostOnePassForEachTensorThatChanges) {
  EXPECT_THAT(tasks_of_adamw(3) - tasks_of_adamw(2), ::testing::AnyOf(1, 2, 3));
}

TEST_F(Optimizers, RefuseBadOptionsAndOperandsByName) {
  EXPECT_EQ(error_of([] { adam({.beta2 = 1}); }),
            "adam: beta2 must be at least 0 and below 1, not 1");
  EXPECT_THAT(error_of([] { adagrad({.lr = not_a_number}); }), HasSubstr("adagrad: lr"));
  EXPECT_THAT(error_of([] { sgd({.nesterov = true}); }), HasSubstr("needs a momentum"));
  EXPECT_THAT(error_of([] { ranger({.k = 0}); }), HasSubstr("ranger: k"));
  EXPECT_THAT(error_of([] { adamw({.weight_limit = -1}); }), HasSubstr("weight_limit"));
  EXPECT_THAT(error_of([] { sgd().at(arange(2), array(1)); }), HasSubstr("one element"));
  const WeightUpdate update = sgd().at(array(0), array(1));
  EXPECT_THAT(error_of([&] { update({ones({3})}, ones({1})); }),
              HasSubstr("gradient of shape (1,)"));
  EXPECT_THAT(error_of([&] { update({arange(3)}, ones({3})); }), HasSubstr("floating"));
  EXPECT_THAT(error_of([] { clip_gradients({ones({2})}, {.max_norm = 0}); }),
              HasSubstr("max_norm"));
}

TEST_F(Optimizers, ClipGradientsAsPyTorchDoes) {
  const std::vector<Tensor> gradients{noise_at(0), take(noise_at(1), array(0), {0})};
  const std::vector<Tensor> clipped =
      clip_gradients(gradients, {.max_norm = 1.5, .max_value = 0.75});
  expect_like_pytorch(clipped[0], "clipped.0");
  expect_like_pytorch(clipped[1], "clipped.1");
  expect_numbers(clip_gradients({row({3, 4})}, {.max_norm = 6})[0], {3, 4});
  expect_numbers(clip_gradients({row({3e30, 4e30}, DType::float32)}, {.max_norm = 1})[0],
                 {0.6, 0.8}, 1e-6);

  const Bowl model;
  model.unused.add_gradient(row({3, 4}));
  clip_gradients(model, {.max_norm = 1});
  expect_numbers(model.unused.gradient(), {0.6, 0.8}, 1e-6);
  EXPECT_FALSE(model.weight.has_gradient());
}

TEST_F(Optimizers, SchedulesGivePyTorchsRates) {
  const std::map<std::string, Schedule> schedules{
      {"step", step_schedule(3, 0.5)},
      {"exponential", exponential_schedule(0.9)},
      {"linear", linear_schedule(7, {0.9, 0.2})},
      {"cosine", cosine_schedule(steps, {.end_factor = 0.1})},
      {"warmup", warmup_schedule(4, cosine_schedule(6))},
      {"sequence",
       sequence_schedule(
           {{constant_schedule(0.5), 2}, {exponential_schedule(0.8), 3}, {step_schedule(2)}})}};
  for (const auto& [name, schedule] : schedules) {
    std::vector<double> rates(steps);
    for (Index step = 0; step < steps; ++step) rates[step] = schedule.rate(step, 0.1);
    expect_like_pytorch(row(rates), "schedule." + name);
  }
}

TEST(Schedules, HoldTheirLastFactorAndRefuseNonsense) {
  EXPECT_EQ(Schedule().factor(1000), 1);
  EXPECT_EQ(cosine_schedule(10, {.end_factor = 0.25}).factor(15), 0.25);
  EXPECT_EQ(warmup_schedule(0).factor(0), 1);
  EXPECT_THAT(error_of([] { Schedule().factor(-1); }), HasSubstr("step must be at least 0"));
  EXPECT_THAT(error_of([] { exponential_schedule(2).factor(2000); }), HasSubstr("step 2000"));
  EXPECT_THAT(error_of([] { step_schedule(0); }), HasSubstr("step_size"));
  EXPECT_THAT(error_of([] { linear_schedule(0); }), HasSubstr("linear_schedule: steps"));
  EXPECT_THAT(error_of([] { sequence_schedule({}); }), HasSubstr("one phase"));
  EXPECT_THAT(error_of([] {
                sequence_schedule({{Schedule()}, {Schedule()}});
              }),
              HasSubstr("phase 1"));
}

}  // namespace
}  // namespace tegula::nn
