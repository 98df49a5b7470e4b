#pragma once

#include <string>

#include "ops/files/source.hpp"

namespace tegula::exec {

/// A file of many arrays whose places the caller knows. It is opened, and the ranks are asked
/// whether they see it, once for all of them.
class ArrayFile {
 public:
  explicit ArrayFile(const std::string& path);

  const io::File& file() const { return file_; }
  /// Each rank reads its own tiles, as with `load`.
  Tensor load(const io::Contents& array) const;

 private:
  io::File file_;
  Source source_;
};

}  // namespace tegula::exec
