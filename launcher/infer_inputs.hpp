#pragma once

#include <string>
#include <vector>

#include <tegula/executable.hpp>

namespace tegula::launcher {

/// A value for each feed, from the words of `--input`. It has the feed's element type, if the
/// file's converts without loss or `may_cast`. Its shape is not checked.
std::vector<Tensor> load_inputs(const std::vector<Port>& feeds,
                                const std::vector<std::string>& words, bool may_cast);

}  // namespace tegula::launcher
