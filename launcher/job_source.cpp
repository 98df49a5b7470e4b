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

int run_stoppable(const std::function<void()>& program, const Options& options) {
  // A signal that comes while the ranks start or end must not kill a job that could stop well.
  const StopListener listener;
  const int status = run(0, nullptr, program, options);
  for (const int signal : {SIGUSR1, SIGTERM}) std::signal(signal, SIG_IGN);
  return status;
}

}  // namespace tegula::launcher
