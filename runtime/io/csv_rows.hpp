#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "io/characters.hpp"
#include "io/contents.hpp"
#include "io/line_reader.hpp"

// The cells of a CSV file's records, and the elements that they hold.

namespace tegula::io {

/// Whether a cell is how R, a spreadsheet or a database writes a missing value.
bool marks_missing(std::string_view cell);

/// Nothing unless the cell is how Python, JSON or a spreadsheet writes a truth value.
std::optional<bool> truth_in(std::string_view cell);

/// Of the point and the comma.
constexpr char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

bool has_only_filler(std::string_view record, char delimiter);

/// Whether a record has nothing in any cell, as spreadsheets write an empty row.
inline bool is_empty_row(std::string_view record, char delimiter) {
  const bool ends_in_digit = !record.empty() && is_digit(record.back());
  return !ends_in_digit && has_only_filler(record, delimiter);
}

/// Walks over the cells of one record.
class CellCursor {
 public:
  CellCursor(std::string_view record, char delimiter);

  bool done() const { return done_; }
  /// The next cell without its quotes and the spaces around it. Doubled quotes stay doubled.
  std::string_view take();

 private:
  void leave_cell(const char* cell_end);

  const char* at_;
  const char* end_;
  char delimiter_;
  bool done_ = false;
};

/// Turns records into rows of elements.
class RowParser {
 public:
  /// `columns` are the cells to read, in the order of the row that they make.
  RowParser(const Layout& layout, std::span<const Index> columns);

  Index row_bytes() const { return row_bytes_; }
  /// `line` must come from a `LineReader`.
  void parse(const Line& line, std::byte* row) const;
  /// Fills `count` rows from `reader`, after passing over `skipped`.
  void read(LineReader& reader, Index skipped, Index count, std::byte* rows) const;

 private:
  /// The quick way, for a record of bare numbers. False for any other.
  template <class ReadCell>
  bool parse_plain(std::string_view record, std::byte* row, ReadCell read_cell) const;
  void parse_carefully(const Line& line, std::byte* row) const;
  void parse_cell(const Line& line, std::string_view cell, Index column, std::byte* element) const;
  [[noreturn]] void refuse_cell(const Line& line, std::string_view cell, Index column) const;

  CsvDialect dialect_;
  DType dtype_;
  Index element_size_;
  Index row_bytes_;
  /// For each cell, the offset of its element in a row; negative if it is not read.
  std::vector<std::int32_t> offsets_;
};

}  // namespace tegula::io
