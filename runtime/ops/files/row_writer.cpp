#include "ops/files/row_writer.hpp"

#include "base/sizes.hpp"
#include "graph/graph.hpp"
#include "io/binary_formats.hpp"

namespace tegula {

RowWriter::RowWriter(const std::string& path, DType dtype, const Shape& shape)
    : name_(path),
      header_(io::npy_header(path, dtype, shape)),
      draft_(path, header_),
      access_(FileAccess::probe({io::FileId{name_, draft_.path(), {}, {}}}, true).front()) {}

std::shared_ptr<Outcome> RowWriter::write(Tensor rows, Index first_row) {
  const Step& step = step_of(rows);
  const Index offset = std::ssize(header_) + step.bytes() / rows.shape(0) * first_row;
  // On a shared file system, small pieces from several machines would contend for its pages.
  const bool is_small = step.bytes_of(0) < 64 * kibibyte;
  Tensor work =
      written_at(std::move(rows), name_, draft_.path(), offset, is_small ? FileAccess() : access_);
  return Graph::current().demand(TensorAccess::take(std::move(work)));
}

}  // namespace tegula
