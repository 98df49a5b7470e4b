#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tegula/options.hpp>

#include "job/params.hpp"
#include "launcher/command.hpp"

// What the commands that take a job share.

namespace tegula::launcher {

/// The text of a job's file; "-" is standard input.
std::string read_job(const std::string& path);

/// The values of `--set NAME=VALUE`. Of several for one name, the last holds.
job::Params parse_settings(const std::vector<std::string>& settings);

/// The job that `run` or `plan` is given.
class JobSource {
 public:
  /// Puts its arguments before a command's own.
  Usage added_to(Usage usage);
  /// Refuses a command line with no job, or with two.
  void require_one(std::string_view command) const;

  /// For messages.
  std::string name() const { return path_.value_or("-e"); }
  std::string read() const { return path_ ? read_job(*path_) : text_.value_or(""); }
  job::Params params() const { return parse_settings(settings_); }

 private:
  std::optional<std::string> path_;
  std::optional<std::string> text_;
  std::vector<std::string> settings_;
};

/// `run`, for a program that saves a checkpoint when it is asked to stop.
int run_stoppable(const std::function<void()>& program, const Options& options);

}  // namespace tegula::launcher
