#pragma once

#include <string>
#include <vector>

#include "io/file.hpp"

namespace tegula::io {

/// The names of a file's arrays, or none if it is not safetensors.
std::vector<std::string> names_in_safetensors(const File& file);

}  // namespace tegula::io
