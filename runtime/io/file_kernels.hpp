#pragma once

#include "io/contents.hpp"
#include "kernels/kernel.hpp"

namespace tegula::io {

/// A tile's place in a row-major array.
struct Box {
  WordSpan shape;
  WordSpan starts;
  WordSpan lengths;

  auto fields() { return std::tie(shape, starts, lengths); }
};

/// Reads a tile of plain binary elements.
struct ReadBox {
  static constexpr std::string_view kernel = "read_box";
  static constexpr bool on_host = true;
  FileId file;
  Layout layout;
  Box box;

  auto fields() { return std::tie(file, layout, box); }
};

/// Reads whole rows of plain binary elements, in any order.
struct PickRows {
  static constexpr std::string_view kernel = "pick_rows";
  static constexpr bool on_host = true;
  FileId file;
  Layout layout;
  WordSpan rows;

  auto fields() { return std::tie(file, layout, rows); }
};

/// The most bytes that `PickRows` reads at once to serve several rows.
constexpr Index longest_shared_read = Index{1} << 17;

/// Reads `columns` of some rows of a CSV file. The layout's extent starts at a `RowMark`.
struct ReadRows {
  static constexpr std::string_view kernel = "read_rows";
  static constexpr bool on_host = true;
  FileId file;
  Layout layout;
  Index lines_before;
  Index skipped_rows;
  Index rows;
  WordSpan columns;

  auto fields() { return std::tie(file, layout, lines_before, skipped_rows, rows, columns); }
};

/// Reads on in a file that cannot seek, until output 0 is full. Input 0, if there is one, is the
/// bookmark that the strip before left in its output 1. The last strip has no such output.
struct ReadStrip {
  static constexpr std::string_view kernel = "read_strip";
  static constexpr bool on_host = true;
  FileId file;
  Layout layout;
  Index elements_before;
  WordSpan columns;

  auto fields() { return std::tie(file, layout, elements_before, columns); }
};

Index bookmark_bytes(const Layout& layout);

/// Puts the `MarketEntry`s of the last input that fall into `box` onto the tile in input 0, or
/// onto zeros if that is the only input.
struct ScatterEntries {
  static constexpr std::string_view kernel = "scatter_entries";
  static constexpr bool on_host = true;
  MarketDialect market;
  DType dtype;
  Box box;

  auto fields() { return std::tie(market, dtype, box); }
};

/// Sets one byte for each of the packed `FileId`s: whether this rank sees that very file, and may
/// read or write it.
struct ProbeFiles {
  static constexpr std::string_view kernel = "probe_files";
  static constexpr bool on_host = true;
  bool for_writing;
  WordSpan files;

  auto fields() { return std::tie(for_writing, files); }
};

/// Writes its input into the binary array that starts at `offset`.
struct WriteBox {
  static constexpr std::string_view kernel = "write_box";
  static constexpr bool on_host = true;
  std::string_view name;
  std::string_view path;
  Index offset;
  Index element_size;
  Box box;

  auto fields() { return std::tie(name, path, offset, element_size, box); }
};

/// Gives the checksum of its input, as a uint64.
struct SumTile {
  static constexpr std::string_view kernel = "sum_tile";
  static constexpr bool on_host = true;
  Index seed;

  auto fields() { return std::tie(seed); }
};

struct WriteSummedBox {
  static constexpr std::string_view kernel = "write_summed_box";
  static constexpr bool on_host = true;
  WriteBox write;
  SumTile sum;

  auto fields() { return std::tie(write, sum); }
};

/// Appends input 0 as text, `line_length` elements to a line. Further inputs only order the tasks.
struct AppendText {
  static constexpr std::string_view kernel = "append_text";
  static constexpr bool on_host = true;
  std::string_view name;
  std::string_view path;
  DType dtype;
  char delimiter;
  Index line_length;
  Index elements_before;

  auto fields() { return std::tie(name, path, dtype, delimiter, line_length, elements_before); }
};

}  // namespace tegula::io
