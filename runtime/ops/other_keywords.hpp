#pragma once

#include "ops/function_table.hpp"

namespace tegula {

/// Whether it is a signature's last parameter, `**name`. That takes the keywords which no other
/// parameter has, as a tuple of (keyword, value) tuples.
inline bool takes_other_keywords(const Parameter& parameter) {
  return parameter.takes_rest && parameter.name.starts_with('*');
}

}  // namespace tegula
