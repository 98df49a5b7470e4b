#pragma once

#include <string>

#include "api/checkpoint/manifest.hpp"

// A checkpoint holds the graph behind its handles as the program has it: a recipe as its op and
// inputs, any other value as its elements, and each with its cuts. Later calls look at all of that
// when they choose cuts or fold a transpose, so later bits depend on it.

namespace tegula::checkpoint {

/// Writes the file of arrays into `folder`, and describes the tensors of `manifest.snapshot` in its
/// nodes and handles. They must have been handed on. Errors start with `name`.
void write_tensors(Manifest& manifest, const std::string& folder, const std::string& name,
                   const FileLedger& ledger);

/// The other way. Throws `Damage`.
Snapshot read_tensors(Manifest manifest, const std::string& folder);

/// Checks the size and the header of the file of arrays. Throws `Damage`.
void check_arrays_file(const Manifest& manifest, const std::string& folder);

}  // namespace tegula::checkpoint
