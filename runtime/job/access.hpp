#pragma once

#include <string_view>

#include "graph/dynamic.hpp"

// Subscripts and attributes.

namespace tegula::job {

/// `owner[key]` for an owner that is no tensor.
Dynamic plain_subscript(const Dynamic& owner, Dynamic key);
Dynamic subscript(Dynamic owner, Dynamic key);

/// Refuses a name that is no attribute of a tensor.
void require_attribute(std::string_view name);
Dynamic attribute(Dynamic owner, std::string_view name);

}  // namespace tegula::job
