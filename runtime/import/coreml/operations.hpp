#pragma once

#include "import/coreml/values.hpp"

namespace tegula::import::coreml {

/// Adds the nodes of a block, and the constants that they and its outputs read.
///
/// A program gives all of an op's parameters by name. The operands `x`, `y`, `values`, `cond`, `a`
/// and `b` become a node's inputs, in that order, and the others its attributes. Of those, strings,
/// single numbers and short lists of integers are written out.
void add_operations(Model& model, const schema::Block& block, int version, const Package& package);

}  // namespace tegula::import::coreml
