#pragma once

#include <string>
#include <utility>
#include <vector>

#include "import/format.hpp"

namespace tegula::import {

/// What `inspect` says of a model.
struct Description {
  std::string headline;
  /// Each with its title.
  std::vector<std::pair<std::string, std::vector<std::string>>> sections;
};

/// Needs no session. It refuses damage, but only lists what is not supported.
Description describe_model(const Format& format, const std::string& path);

}  // namespace tegula::import
