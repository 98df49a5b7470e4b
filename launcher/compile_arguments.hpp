#pragma once

#include <map>
#include <string>
#include <vector>

#include <tegula/executable.hpp>

#include "launcher/command.hpp"

namespace tegula::launcher {

/// What `compile`, `infer` and `inspect` take to compile a job.
class CompileArguments {
 public:
  /// Adds them to a command's own.
  Usage added_to(Usage usage);
  CompileOptions options() const;

 private:
  std::vector<std::string> settings_;
  std::vector<std::string> shapes_;
};

/// Takes apart the values of a flag such as `--input NAME=FILE`. A name may come once.
std::map<std::string, std::string> named_values(std::string_view flag, std::string_view value_name,
                                                const std::vector<std::string>& words);

}  // namespace tegula::launcher
