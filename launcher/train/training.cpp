#include "launcher/train/training.hpp"

#include <chrono>
#include <cmath>
#include <deque>
#include <filesystem>
#include <tegula/checkpoint.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "api/checkpoint/store.hpp"
#include "api/standard_output.hpp"
#include "graph/graph.hpp"
#include "launcher/train/experiment.hpp"
#include "session/progress_bar.hpp"

namespace tegula::launcher::train {
namespace {

using Clock = std::chrono::steady_clock;

/// Of the values that a checkpoint holds, and of the order of the samples.
constexpr Index state_version = 1;

/// Removes a folder of files that only this run needs, and what a killed run has left of it.
class ScratchFolder {
 public:
  explicit ScratchFolder(std::string path) : path_(std::move(path)) { remove(); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove(); }

  const std::string& path() const { return path_; }

 private:
  void remove() const {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string path_;
};

bool is_finite(const nn::TrainerState& state) {
  std::vector<Tensor> verdicts;
  for (const auto& [name, tensor] : state.tensors) verdicts.push_back(all(isfinite(tensor)));
  return all(stack(std::move(verdicts))).item<bool>();
}

class Training {
 public:
  Training(Experiment& experiment, bool resume)
      : experiment_(experiment),
        config_(experiment.config),
        store_(
            in_output("checkpoints"),
            {.resume = resume, .keep = config_.keep_checkpoints, .identity = config_.identity()}),
        unpacked_(in_output(".unpacked-data")),
        trainer_(experiment.make_trainer()) {
    const std::string metrics = restore();
    experiment.open_data(unpacked_.path());
    metrics_.emplace(in_output("metrics.jsonl"), metrics);
  }

  void run() {
    while (metrics_->epochs() < config_.epochs) {
      train_to((metrics_->epochs() + 1) * experiment_.steps_per_epoch);
      end_epoch();
      if (is_checkpoint_due() || !config_.checkpoint_every) save();
    }
    save();
    experiment_.network.model().save_weights(config_.weights_file());
    experiment_.network.save_package(in_output("model.tgpkg"));
  }

 private:
  std::string in_output(std::string_view name) const {
    return std::filesystem::path(config_.output) / name;
  }

  /// Gives the text of the metrics.
  std::string restore() {
    std::optional<checkpoint::Snapshot> saved = store_.restore();
    if (!saved) return {};
    const auto take = [&]<class Value>(const std::string& name, Value& value) {
      const Value* held = saved->values[name].as<Value>();
      if (held == nullptr) refuse("{}: it lacks the value '{}'", store_.newest(), name);
      value = *held;
    };
    Index version = 0;
    take("version", version);
    if (version != state_version) {
      refuse("{}: it is of version {}, and needs a newer Tegula", store_.newest(), version);
    }
    // A pattern may match more files than it did.
    Index samples = 0;
    take("samples", samples);
    if (samples != experiment_.training.count()) {
      refuse("{}: cannot be resumed: data.inputs had {} samples, and now has {}", store_.newest(),
             samples, experiment_.training.count());
    }
    nn::TrainerState state;
    std::string metrics;

    take("steps", state.steps);
    take("loss_sum", loss_sum_);
    take("seconds", seconds_);
    take("metrics", metrics);
    if (state.steps > experiment_.steps) {
      refuse("train.epochs: it is {}, but {} is in epoch {} already", config_.epochs,
             store_.newest(), (state.steps - 1) / experiment_.steps_per_epoch + 1);
    }
    for (auto& [name, value] : saved->values) {
      if (auto* tensor = value.as<Tensor>()) state.tensors[name] = std::move(*tensor);
    }
    trainer_.restore(state);
    started_ = done_ = state.steps;
    saved_at_ = {done_, std::count(metrics.begin(), metrics.end(), '\n')};
    return metrics;
  }

  /// Call while no step is under way.
  void save() {
    const std::pair position{done_, metrics_->epochs()};
    if (saved_at_ == position) return;
    nn::TrainerState state = trainer_.state();
    // The last loss was computed before the last update.
    if (!is_finite(state)) give_up("the weights are NaN or infinite after", done_);
    checkpoint::Snapshot snapshot{.values = {{"version", state_version},
                                             {"samples", experiment_.training.count()},
                                             {"steps", done_},
                                             {"loss_sum", loss_sum_},
                                             {"seconds", seconds_},
                                             {"metrics", metrics_->text()}}};
    for (auto& [name, tensor] : state.tensors) snapshot.values[name] = std::move(tensor);
    store_.save(std::move(snapshot));
    saved_at_ = position;
  }

