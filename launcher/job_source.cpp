#include "launcher/job_source.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>

#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "job/source.hpp"
#include "session/signals.hpp"

namespace tegula::launcher {

// Reads just past the longest job at most, so that a data file given by mistake is refused soon.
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

Usage JobSource::added_to(Usage usage) {
  const std::vector<Argument> own{
      {"job", "FILE", "The job's file; - reads standard input", &path_},
      {"-e", "TEXT", "The job's text, in place of a file", &text_},
      {"--set", "NAME=VALUE", "Give one of the job's params its value", &settings_}};
  usage.arguments.insert(usage.arguments.begin(), own.begin(), own.end());
  return usage;
}

void JobSource::require_one(std::string_view command) const {
  if (path_.has_value() == text_.has_value()) {
    refuse("tegula {}: give either a job's file or -e TEXT", command);
  }
}

int run_stoppable(const std::function<void()>& program, const Options& options) {
  // A signal that comes while the ranks start or end must not kill a job that could stop well.
  const StopListener listener;
  const int status = run(0, nullptr, program, options);
  for (const int signal : {SIGUSR1, SIGTERM}) std::signal(signal, SIG_IGN);
  return status;
}

}  // namespace tegula::launcher
