#pragma once

#include <string>

namespace tegula::import {

/// The page docs/imported-ops.md.
std::string ops_page();

}  // namespace tegula::import
