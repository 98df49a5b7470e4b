#include <tegula/trainer.hpp>

#include "base/fail.hpp"
#include "python/native/binding.hpp"

// Optimisers, schedules and the trainer.

namespace tegula::python {

template <>
constexpr bool is_boxed<nn::Optimizer> = true;
template <>
constexpr bool is_boxed<nn::Schedule> = true;
template <>
constexpr bool is_boxed<nn::Trainer> = true;

namespace {

using nn::AnyModel;
using nn::Optimizer;
using nn::Schedule;
using nn::Trainer;
using Tensors = std::vector<Tensor>;
using Limit = std::optional<double>;

/// `update` gives the new weight, and then the new state.
Optimizer own_optimizer(std::string name, double lr, std::vector<std::string> state_names,
                        const Callback& update) {
  const Optimizer::Rule rule = [update](const Tensor& step, const Tensor& rate) {
    return [update, step, rate](nn::WeightAndState now, Tensor gradient) {
      auto after = update.call<Tensors>(std::move(now.weight), std::move(now.state),
                                        std::move(gradient), step, rate);
      return nn::WeightAndState{after.at(0), {after.begin() + 1, after.end()}};
    };
  };
  return {std::move(name), lr, std::move(state_names), rule};
}

template <Optimizer (*Make)(const nn::AdamOptions&)>
Optimizer adam_like(double lr, double beta1, double beta2, double eps, double decay) {
  return Make({lr, beta1, beta2, eps, decay});
}

void bind_rules(Binder& binder) {
  binder.add("own_optimizer(name, lr, state_names, update)", own_optimizer);
  binder.add("sgd(lr, momentum, dampening, nesterov, weight_decay)",
             [](double lr, double momentum, double dampening, bool nesterov, double decay) {
               return nn::sgd({lr, momentum, dampening, nesterov, decay});
             });
  binder.add("adagrad(lr, lr_decay, initial_accumulator_value, eps, weight_decay)",
             [](double lr, double lr_decay, double first, double eps, double decay) {
               return nn::adagrad({lr, lr_decay, first, eps, decay});
             });
  binder.add("rmsprop(lr, alpha, eps, momentum, centered, weight_decay)",
             [](double lr, double alpha, double eps, double momentum, bool centered, double decay) {
               return nn::rmsprop({lr, alpha, eps, momentum, centered, decay});
             });
  binder.add("adam(lr, beta1, beta2, eps, weight_decay)", adam_like<nn::adam>);
  binder.add("radam(lr, beta1, beta2, eps, weight_decay)", adam_like<nn::radam>);
  binder.add("adamw(lr, beta1, beta2, eps, weight_decay, bullet, weight_limit)",
             [](double lr, double beta1, double beta2, double eps, double decay, bool bullet,
                Limit limit) {
               return nn::adamw({lr, beta1, beta2, eps, decay, bullet, limit});
             });
  binder.add("ranger(lr, beta1, beta2, eps, weight_decay, alpha, k, weight_limit)",
             [](double lr, double beta1, double beta2, double eps, double decay, double alpha,
                Index k, Limit limit) {
               return nn::ranger({lr, beta1, beta2, eps, decay, alpha, k, limit});
             });
  binder.add("describe_optimizer(optimizer)", [](const Optimizer& self) {
    return std::tuple(self.name(), self.lr(), self.state_names());
  });
}

void bind_schedules(Binder& binder) {
  binder.add("own_schedule(factor)", [](const Callback& factor) {
    return Schedule([factor](Index step) { return factor.call<double>(step); });
  });
  binder.add("constant_schedule(factor)", nn::constant_schedule);
  binder.add("step_schedule(step_size, gamma)", nn::step_schedule);
  binder.add("exponential_schedule(gamma)", nn::exponential_schedule);
  binder.add("ramp_schedule(is_cosine, steps, start_factor, end_factor)",
             [](bool is_cosine, Index steps, double start, double end) {
               return (is_cosine ? nn::cosine_schedule : nn::linear_schedule)(steps, {start, end});
             });
  binder.add("warmup_schedule(steps, then)", nn::warmup_schedule);
  binder.add("sequence_schedule(schedules, steps)",
             [](const std::vector<Schedule>& schedules, const Shape& steps) {
               std::vector<nn::SchedulePhase> phases(schedules.size());
               for (std::size_t i = 0; i < phases.size(); ++i) {
                 phases[i] = {schedules[i], steps.at(i)};
               }
               return nn::sequence_schedule(std::move(phases));
             });
  binder.add("schedule_factor(schedule, step)",
             [](const Schedule& self, Index step) { return self.factor(step); });
}

void bind_updates(Binder& binder) {
  binder.add("first_state(optimizer, weight)",
             [](const Optimizer& self, const Tensor& weight) { return self.first_state(weight); });
  binder.add("update_weight(optimizer, weight, state, gradient, step, rate)",
             [](const Optimizer& self, Tensor weight, Tensors state, Tensor gradient, Tensor step,
                Tensor rate) {
               const nn::WeightAndState after = self.at(std::move(step), std::move(rate))(
                   {std::move(weight), std::move(state)}, std::move(gradient));
               return std::pair(after.weight, after.state);
             });
  binder.add(
      "step_optimizer(optimizer, model, rate)",
      [](const Optimizer& self, const AnyModel& model, Limit rate) { self.step(model, rate); });
  binder.add("clip_list(gradients, max_norm, max_value)",
             [](Tensors gradients, Limit norm, Limit value) {
               return nn::clip_gradients(std::move(gradients), {norm, value});
             });
  binder.add("clip_model(model, max_norm, max_value)",
             [](const AnyModel& model, Limit norm, Limit value) {
               nn::clip_gradients(model, {norm, value});
             });
}

/// `loss` gets the processor's graph, with which Python reifies the model itself.
Trainer make_trainer(const AnyModel& model, const Callback& loss, const Optimizer& optimizer,
                     const Schedule& schedule, Limit norm, Limit value, Index seed,
                     std::optional<Index> shards) {
  const nn::LossFunction of_graph = [loss](const AnyModel& processor, const Tensors& batch) {
    return loss.call<Tensor>(processor.graph(), batch);
  };
  return {model, of_graph, optimizer,
          nn::TrainerOptions{schedule, {norm, value}, static_cast<std::uint64_t>(seed), shards}};
}

void bind_trainer(Binder& binder) {
  binder.add("make_trainer(model, loss, optimizer, schedule, max_norm, max_value, seed, shards)",
             make_trainer);
  binder.add("step_trainer(trainer, batch)",
             [](Trainer& self, Tensors batch) { return self.step(std::move(batch)); });
  binder.add("wait_for_trainer(trainer)", [](Trainer& self) { self.wait(); });
  binder.add("steps_of(trainer)", [](const Trainer& self) { return self.steps(); });
  binder.add("learning_rate_of(trainer)", [](const Trainer& self) { return self.learning_rate(); });
  binder.add("trainer_state(trainer)", [](Trainer& self) {
    const nn::TrainerState state = self.state();
    return std::pair(state.tensors, state.steps);
  });
  binder.add("restore_trainer(trainer, tensors, steps)",
             [](Trainer& self, std::map<std::string, Tensor> tensors, Index steps) {
               self.restore({std::move(tensors), steps});
             });
}

}  // namespace

void bind_training(nb::module_& module) {
  Binder plain(module, false);
  bind_rules(plain);
  bind_schedules(plain);
  Binder in_session(module, true);
  bind_updates(in_session);
  bind_trainer(in_session);
}

}  // namespace tegula::python
