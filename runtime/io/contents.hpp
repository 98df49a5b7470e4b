#pragma once

#include <cstdint>
#include <vector>

#include <tegula/enums.hpp>
#include <tegula/file_options.hpp>

#include "io/byte_stream.hpp"

namespace tegula::io {

/// How elements are written.
enum class Coding : std::uint8_t {
  binary,
  csv,
  market_values,   ///< One number a line.
  market_entries,  ///< Lines that are read as `MarketEntry`s, to be scattered over the matrix.
};

enum class Encoding : std::uint8_t { utf8, utf16le, utf16be, utf32le, utf32be };

struct CsvDialect {
  char delimiter = ',';  ///< ' ' stands for any run of spaces and tabs.
  char decimal = '.';
  bool decimal_given = false;  ///< Then the other mark can only group thousands.
  Index first = 0;             ///< The table's cells are `first` to `width`; others are empty.
  Index width = 0;
  bool allows_na = false;

  auto fields() { return std::tie(delimiter, decimal, decimal_given, first, width, allows_na); }
};

enum class Symmetry : std::uint8_t { general, symmetric, skew };

struct MarketDialect {
  Index rows = 0;
  Index columns = 0;
  Index entries = 0;
  Symmetry symmetry = Symmetry::general;
  bool coordinate = false;
  bool pattern = false;

  auto fields() { return std::tie(rows, columns, entries, symmetry, coordinate, pattern); }
};

/// All that a task needs to know of a file to read elements from it.
struct Layout {
  Extent extent{};
  Coding coding = Coding::binary;
  DType dtype = DType::float64;
  Index preamble = 0;  ///< What precedes the elements in the extent: bytes, or lines of text.
  bool big_endian = false;
  Encoding encoding = Encoding::utf8;
  CsvDialect csv{};
  MarketDialect market{};

  auto fields() {
    return std::tie(extent, coding, dtype, preamble, big_endian, encoding, csv, market);
  }
};

/// A place at which reading a CSV file can start.
struct RowMark {
  Index row = 0;
  Index offset = 0;
  Index lines_before = 0;
};

/// The array in a file.
struct Contents {
  Layout layout{};
  Shape shape{};
  bool column_major = false;
  Index longest_line = 0;
  std::vector<std::string> names{};  ///< Of the CSV columns that are read, if they have any.
  std::vector<Index> columns{};      ///< Which cells of a CSV row are read, if not all.
  std::vector<RowMark> marks{};      ///< Ascending; empty where the text cannot seek.
};

/// Finds a file's format and describes its array. It checks what the file claims against what the
/// file holds, in a few MiB whatever either is.
Contents inspect(const File& file, const LoadOptions& options);

}  // namespace tegula::io
