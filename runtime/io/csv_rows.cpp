#include "io/csv_rows.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "io/numbers.hpp"
#include "io/quick_decimal.hpp"
#include "io/quoting.hpp"

namespace tegula::io {
namespace {

constexpr std::int32_t not_read = -1;
constexpr std::int32_t must_be_empty = -2;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00a0";
  while (!text.empty() && (is_space(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_space(text.front()) ? 1 : no_break_space.size());
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_space(text.back()) ? 1 : no_break_space.size());
  }
  return text;
}

/// The quote that closes a cell whose text starts at `at`, or `end`.
const char* closing_quote(const char* at, const char* end) {
  while ((at = std::find(at, end, '"')) != end && at + 1 != end && at[1] == '"') at += 2;
  return at;
}

/// Reads whatever number is at `at`, and returns its end. Where there is none, it is NaN.
template <class Real>
[[gnu::noinline]] const char* parse_any(const char* at, const char* end, char decimal,
                                        Real& value) {
  value = std::numeric_limits<Real>::quiet_NaN();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto parsed = fast_float::from_chars_advanced(at, end, value, options);
  return parsed.ec == std::errc() ? parsed.ptr : at;
}

// Each stores the bare number at `at` and returns its end, or null to have its row read with care.

template <class Real>
struct RealCell {
  char decimal;

  const char* operator()(const char* at, const char* limit, std::byte* element) const {
    Real& value = *reinterpret_cast<Real*>(element);
    const char* const end = parse_quickly(at, decimal, value);
    return end != nullptr ? end : parse_any(at, limit, decimal, value);
  }
};

struct IntegerCell {
  Index size;
  bool is_signed;

  const char* operator()(const char* at, const char* /*limit*/, std::byte* element) const {
    const auto negative = static_cast<Index>(is_signed && *at == '-');
    std::uint64_t magnitude = 0;
    const char* const end = append_digits(at + negative, magnitude);
    const Index digits = end - at - negative;
    const std::uint64_t most = UINT64_MAX >> (64 - 8 * size + static_cast<Index>(is_signed));
    if (digits == 0 || digits > std::numeric_limits<Index>::digits10 || magnitude > most) {
      return nullptr;
    }
    const auto bits = std::bit_cast<std::array<std::byte, sizeof(Index)>>(
        static_cast<Index>(magnitude) * (1 - 2 * negative));
    std::copy_n(bits.begin(), size, element);
    return end;
  }
};

}  // namespace

bool marks_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 8> marks{"NA",   "N/A",  "n/a",  "#N/A",
                                                  "<NA>", "NULL", "null", "\\N"};
  return std::find(marks.begin(), marks.end(), cell) != marks.end();
}

std::optional<bool> truth_in(std::string_view cell) {
  if (cell == "True" || cell == "true" || cell == "TRUE") return true;
  if (cell == "False" || cell == "false" || cell == "FALSE") return false;
  return std::nullopt;
}

bool has_only_filler(std::string_view record, char delimiter) {
  // A lone "" is how a table of one column writes a missing value.
  const auto is_filler = [=](char c) { return c == delimiter || is_blank(c) || c == '"'; };
  return std::all_of(record.begin(), record.end(), is_filler) &&
         (record.find('"') == std::string_view::npos ||
          record.find(delimiter) != std::string_view::npos);
}

CellCursor::CellCursor(std::string_view record, char delimiter)
    : at_(record.begin()), end_(record.end()), delimiter_(delimiter) {
  if (delimiter == ' ') leave_cell(at_);
}

void CellCursor::leave_cell(const char* cell_end) {
  if (delimiter_ == ' ') {
    at_ = std::find_if_not(cell_end, end_, is_space);
    done_ = at_ == end_;
  } else {
    done_ = cell_end == end_;
    at_ = done_ ? end_ : cell_end + 1;
  }
}

std::string_view CellCursor::take() {
  const char* start = at_;
  while (start != end_ && *start != delimiter_ && is_space(*start)) ++start;
  const bool is_quoted = start != end_ && *start == '"';
  const char* const closing = is_quoted ? closing_quote(start + 1, end_) : start;
  const char* const cell_end = delimiter_ == ' ' ? std::find_if(closing, end_, is_space)
                                                 : std::find(closing, end_, delimiter_);
  leave_cell(cell_end);
  const std::string_view cell = trimmed({start, cell_end});
  return is_quoted && cell.end() == closing + 1 ? trimmed({start + 1, closing}) : cell;
}

RowParser::RowParser(const Layout& layout, std::span<const Index> columns)
    : dialect_(layout.csv),
      dtype_(layout.dtype),
      element_size_(size_of(dtype_)),
      row_bytes_(std::ssize(columns) * element_size_),
      offsets_(static_cast<std::size_t>(dialect_.width), not_read) {
  std::fill_n(offsets_.begin(), dialect_.first, must_be_empty);
  Index offset = 0;
  for (const Index column : columns) {
    offsets_[static_cast<std::size_t>(column)] = static_cast<std::int32_t>(offset);
    offset += element_size_;
  }
}

