#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/window.hpp"

namespace tegula {

/// Adds a pass: `const PassEntry entry{"fusion", 30, fuse};`. Passes run by rising `position`.
struct PassEntry {
  PassEntry(std::string_view name, int position, Pass pass);
};

/// The passes to run, in order. Refuses a name in `disabled` that is no pass; "all" is every one.
std::vector<Pass> choose_passes(const std::vector<std::string>& disabled);

}  // namespace tegula
