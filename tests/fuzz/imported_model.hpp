#pragma once

#include <string>

namespace tegula::import {

/// Whatever lies at the path, the format that recognises it refuses it as bad input, or reads a
/// model whose constants can be read and whose job parses. Otherwise this throws.
void try_model(const std::string& path);

}  // namespace tegula::import
