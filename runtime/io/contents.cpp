#include "io/contents.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "io/binary_formats.hpp"
#include "io/csv.hpp"
#include "io/line_reader.hpp"
#include "io/matrix_market.hpp"
#include "io/paths.hpp"

namespace tegula::io {
namespace {

enum class Format : std::uint8_t { npy, npz, safetensors, idx, market, csv };

Extent whole_of(const File& file) {
  if (file.size() == 0) refuse("{}: is empty", file.name());
  const bool gzipped = file.size() >= 2 && file.read(0, 2) == "\x1f\x8b";
  return {0, file.size(), gzipped ? Packing::gzip : Packing::plain};
}

/// A name that promises a format is held to it; otherwise the first bytes decide.
Format format_of(const File& file, const Extent& whole) {
  const std::string extension = extension_of(file.name());
  const std::string start = ByteStream(file, whole).read(16);
  if (start.starts_with(npy_magic)) return Format::npy;
  if (extension == ".safetensors") return Format::safetensors;
  if (start.starts_with("PK\3\4") || extension == ".npz") return Format::npz;
  if (extension == ".npy") return Format::npy;
  if (start.size() > 8 && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5)) {
    return Format::safetensors;
  }
  if (starts_like_idx(start)) return Format::idx;
  return extension == ".mtx" || has_market_banner(file, whole) ? Format::market : Format::csv;
}

void require_fitting_options(const File& file, Format format, const LoadOptions& options) {
  if (options.name && format != Format::npz && format != Format::safetensors) {
    refuse("{}: holds one array; name= is for .npz and safetensors files", file.name());
  }
  if (format != Format::csv && (!options.columns.empty() || options.header || options.delimiter ||
                                options.decimal || options.skip != 0 || options.allow_na)) {
    refuse(
        "{}: is not CSV, so columns=, header=, delimiter=, decimal=, skip= and allow_na= "
        "do not apply",
        file.name());
  }
}

/// How many bytes an extent inflates to. A record that bears out `expected` saves counting them.
Index inflated_size(const File& file, const Extent& extent, Index expected, Index recorded) {
  constexpr Index deflate_best_ratio = 1032;
  const Index packed = extent.end - extent.begin;
  if (extent.packing == Packing::plain) return packed;
  // gzip records its last member's size, modulo 2^32.
  const bool agrees = extent.packing == Packing::gzip
                          ? little_endian(file.read(extent.end - 4, 4)) == expected % (4 * gibibyte)
                          : recorded == expected;
  if (agrees && expected / deflate_best_ratio <= packed) return expected;
  return ByteStream(file, extent).skip(std::numeric_limits<Index>::max());
}

Contents checked(const File& file, Contents contents, Index recorded_size = 0) {
  const Layout& layout = contents.layout;
  const Index claimed = claimed_bytes(file, contents.shape, layout.dtype);
  const Index held = inflated_size(file, layout.extent, layout.preamble + claimed, recorded_size) -
                     layout.preamble;
  if (held < claimed) {
    refuse("{}: is truncated: its header claims {} of {}, {} bytes, but it holds {}", file.name(),
           to_string(contents.shape), name_of(layout.dtype), claimed, held);
  }
  return contents;
}

}  // namespace

TextColumns find_text_columns(const File& file) {
  const Extent whole = whole_of(file);
  return format_of(file, whole) == Format::csv ? find_text_columns(file, whole) : TextColumns{};
}

Contents inspect(const File& file, const LoadOptions& options) {
  const Extent whole = whole_of(file);
  const bool gzipped = whole.packing == Packing::gzip;
  const Format format = format_of(file, whole);
  require_fitting_options(file, format, options);
  if (gzipped && (format == Format::npz || format == Format::safetensors)) {
    refuse("{}: an archive of arrays cannot be read through gzip; unpack it first", file.name());
  }
  switch (format) {
    case Format::npy:
      return checked(file, inspect_npy(file, whole));
    case Format::npz: {
      const ZipMember member = find_npz_member(file, options.name);
      return checked(file, inspect_npy(file, member.extent), member.size);
    }
    case Format::safetensors:
      return inspect_safetensors(file, options.name);
    case Format::idx:
      return checked(file, inspect_idx(file, whole));
    case Format::market:
      return inspect_market(file, whole);
    default:
      return inspect_csv(file, whole, options);
  }
}

}  // namespace tegula::io
