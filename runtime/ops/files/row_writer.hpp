#pragma once

#include <memory>
#include <string>

#include "graph/submission.hpp"
#include "io/file_versions.hpp"
#include "ops/files/access.hpp"

namespace tegula {

/// A value whose tasks write the elements of `x` into an existing file, from `offset` on. `name` is
/// for errors.
Tensor written_at(Tensor x, const std::string& name, const std::string& path, Index offset,
                  const FileAccess& access);

/// Fills a .npy file some rows at a time, each by the rank that has them. Unless it is committed,
/// nothing is left of it.
class RowWriter {
 public:
  RowWriter(const std::string& path, DType dtype, const Shape& shape);

  /// Returns at once. `rows` must have the file's type, and its shape but for the first axis.
  std::shared_ptr<Outcome> write(Tensor rows, Index first_row);
  /// Only once all writes have succeeded.
  void commit() { draft_.commit(); }

 private:
  std::string name_;
  std::string header_;
  io::DraftFile draft_;
  FileAccess access_;
};

}  // namespace tegula
