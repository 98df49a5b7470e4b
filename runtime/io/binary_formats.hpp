#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/contents.hpp"

// The formats that are a header and then raw elements. Each `inspect_` function reads the header;
// `inspect` then compares it with the size of what follows.

namespace tegula::io {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t most_axes = 64;

Contents inspect_npy(const File& file, const Extent& extent);
std::string npy_header(std::string_view file_name, DType dtype, const Shape& shape);

bool starts_like_idx(std::string_view start);
Contents inspect_idx(const File& file, const Extent& extent);

Contents inspect_safetensors(const File& file, const std::optional<std::string>& name);
std::string safetensors_header(const std::string& name, DType dtype, const Shape& shape);

struct NamedArray {
  std::string name;
  DType dtype;
  Shape shape;
};

/// For arrays whose elements follow it in this order, with no gaps.
std::string safetensors_header(const std::vector<NamedArray>& arrays);

struct ZipMember {
  Extent extent;
  Index size = 0;  ///< Once inflated.
};

/// Of its arrays, in their order. Refuses an archive that has none.
std::vector<std::string> names_in_npz(const File& file);

/// The member of an .npz file that holds the array `name`.
ZipMember find_npz_member(const File& file, const std::optional<std::string>& name);

/// Where `wanted` is among a file's arrays. Without a name, the file must have just one.
std::size_t choose_array(const File& file, const std::vector<std::string>& names,
                         const std::optional<std::string>& wanted);

/// Refuses, in the file's name, a shape that no tensor can have.
Index claimed_bytes(const File& file, const Shape& shape, DType dtype);

/// The unsigned little-endian number in at most eight bytes; past 2^63 it is negative.
Index little_endian(std::string_view bytes);

}  // namespace tegula::io
