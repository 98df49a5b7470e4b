#include "launcher/train/experiment.hpp"

#include <deque>
#include <tegula/checkpoint.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "io/file_versions.hpp"
#include "ops/sharding.hpp"

namespace tegula::launcher::train {
namespace {

Index steps_of_run(Config& config, Index steps_per_epoch) {
  constexpr Index most_steps = Index{1} << 53;
  if (config.epochs > most_steps / steps_per_epoch) {
    refuse("{}: that is too many", config.tables.at("train").at("epochs").where);
  }
  return config.epochs * steps_per_epoch;
}

/// As the trainer cuts a batch, so that each shard is read by the rank that works on it.
Index shard_rows(Index batch, std::optional<Index> shards) {
  return rows_of_shard(batch, shards.value_or(usual_shards(batch)));
}

}  // namespace

Experiment::Experiment(Config given)
    : config(std::move(given)),
      optimizer(read_optimizer(config.tables.at("optimizer"))),
      clipping(read_clipping(config.tables.at("optimizer"))),
      training(config.tables.at("data"), ""),
      test(test_samples(config.tables.at("data"), training)),
      network(config, training.inputs.type()),
      objective(config.loss, network.output_shape()),
      steps_per_epoch(ceil_div(training.count(), std::min(config.batch, training.count()))),
      steps(steps_of_run(config, steps_per_epoch)),
      schedule(read_schedule(config.tables.at("schedule"), steps)) {
  objective.check_shape(training.labels);
  if (test) objective.check_shape(test->labels);
  if (config.init_weights) {
    Settings(config.tables.at("model").at("init_weights").where).blame([this] {
      if (io::resolved(*config.init_weights) == io::resolved(config.weights_file())) {
        refuse(
            "the run would replace this file, and could then not be resumed; copy it, or choose "
            "another train.output");
      }
      network.model().load_weights(*config.init_weights);
    });
  }
}

void Experiment::open_data(const std::string& folder) {
  for (Samples* samples : {&training, test ? &*test : nullptr}) {
    if (samples == nullptr) continue;
    samples->open(folder);
    objective.check_values(samples->labels);
    network.check_values(samples->inputs);
  }
}

nn::Trainer Experiment::make_trainer() const {
  const auto loss = [this](const nn::Model& processor, const std::vector<Tensor>& batch) {
    return objective.loss(network.outputs(processor, batch[0]), batch[1]);
  };
  return {network.model(),
          loss,
          optimizer,
          {.schedule = schedule,
           .clipping = clipping,
           .seed = static_cast<std::uint64_t>(config.seed),
           .shards = config.shards}};
}

Index Experiment::batch_size(Index step) const {
  return std::min(config.batch, training.count() - step % steps_per_epoch * config.batch);
}

std::vector<Tensor> Experiment::batch(Index step) const {
  std::optional<Shuffle> shuffle;
  if (config.shuffle) shuffle.emplace(training.count(), config.seed, step / steps_per_epoch);
  const Index size = batch_size(step);
  return training.batch(step % steps_per_epoch * config.batch, size,
                        shard_rows(size, config.shards), shuffle);
}

bool Experiment::evaluate(EpochResult& result) const {
  if (!test) return true;
  constexpr Index least_batch = 64;
  constexpr std::size_t most_under_way = 4;
  const nn::Sequential processor = network.inference_processor();
  std::deque<Future<std::vector<double>>> under_way;
  std::vector<double> sums;
  const auto take_oldest = [&] {
    const std::vector<double> parts = under_way.front().get();
    under_way.pop_front();
    sums.resize(parts.size());
    std::transform(parts.begin(), parts.end(), sums.begin(), sums.begin(), std::plus());
  };
  const auto sums_over = [&](Index first, Index size) {
    std::vector<Tensor> batch = test->batch(first, size, shard_rows(size, config.shards));
    const Tensor outputs = network.outputs(processor, std::move(batch[0]));
    std::vector means{astype(objective.loss(outputs, batch[1]), DType::float64),
                      objective.accuracy(outputs, batch[1])};
    if (!means.back().has_value()) means.pop_back();
    return stack(std::move(means)) * size;
  };
  for (Index first = 0, size = 0; first < test->count(); first += size) {
    if (stop_requested()) return false;
    size = std::min(std::max(config.batch, least_batch), test->count() - first);
    under_way.push_back(sums_over(first, size).to_vector_async<double>());
    if (under_way.size() > most_under_way) take_oldest();
  }
  while (!under_way.empty()) take_oldest();
  const auto count = static_cast<double>(test->count());
  result.test_loss = sums[0] / count;
  if (sums.size() > 1) result.test_accuracy = sums[1] / count;
  return true;
}

}  // namespace tegula::launcher::train
