#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>

#include "io/file.hpp"

namespace tegula::io {

enum class Packing : std::uint8_t { plain, gzip, deflate };

/// A run of a file's bytes, and how it is compressed.
struct Extent {
  Index begin = 0;
  Index end = 0;
  Packing packing = Packing::plain;
  std::uint32_t crc = 0;  ///< Of what `deflate` data inflates to.

  auto fields() { return std::tie(begin, end, packing, crc); }
};

/// Where a reader stands, as plain bytes: it is a tile that each task hands on to the next.
/// These move `bookmark` past what they copy.
template <class T>
void put(std::byte*& bookmark, const T& value) {
  std::memcpy(bookmark, &value, sizeof value);
  bookmark += sizeof value;
}
template <class T>
void get(const std::byte*& bookmark, T& value) {
  std::memcpy(&value, bookmark, sizeof value);
  bookmark += sizeof value;
}

/// Reads an extent from front to back, inflating it if need be.
class ByteStream {
 public:
  ByteStream(const File& file, const Extent& extent);
  ~ByteStream();

  const std::string& name() const { return file_.name(); }
  /// The file offset of the next byte of a plain extent.
  Index offset() const { return offset_; }

  /// Each stops short only at the end, by when checksums have been compared.
  Index read(void* target, Index count);
  std::string read(Index count);
  Index skip(Index count);

  static Index bookmark_bytes();
  void save(std::byte*& bookmark) const;
  void restore(const std::byte*& bookmark);

 private:
  struct Inflater;
  Index inflate(std::uint8_t* target, Index count);
  void fill_input();
  bool start_next_member();

  const File& file_;
  Extent extent_;
  Index offset_;
  bool ended_ = false;
  std::unique_ptr<Inflater> inflater_;
};

}  // namespace tegula::io
