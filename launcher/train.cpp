#include "launcher/command.hpp"
#include "launcher/job_source.hpp"
#include "launcher/train/training.hpp"

namespace tegula::launcher {
namespace {

class TrainCommand : public Command {
 public:
  Usage usage() override {
    return {
        "train",
        "Train a model",
        {{"file", "CONFIG", "The TOML file that describes data, model and optimiser", &path_},
         {"--set", "KEY=VALUE", "Replace a value of the config, such as train.epochs=10",
          &settings_},
         {"--resume", "", "Go on from the newest whole checkpoint, if there is one", &resume_}}};
  }

  int execute(const Options& options) override {
    if (!path_) refuse("tegula train: give a config, such as configs/train/fashion-mlp.toml");
    const job::Params overrides = parse_settings(settings_);
    return run_stoppable([&] { train::run_training({*path_, overrides}, resume_); }, options);
  }

 private:
  std::optional<std::string> path_;
  std::vector<std::string> settings_;
  bool resume_ = false;
};

const CommandEntry<TrainCommand> entry;

}  // namespace
}  // namespace tegula::launcher
