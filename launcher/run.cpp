
#include <charconv>
#include <cstdio>

#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "job/interpreter.hpp"
#include "launcher/command.hpp"
#include "launcher/job_source.hpp"

namespace tegula::launcher {
namespace {

double parse_interval(const std::string& text) {
  double seconds = -1;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, seconds).ptr != end || !(seconds >= 0)) {
    refuse("--checkpoint-every: expected a number of seconds, not '{}'", text);
  }
  return seconds;
}

class RunCommand : public Command {
 public:
  Usage usage() override {
    return {
        "run",
        "Run a job",
        {{"job", "FILE", "The job's file; - reads standard input", &path_},
         {"-e", "TEXT", "The job's text, in place of a file", &text_},
         {"--set", "NAME=VALUE", "Give one of the job's params its value", &settings_},
         {"--checkpoint", "DIR", "Save the job's state here, regularly and on a signal",
          &checkpoint_folder_},
         {"--checkpoint-every", "SECONDS", "The time between checkpoints (default 600)",
          &checkpoint_every_},
         {"--resume", "", "Go on from the newest whole checkpoint, if there is one", &resume_}}};
  }

  int execute(const Options& options) override {
    if (path_.has_value() == text_.has_value()) {
      refuse("tegula run: give either a job's file or -e TEXT");
    }
    if (!checkpoint_folder_ && (resume_ || checkpoint_every_)) {
      refuse("tegula run: {} needs --checkpoint DIR", resume_ ? "--resume" : "--checkpoint-every");
    }
    job::RunOptions job_options{.params = parse_settings(settings_),
                                .checkpoint_folder = checkpoint_folder_,
                                .checkpoints{.resume = resume_}};
    if (checkpoint_every_)
      job_options.checkpoints.every_seconds = parse_interval(*checkpoint_every_);
    // The file is read inside the session, where only rank 0 runs and an error stops every rank.
    const auto program = [&] {
      job::run(text_ ? *text_ : read_job(*path_), path_.value_or("-e"), job_options);
    };
    return checkpoint_folder_ ? run_stoppable(program, options) : run(0, nullptr, program, options);
  }

 private:
  std::optional<std::string> path_;
  std::optional<std::string> text_;
  std::vector<std::string> settings_;
  std::optional<std::string> checkpoint_folder_;
  std::optional<std::string> checkpoint_every_;
  bool resume_ = false;
};

const CommandEntry<RunCommand> entry;

}  // namespace
}  // namespace tegula::launcher
