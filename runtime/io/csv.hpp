#pragma once

#include <string>
#include <vector>

#include "io/contents.hpp"

namespace tegula::io {

/// Finds a table's dialect and header from its first lines, and counts its rows.
Contents inspect_csv(const File& file, const Extent& extent, const LoadOptions& options);

/// Which columns of a table hold a word in its first lines.
struct TextColumns {
  std::vector<std::string> names{};  ///< Of all columns; empty without a header.
  std::vector<bool> is_text{};
};

TextColumns find_text_columns(const File& file, const Extent& extent);
/// A file of another format has no columns.
TextColumns find_text_columns(const File& file);

}  // namespace tegula::io
