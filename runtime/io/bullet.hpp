#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/contents.hpp"
#include "io/file.hpp"

// bullet's weight files: for each weight an ASCII id, a newline, its size, and column-major
// float32.

namespace tegula::io {

struct BulletRecord {
  std::string id;
  Contents contents;
};

/// Checks every record against the shape that `shape_of` gives for its id. The old format states
/// rows and columns, and the current one only their product.
std::vector<BulletRecord> inspect_bullet(
    const File& file, bool is_old,
    const std::function<std::optional<Shape>(const std::string& id)>& shape_of);

/// What precedes a weight's elements in the current format.
std::string bullet_header(const std::string& id, Index count);

}  // namespace tegula::io