  bool is_checkpoint_due() const {
    return config_.checkpoint_every && started_ % *config_.checkpoint_every == 0;
  }

  void train_to(Index end) {
    while (started_ < end) {
      if (stop_requested()) stop();
      const Clock::time_point start = Clock::now();
      do {
        start_step();
      } while (started_ < end && !is_checkpoint_due() && !stop_requested());
      while (!losses_.empty()) take_loss();
      trainer_.wait();
      seconds_ += std::chrono::duration<double>(Clock::now() - start).count();
      if (started_ < end && is_checkpoint_due()) save();
    }
  }

  /// Losses are looked at some steps late, so that the ranks never wait for the program.
  void start_step() {
    constexpr std::size_t most_under_way = 6;
    Tensor loss = astype(trainer_.step(experiment_.batch(started_++)), DType::float64);
    losses_.push_back(loss.to_vector_async<double>());
    if (losses_.size() < most_under_way) return;
    while (losses_.size() > most_under_way / 2) take_loss();
  }

  void take_loss() {
    const double loss = losses_.front().get().front();
    losses_.pop_front();
    if (!std::isfinite(loss)) {
      give_up(std::isnan(loss) ? "the loss is NaN at" : "the loss is infinite at", done_ + 1);
    }
    loss_sum_ += loss * static_cast<double>(experiment_.batch_size(done_++));
    const auto done = static_cast<double>(done_);
    metrics_->add_step(done / static_cast<double>(experiment_.steps_per_epoch), loss);
    if (!bar_.is_due()) return;
    bar_.show(done / static_cast<double>(experiment_.steps),
              fmt::format("epoch {}/{}  step {}/{}  loss {:.4g}", metrics_->epochs() + 1,
                          config_.epochs, (done_ - 1) % experiment_.steps_per_epoch + 1,
                          experiment_.steps_per_epoch, loss));
  }

  void end_epoch() {
    EpochResult result{.epoch = metrics_->epochs() + 1,
                       .steps = done_,
                       .loss = loss_sum_ / static_cast<double>(experiment_.training.count()),
                       .lr = experiment_.schedule.rate(done_ - 1, experiment_.optimizer.lr()),
                       .seconds = seconds_};
    if (!experiment_.evaluate(result)) stop();
    metrics_->add_epoch(result);
    loss_sum_ = seconds_ = 0;
    std::string line =
        fmt::format("epoch {}/{}  loss {:.5g}", result.epoch, config_.epochs, result.loss);
    if (result.test_loss) line += fmt::format("  test loss {:.5g}", *result.test_loss);
    if (result.test_accuracy) line += fmt::format("  test accuracy {:.4f}", *result.test_accuracy);
    bar_.clear();
    write_standard_output(fmt::format("{}  {:.2f} s\n", line, result.seconds));
  }

  [[noreturn]] void stop() {
    save();
    throw Error(ErrorKind::stopped, fmt::format("stopped by {}; --resume goes on from {}",
                                                signal_name(stop_signal()), store_.newest()));
  }

  /// `step` counts from 1.
  [[noreturn]] void give_up(std::string_view what, Index step) {
    // The steps behind it still read the data.
    Graph::current().synchronize();
    fail("tegula train: {} step {}, in epoch {}; {}", what, step,
         (step - 1) / experiment_.steps_per_epoch + 1,
         store_.newest().empty() ? "there is no checkpoint yet"
                                 : "the last good checkpoint is " + store_.newest());
  }

  const Experiment& experiment_;
  const Config& config_;
  OwnProgressBar bar_;
  checkpoint::Store store_;
  /// After the store, whose lock keeps other runs out of the folder.
  ScratchFolder unpacked_;
  nn::Trainer trainer_;
  std::optional<Metrics> metrics_;

  /// Steps that have been started, and those whose loss has been seen.
  Index started_ = 0;
  Index done_ = 0;
  std::deque<Future<std::vector<double>>> losses_;
  /// Of the epoch so far. Each loss counts once for each sample of its batch.
  double loss_sum_ = 0;
  double seconds_ = 0;
  /// The steps and finished epochs of the newest checkpoint.
  std::optional<std::pair<Index, Index>> saved_at_;
};

}  // namespace

void run_training(Config config, bool resume) {
  // Notes the files that are loaded from here on, so that a resumed run refuses a changed one.
  const std::shared_ptr<FileLedger> ledger = FileLedger::share();
  Experiment experiment(std::move(config));
  Training(experiment, resume).run();
}

}  // namespace tegula::launcher::train
