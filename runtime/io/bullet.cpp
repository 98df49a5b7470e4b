#include "io/bullet.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "io/binary_formats.hpp"
#include "io/quoting.hpp"

namespace tegula::io {
namespace {

constexpr Index longest_id = 4096;
constexpr Index size_bytes = 8;

bool is_id(std::string_view text) {
  const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  return !text.empty() && std::ssize(text) <= longest_id &&
         std::all_of(text.begin(), text.end(), is_printable);
}

/// Goes through a file from its start.
class Cursor {
 public:
  Cursor(const File& file, bool is_old) : file_(file), is_old_(is_old) {}

  bool at_end() const { return offset_ == file_.size(); }

  std::string take_id() {
    const std::string text = file_.read(offset_, std::min(longest_id + 1, file_.size() - offset_));
    const std::size_t end = text.find('\n');
    if (end == std::string::npos || !is_id(std::string_view(text).substr(0, end))) {
      refuse("{}: no weight's id starts at byte {}; is this a bullet file of the {} format?",
             file_.name(), offset_, is_old_ ? "old" : "current");
    }
    offset_ += static_cast<Index>(end) + 1;
    return text.substr(0, end);
  }

  /// One number, or in the old format two.
  std::vector<std::uint64_t> take_sizes(const std::string& id) {
    std::vector<std::uint64_t> sizes(is_old_ ? 2 : 1);
    for (std::uint64_t& size : sizes) {
      size = static_cast<std::uint64_t>(
          little_endian(file_.read(take(id, size_bytes).begin, size_bytes)));
    }
    return sizes;
  }

  Extent take(const std::string& id, Index bytes) {
    if (bytes > file_.size() - offset_) {
      refuse("{}: it is cut short in the weight {}: {} more bytes are needed, and {} are left",
             file_.name(), io::quoted(id), bytes, file_.size() - offset_);
    }
    offset_ += bytes;
    return {offset_ - bytes, offset_};
  }

 private:
  const File& file_;
  bool is_old_;
  Index offset_ = 0;
};

std::vector<std::uint64_t> sizes_of(const Shape& shape, bool is_old) {
  const auto count = static_cast<std::uint64_t>(element_count(shape));
  if (!is_old) return {count};
  // A vector is one column.
  if (shape.size() < 2) return {count, 1};
  return {static_cast<std::uint64_t>(shape[0]),
          static_cast<std::uint64_t>(element_count({shape.begin() + 1, shape.end()}))};
}

std::string text_of(const std::vector<std::uint64_t>& sizes) {
  return sizes.size() == 1 ? fmt::format("{} elements", sizes[0])
                           : fmt::format("{} by {} elements", sizes[0], sizes[1]);
}

}  // namespace

std::vector<BulletRecord> inspect_bullet(
    const File& file, bool is_old,
    const std::function<std::optional<Shape>(const std::string& id)>& shape_of) {
  if (file.size() == 0) refuse("{}: the file is empty", file.name());
  std::vector<BulletRecord> records;
  for (Cursor cursor(file, is_old); !cursor.at_end();) {
    const std::string id = cursor.take_id();
    const std::vector<std::uint64_t> sizes = cursor.take_sizes(id);
    const std::optional<Shape> shape = shape_of(id);
    if (!shape) {
      refuse("{}: it has the weight {} of {}, and the graph has none of that name", file.name(),
             io::quoted(id), text_of(sizes));
    }
    if (sizes != sizes_of(*shape, is_old)) {
      refuse("{}: the weight {} has {} in the file, and {} in the graph", file.name(),
             io::quoted(id), text_of(sizes), text_of(sizes_of(*shape, is_old)));
    }
    const auto is_same = [&id](const BulletRecord& other) { return other.id == id; };
    if (std::any_of(records.begin(), records.end(), is_same)) {
      refuse("{}: it has the weight {} twice", file.name(), io::quoted(id));
    }
    const Extent extent = cursor.take(id, element_count(*shape) * size_of(DType::float32));
    records.push_back(
        {id, {{.extent = extent, .dtype = DType::float32}, *shape, shape->size() > 1}});
  }
  return records;
}

std::string bullet_header(const std::string& id, Index count) {
  if (!is_id(id))
    refuse("the weight {} cannot be saved: bullet's ids are printable ASCII", io::quoted(id));
  return id + '\n' + std::string(reinterpret_cast<const char*>(&count), size_bytes);
}

}  // namespace tegula::io
