#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "job/interpreter.hpp"
#include "launcher/command.hpp"
#include "launcher/job_source.hpp"
#include "launcher/text.hpp"

namespace tegula::launcher {
namespace {

double parse_interval(const std::string& text) {
  const double seconds = parse_number<double>(text).value_or(-1);
  if (!(seconds >= 0)) {
    refuse("--checkpoint-every: expected a number of seconds, not '{}'", text);
  }
  return seconds;
}

class RunCommand : public Command {
 public:
  Usage usage() override {
    return source_.added_to(
        {"run",
         "Run a job",
         {{"--checkpoint", "DIR", "Save the job's state here, regularly and on a signal",
           &checkpoint_folder_},
          {"--checkpoint-every", "SECONDS", "The time between checkpoints (default 600)",
           &checkpoint_every_},
          {"--resume", "", "Go on from the newest whole checkpoint, if there is one", &resume_}}});
  }

  int execute(const Options& options) override {
    source_.require_one("run");
    if (!checkpoint_folder_ && (resume_ || checkpoint_every_)) {
      refuse("tegula run: {} needs --checkpoint DIR", resume_ ? "--resume" : "--checkpoint-every");
    }
    job::RunOptions job_options{.params = source_.params(),
                                .checkpoint_folder = checkpoint_folder_,
                                .checkpoints{.resume = resume_}};
    if (checkpoint_every_)
      job_options.checkpoints.every_seconds = parse_interval(*checkpoint_every_);
    // The file is read inside the session, where only rank 0 runs and an error stops every rank.
    const auto program = [&] { job::run(source_.read(), source_.name(), job_options); };
    return checkpoint_folder_ ? run_stoppable(program, options) : run(0, nullptr, program, options);
  }

 private:
  JobSource source_;
  std::optional<std::string> checkpoint_folder_;
  std::optional<std::string> checkpoint_every_;
  bool resume_ = false;
};

const CommandEntry<RunCommand> entry;

}  // namespace
}  // namespace tegula::launcher
