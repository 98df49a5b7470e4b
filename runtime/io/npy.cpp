#include <algorithm>
#include <array>
#include <charconv>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "io/binary_formats.hpp"
#include "io/quoting.hpp"

namespace tegula::io {
namespace {

constexpr std::array<std::pair<std::string_view, DType>, 12> type_codes{{
    {"b1", DType::boolean},
    {"i1", DType::int8},
    {"i2", DType::int16},
    {"i4", DType::int32},
    {"i8", DType::int64},
    {"u1", DType::uint8},
    {"u2", DType::uint16},
    {"u4", DType::uint32},
    {"u8", DType::uint64},
    {"f2", DType::float16},
    {"f4", DType::float32},
    {"f8", DType::float64},
}};

/// Reads the Python dictionary that describes the array.
class HeaderParser {
 public:
  HeaderParser(std::string_view file_name, std::string_view text) : name_(file_name), rest_(text) {}

  Contents parse() {
    Contents contents;
    bool has_type = false;
    bool has_order = false;
    bool has_shape = false;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        read_type(contents.layout);
        has_type = true;
      } else if (key == "fortran_order") {
        contents.column_major = accept("True");
        if (!contents.column_major) expect("False");
        has_order = true;
      } else if (key == "shape") {
        contents.shape = shape();
        has_shape = true;
      } else {
        refuse("{}: its .npy header has the unknown key {}", name_, quoted(key));
      }
      end_item("}");
    }
    if (!has_type || !has_order || !has_shape) {
      refuse("{}: its .npy header lacks descr, fortran_order or shape", name_);
    }
    return contents;
  }

 private:
  bool at(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.starts_with(token);
  }
  bool accept(std::string_view token) {
    if (!at(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) refuse_here(token);
  }
  void end_item(std::string_view closer) {
    if (!at(closer)) expect(",");
  }
  [[noreturn]] void refuse_here(std::string_view wanted) const {
    refuse("{}: its .npy header is damaged: expected {} at {}", name_, wanted, quoted(rest_));
  }

  std::string_view string() {
    if (!at("'") && !at("\"")) refuse_here("a string");
    const std::size_t end = rest_.find(rest_.front(), 1);
    if (end == std::string_view::npos) refuse_here("a whole string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_type(Layout& layout) {
    if (at("[")) refuse("{}: holds a structured array; save each field on its own", name_);
    const std::string_view descr = string();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto known = std::find_if(type_codes.begin(), type_codes.end(),
                                    [code](auto& type) { return type.first == code; });
    if (known == type_codes.end()) {
      const std::string_view kind = code.starts_with('O')   ? "pickled objects"
                                    : code.starts_with('c') ? "complex numbers"
                                                            : "elements";
      refuse("{}: holds {} of dtype {}; only booleans, integers and floats up to 64 bits are read",
             name_, kind, quoted(descr));
    }
    layout.dtype = known->second;
    layout.big_endian = descr.starts_with('>');
  }

  Shape shape() {
    Shape lengths;
    expect("(");
    while (!accept(")")) {
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), lengths.emplace_back());
      if (error != std::errc()) refuse_here("a length in the shape");
      rest_ = {end, rest_.end()};
      accept("L");  // Python 2 marked long integers.
      end_item(")");
    }
    return lengths;
  }

  std::string_view name_;
  std::string_view rest_;
};

}  // namespace

Contents inspect_npy(const File& file, const Extent& extent) {
  ByteStream stream(file, extent);
  if (stream.read(std::ssize(npy_magic)) != npy_magic) {
    refuse("{}: is not an .npy file, or is truncated: it does not start with \\x93NUMPY",
           file.name());
  }
  const auto next = [&](Index count) {
    std::string bytes = stream.read(count);
    if (std::ssize(bytes) < count) refuse("{}: is truncated within its header", file.name());
    return bytes;
  };
  const int version = static_cast<unsigned char>(next(2).front());
  if (version < 1 || version > 3) {
    refuse("{}: has .npy version {}; versions 1 to 3 are read", file.name(), version);
  }
  const Index length_bytes = version == 1 ? 2 : 4;
  const Index length = little_endian(next(length_bytes));
  if (length > mebibyte) {
    refuse("{}: claims a header of {}; the limit is 1 MiB", file.name(), describe_size(length));
  }
  Contents contents = HeaderParser(file.name(), next(length)).parse();
  contents.layout.extent = extent;
  contents.layout.preamble = std::ssize(npy_magic) + 2 + length_bytes + length;
  return contents;
}

std::string npy_header(std::string_view file_name, DType dtype, const Shape& shape) {
  const auto known = std::find_if(type_codes.begin(), type_codes.end(),
                                  [dtype](auto& type) { return type.second == dtype; });
  if (known == type_codes.end()) {
    refuse("{}: .npy has no {}; save to .safetensors, or convert to float32", file_name,
           name_of(dtype));
  }
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                                 size_of(dtype) == 1 ? '|' : '<', known->first, to_string(shape));
  constexpr Index prefix_bytes = 10;
  constexpr Index alignment = 64;
  const Index length = round_up(prefix_bytes + std::ssize(text) + 1, alignment) - prefix_bytes;
  text.resize(static_cast<std::size_t>(length - 1), ' ');
  const std::string version_and_length{1, 0, static_cast<char>(length % 256),
                                       static_cast<char>(length / 256)};
  return fmt::format("{}{}{}\n", npy_magic, version_and_length, text);
}

}  // namespace tegula::io
