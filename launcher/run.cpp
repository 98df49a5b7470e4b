#include <array>
#include <cerrno>
#include <cstdio>

#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "job/interpreter.hpp"
#include "launcher/command.hpp"

namespace tegula::launcher {
namespace {

/// Reads just past the longest job at most, so that a data file given by mistake is refused soon.
std::string read_job(const std::string& path) {
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      std::fopen(path == "-" ? "/dev/stdin" : path.c_str(), "rb"), close);
  std::string text;
  std::array<char, 4096> chunk{};
  while (file != nullptr && std::ferror(file.get()) == 0) {
    if (std::feof(file.get()) != 0 || text.size() > job::longest_job_bytes) return text;
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  }
  refuse("{}: {}", path, describe_errno(errno));
}

job::Params parse_settings(const std::vector<std::string>& settings) {
  job::Params params;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      refuse("--set: expected NAME=VALUE, not '{}'", setting);
    }
    params[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return params;
}

class RunCommand : public Command {
 public:
  Usage usage() override {
    return {"run",
            "Run a job",
            {{"job", "FILE", "The job's file; - reads standard input", &path_},
             {"-e", "TEXT", "The job's text, in place of a file", &text_},
             {"--set", "NAME=VALUE", "Give one of the job's params its value", &settings_}}};
  }

  int execute(const Options& options) override {
    if (path_.has_value() == text_.has_value()) {
      refuse("tegula run: give either a job's file or -e TEXT");
    }
    const job::RunOptions job_options{.params = parse_settings(settings_)};
    // The file is read inside the session, where only rank 0 runs and an error stops every rank.
    const auto program = [&] {
      job::run(text_ ? *text_ : read_job(*path_), path_.value_or("-e"), job_options);
    };
    return run(0, nullptr, program, options);
  }

 private:
  std::optional<std::string> path_;
  std::optional<std::string> text_;
  std::vector<std::string> settings_;
};

const CommandEntry<RunCommand> entry;

}  // namespace
}  // namespace tegula::launcher
