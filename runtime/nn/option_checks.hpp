#pragma once

#include <cmath>
#include <string_view>

#include <tegula/shape.hpp>

#include "base/fail.hpp"

namespace tegula::nn {

/// Refuses the options of an optimiser or a schedule, by name. A NaN passes no check.
class OptionChecks {
 public:
  explicit OptionChecks(std::string_view owner) : owner_(owner) {}

  const OptionChecks& not_negative(std::string_view option, double value) const {
    return require(value >= 0 && std::isfinite(value), option, "finite and not negative", value);
  }
  const OptionChecks& positive(std::string_view option, double value) const {
    return require(value > 0, option, "positive", value);
  }
  const OptionChecks& share(std::string_view option, double value) const {
    return require(value >= 0 && value <= 1, option, "between 0 and 1", value);
  }
  const OptionChecks& below_one(std::string_view option, double value) const {
    return require(value >= 0 && value < 1, option, "at least 0 and below 1", value);
  }
  const OptionChecks& at_least(Index least, std::string_view option, Index value) const {
    if (value < least) refuse("{}: {} must be at least {}, not {}", owner_, option, least, value);
    return *this;
  }

 private:
  const OptionChecks& require(bool holds, std::string_view option, std::string_view wanted,
                              double value) const {
    if (!holds) refuse("{}: {} must be {}, not {}", owner_, option, wanted, value);
    return *this;
  }

  std::string_view owner_;
};

}  // namespace tegula::nn
