#pragma once

#include <string_view>

#include "import/model.hpp"

namespace tegula::import {

/// Rewrites what it recognises in a model of any format, and leaves the rest alone. It gets nodes
/// that are in order, all needed and all supported, though their attributes may have any type and
/// their constants any shape. It may add nodes anywhere and leave dead ones behind: after each
/// pattern the model is sorted and checked, and what is unused is dropped.
using Pattern = void (*)(Model& model);

/// Adds a pattern: `const PatternEntry entry{20, "layer-norm", recognise_layer_norms};`. They run
/// by rising `order` and then by name, unless the model is loaded at optimization 0.
struct PatternEntry {
  PatternEntry(int order, std::string_view name, Pattern pattern);
};

void apply_patterns(Model& model);

}  // namespace tegula::import
