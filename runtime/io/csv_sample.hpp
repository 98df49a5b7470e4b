#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/line_reader.hpp"

// What the first lines of a CSV file say about the rest.

namespace tegula::io {

/// The earlier wins a tie: a comma may be a decimal mark, and a space part of a name.
constexpr std::string_view usual_delimiters = "\t;|, ";

struct SampleLine {
  std::string text;
  Index number = 0;
  Index lines_through = 0;  ///< The number of its last line.
};

/// The first records of a file that are not blank.
struct CsvSample {
  std::string_view file;
  std::vector<SampleLine> lines;

  Line line(std::size_t index) const { return {file, lines[index].text, lines[index].number}; }
};

/// What kinds of cell a record has.
struct CellCounts {
  Index cells = 0;
  Index numbers = 0;  ///< With either decimal mark.
  Index words = 0;
  Index first_filled = 0;
  Index filled_end = 0;  ///< One past the last cell that is not empty.
};

CsvSample take_sample(const File& file, const Layout& layout, const LoadOptions& options);

/// Whether a cell is a number in some dialect, or a truth value.
bool looks_numeric(std::string_view cell);

CellCounts count_cells(std::string_view record, char delimiter);

bool splits_into_numbers(std::string_view record, char delimiter);

/// The count of cells that most of the rows with numbers have, or else most rows.
Index usual_width(const std::vector<CellCounts>& rows);

char find_delimiter(const CsvSample& sample);

/// The decimal mark of `columns` in the lines from `first_row` on. Refuses to guess where every
/// mark could as well group thousands.
char find_decimal(const CsvSample& sample, std::size_t first_row, char delimiter,
                  const std::vector<bool>& columns);

}  // namespace tegula::io
