#pragma once

#include <memory>
#include <string>

#include <tegula/tensor.hpp>

#include "graph/op.hpp"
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
  /// How `load` was asked for it; null for an array of a checkpoint.
  std::shared_ptr<const LoadOptions> options{};

  io::FileId id() const { return held->id(name); }
};

/// The value of the file's array.
Tensor tensor_from(Source source);

/// The step that reads a plain binary or a seekable CSV file in any cuts.
Step seeking_step(Source source, Grid grid);
/// The same for a binary file, but each tile is read once and stays, as a computed one does.
Step restoring_step(Source source, Grid grid);
/// The file behind a `seeking_step`; null for any other step.
const Source* source_behind(const Step& step);

/// Inspects one file, as `load` does, and asks which ranks see it.
Source open_source(const std::string& path, const LoadOptions& options);

}  // namespace tegula
