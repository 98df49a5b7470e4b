#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/contents.hpp"
#include "io/file.hpp"

namespace tegula::io {

/// The names of a file's arrays, or none if it is not safetensors.
std::vector<std::string> names_in_safetensors(const File& file);

/// Every array of a safetensors file, at the cost of inspecting one.
std::map<std::string, Contents> all_in_safetensors(const File& file);

}  // namespace tegula::io
