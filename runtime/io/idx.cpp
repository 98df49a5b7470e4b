#include <algorithm>

#include "base/fail.hpp"
#include "io/binary_formats.hpp"

// IDX: two zero bytes, a type, the number of axes, their lengths, the elements; all big-endian.

namespace tegula::io {
namespace {

std::optional<DType> idx_type(char code) {
  switch (code) {
    case 0x08:
      return DType::uint8;
    case 0x09:
      return DType::int8;
    case 0x0b:
      return DType::int16;
    case 0x0c:
      return DType::int32;
    case 0x0d:
      return DType::float32;
    case 0x0e:
      return DType::float64;
    default:
      return std::nullopt;
  }
}

}  // namespace

bool starts_like_idx(std::string_view start) {
  return start.size() >= 4 && start[0] == 0 && start[1] == 0 && idx_type(start[2]);
}

Contents inspect_idx(const File& file, const Extent& extent) {
  constexpr Index word = 4;
  ByteStream stream(file, extent);
  const std::string magic = stream.read(word);
  ensure(starts_like_idx(magic), "the file is IDX");
  const Index ndim = static_cast<unsigned char>(magic[3]);
  Contents contents{.layout{.extent = extent,
                            .dtype = *idx_type(magic[2]),
                            .preamble = word * (1 + ndim),
                            .big_endian = true}};
  for (Index axis = 0; axis < ndim; ++axis) {
    std::string length = stream.read(word);
    if (std::ssize(length) < word) refuse("{}: is truncated within its header", file.name());
    std::reverse(length.begin(), length.end());
    contents.shape.push_back(little_endian(length));
  }
  return contents;
}

}  // namespace tegula::io