void RowParser::refuse_cell(const Line& line, std::string_view cell, Index column) const {
  const char other = other_mark(dialect_.decimal);
  std::string why = fmt::format("{} in column {} ", quoted(cell), column + 1);
  if (cell.empty()) {
    why = fmt::format("column {} is empty, and {} has no NaN", column + 1, name_of(dtype_));
  } else if (marks_missing(cell) && !dialect_.allows_na) {
    why += "is not a number; allow_na=True reads it as NaN";
  } else if (marks_missing(cell)) {
    why += fmt::format("is a missing value, and {} has no NaN", name_of(dtype_));
  } else if (is_number(cell, dialect_.decimal)) {
    why += fmt::format("does not fit {}", name_of(dtype_));
  } else if (is_number(cell, other) || has_thousands(cell, other)) {
    why += fmt::format("is not a number with the decimal mark '{}'; settle it with decimal=",
                       dialect_.decimal);
  } else {
    why += "is not a number; columns= leaves a column out, and header= or skip= a line at the top";
  }
  line.refuse_at(cell.data(), why);
}

void RowParser::parse_cell(const Line& line, std::string_view cell, Index column,
                           std::byte* element) const {
  const bool is_missing = cell.empty() || (dialect_.allows_na && marks_missing(cell));
  if (parse_element(is_missing ? "nan" : cell, dialect_.decimal, dtype_, element)) return;
  const char grouping = other_mark(dialect_.decimal);
  std::string plain(cell);
  if (dtype_ == DType::boolean) {
    if (const std::optional<bool> truth = truth_in(cell)) plain = *truth ? "1" : "0";
  } else if (has_thousands(cell, grouping) &&
             (dialect_.decimal_given || !is_number(cell, grouping))) {
    std::erase(plain, grouping);
  }
  if (!parse_element(plain, dialect_.decimal, dtype_, element)) refuse_cell(line, cell, column);
}

template <class ReadCell>
bool RowParser::parse_plain(std::string_view record, std::byte* row, ReadCell read_cell) const {
  const char delimiter = dialect_.delimiter;
  const char* at = record.begin();
  for (const std::int32_t offset : offsets_) {
    if (at > record.end() || offset == must_be_empty) return false;
    while (*at == ' ') ++at;
    const char* end = nullptr;
    if (offset == not_read) {
      end = std::find_if(at, record.end(), [=](char c) {
        return c == delimiter || c == '"' || (c == '\t' && delimiter == ' ');
      });
    } else {
      end = read_cell(at, record.end(), row + offset);
      if (end == nullptr) return false;
    }
    // A run of spaces has no empty cells.
    if (end == record.end() ? end == at && delimiter == ' ' : *end != delimiter) return false;
    at = end + 1;
  }
  return at > record.end();
}

void RowParser::parse_carefully(const Line& line, std::byte* row) const {
  const Index width = dialect_.width;
  Index column = 0;
  for (CellCursor cells(line.text, dialect_.delimiter); !cells.done(); ++column) {
    const std::int32_t offset = column < width ? offsets_.data()[column] : must_be_empty;
    const std::string_view cell = cells.take();
    if (offset >= 0) parse_cell(line, cell, column, row + offset);
    if (offset == must_be_empty && !cell.empty()) {
      line.refuse_at(cell.data(), fmt::format("{} in column {} lies outside the table's {} columns",
                                              quoted(cell), column + 1, width - dialect_.first));
    }
  }
  if (column < width) {
    line.refuse_at(line.text.end(),
                   fmt::format("the row is short: it has {} of {} columns", column, width));
  }
}

void RowParser::parse(const Line& line, std::byte* row) const {
  const char decimal = dialect_.decimal;
  if (decimal != dialect_.delimiter) {
    if (dtype_ == DType::float64 && parse_plain(line.text, row, RealCell<double>{decimal})) return;
    if (dtype_ == DType::float32 && parse_plain(line.text, row, RealCell<float>{decimal})) return;
    const IntegerCell integer{element_size_, is_signed_integer(dtype_)};
    if (is_integer(dtype_) && parse_plain(line.text, row, integer)) return;
  }
  parse_carefully(line, row);
}

void RowParser::read(LineReader& reader, Index skipped, Index count, std::byte* rows) const {
  Line line;
  for (Index row = -skipped; row < count;) {
    if (!reader.next_record(line, dialect_.delimiter)) {
      fail("a CSV file was changed after it was loaded: it ends at line {}", reader.lines_read());
    }
    if (is_empty_row(line.text, dialect_.delimiter)) continue;
    if (row >= 0) parse(line, rows + row * row_bytes_);
    ++row;
  }
}

}  // namespace tegula::io
