#pragma once

#include <memory>
#include <string>

#include <tegula/tensor.hpp>

#include "io/contents.hpp"
#include "io/file_versions.hpp"
#include "ops/files/access.hpp"

namespace tegula {

/// A file that `load` has inspected.
struct Source {
  std::string name;
  std::shared_ptr<const io::HeldFile> held;
  io::Contents contents;
  FileAccess access{};
  Index shard = 0;  ///< Its place among the files of one `load`.

  io::FileId id() const { return held->id(name); }
};

/// The value of the file's array.
Tensor tensor_from(Source source);

}  // namespace tegula
