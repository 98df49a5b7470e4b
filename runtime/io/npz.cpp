#include <algorithm>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "io/binary_formats.hpp"
#include "io/quoting.hpp"

// An .npz file is a zip archive of .npy files. Only its directory is read here, so that ranks can
// read a stored member in place. Offsets are those of PKWARE's APPNOTE.

namespace tegula::io {
namespace {

/// What a 32-bit field holds when its value is in a zip64 record.
constexpr Index in_zip64 = 0xffffffff;

[[noreturn]] void refuse_damaged(const File& file) {
  refuse("{}: is truncated or damaged: its zip directory cannot be read", file.name());
}

/// Bytes whose fields are read within bounds.
struct Record {
  const File& file;
  std::string_view bytes;

  std::string_view text(Index offset, Index size) const {
    if (offset + size > std::ssize(bytes)) refuse_damaged(file);
    return bytes.substr(static_cast<std::size_t>(offset), static_cast<std::size_t>(size));
  }
  Index number(Index offset, Index size) const {
    const Index value = little_endian(text(offset, size));
    if (value < 0) refuse_damaged(file);
    return value;
  }
  void expect(std::string_view signature) const {
    if (!bytes.starts_with(signature)) refuse_damaged(file);
  }
  void drop(Index count) { bytes.remove_prefix(text(0, count).size()); }
};

struct Entry {
  Index method;
  bool encrypted;
  Index crc;
  Index packed_size;
  Index size;
  Index offset;
};

std::string read_directory(const File& file) {
  constexpr Index locator_bytes = 20;
  constexpr Index longest_tail = locator_bytes + 22 + 0xffff;
  const Index tail_bytes = std::min(file.size(), longest_tail);
  const std::string tail_text = file.read(file.size() - tail_bytes, tail_bytes);
  const std::size_t found = tail_text.rfind("PK\5\6");
  if (found == std::string::npos) refuse_damaged(file);
  const Record tail{file, tail_text};
  const auto end = static_cast<Index>(found);
  Index size = tail.number(end + 12, 4);
  Index offset = tail.number(end + 16, 4);
  if (end >= locator_bytes && tail.text(end - locator_bytes, 4) == "PK\6\7") {
    const std::string end64_text = file.read(tail.number(end - locator_bytes + 8, 8), 56);
    const Record end64{file, end64_text};
    end64.expect("PK\6\6");
    size = end64.number(40, 8);
    offset = end64.number(48, 8);
  }
  if (size > 16 * mebibyte) {
    refuse("{}: claims a zip directory of {}; the limit is 16 MiB", file.name(),
           describe_size(size));
  }
  return file.read(offset, size);
}

void read_zip64_fields(Record extra, Entry& entry) {
  while (extra.bytes.size() >= 4) {
    const Index size = extra.number(2, 2);
    Record fields{extra.file, extra.text(4, size)};
    for (Index* field : {&entry.size, &entry.packed_size, &entry.offset}) {
      if (extra.number(0, 2) != 1 || *field != in_zip64) continue;
      *field = fields.number(0, 8);
      fields.drop(8);
    }
    extra.drop(4 + size);
  }
}

ZipMember locate(const File& file, const Entry& entry, const std::string& name) {
  constexpr Index stored = 0;
  constexpr Index deflated = 8;
  if (entry.encrypted || (entry.method != stored && entry.method != deflated)) {
    refuse("{}: {} is encrypted, or neither stored nor deflated", file.name(), io::quoted(name));
  }
  constexpr Index header_bytes = 30;
  const std::string header_text = file.read(entry.offset, header_bytes);
  const Record header{file, header_text};
  header.expect("PK\3\4");
  const Index begin = entry.offset + header_bytes + header.number(26, 2) + header.number(28, 2);
  if (entry.packed_size > file.size() - begin) refuse_damaged(file);
  const bool plain = entry.method == stored;
  return {{begin, begin + entry.packed_size, plain ? Packing::plain : Packing::deflate,
           static_cast<std::uint32_t>(entry.crc)},
          plain ? entry.packed_size : entry.size};
}

struct Arrays {
  std::vector<std::string> names;
  std::vector<Entry> entries;
};

Arrays arrays_in(const File& file) {
  constexpr Index fixed_bytes = 46;
  constexpr std::string_view ending = ".npy";
  const std::string directory = read_directory(file);
  std::vector<std::string> names;
  std::vector<Entry> entries;
  for (Record rest{file, directory}; !rest.bytes.empty();) {
    rest.expect("PK\1\2");
    const Index name_bytes = rest.number(28, 2);
    const Index extra_bytes = rest.number(30, 2);
    const std::string_view member = rest.text(fixed_bytes, name_bytes);
    if (member.ends_with(ending)) {
      names.emplace_back(member.substr(0, member.size() - ending.size()));
      entries.push_back({.method = rest.number(10, 2),
                         .encrypted = rest.number(8, 2) % 2 == 1,
                         .crc = rest.number(16, 4),
                         .packed_size = rest.number(20, 4),
                         .size = rest.number(24, 4),
                         .offset = rest.number(42, 4)});
      read_zip64_fields({file, rest.text(fixed_bytes + name_bytes, extra_bytes)}, entries.back());
    }
    rest.drop(fixed_bytes + name_bytes + extra_bytes + rest.number(32, 2));
  }
  if (names.empty()) {
    refuse("{}: is a zip archive with no .npy file in it; unpack it, or export a workbook as CSV",
           file.name());
  }
  return {std::move(names), std::move(entries)};
}

}  // namespace

std::vector<std::string> names_in_npz(const File& file) { return arrays_in(file).names; }

ZipMember find_npz_member(const File& file, const std::optional<std::string>& name) {
  const auto [names, entries] = arrays_in(file);
  const std::size_t chosen = choose_array(file, names, name);
  return locate(file, entries[chosen], names[chosen]);
}

}  // namespace tegula::io
