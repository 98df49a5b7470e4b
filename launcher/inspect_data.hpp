#pragma once

#include <string>
#include <vector>

#include "io/file.hpp"

namespace tegula::launcher {

/// The arrays of an .npz or safetensors file. Empty for other files, and for damaged ones.
std::vector<std::string> array_names(const io::File& file);

/// The format and the arrays of any file that `load` reads.
std::string describe_data(const std::string& path);

/// A name from a file, without the characters that a terminal would obey.
std::string printable(std::string text);

}  // namespace tegula::launcher
