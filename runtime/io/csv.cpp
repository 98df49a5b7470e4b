#include "io/csv.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/fail.hpp"
#include "io/csv_rows.hpp"
#include "io/csv_sample.hpp"
#include "io/quoting.hpp"

namespace tegula::io {
namespace {

constexpr Index most_columns = 2 * mebibyte;

std::vector<std::string> names_in(std::string_view record, char delimiter) {
  // numpy.savetxt writes its header as a comment.
  if (record.starts_with("# ")) record.remove_prefix(2);
  std::vector<std::string> names;
  for (CellCursor cells(record, delimiter); !cells.done();) {
    std::string& name = names.emplace_back(cells.take());
    for (std::size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos; ++at) {
      name.erase(at, 1);
    }
  }
  return names;
}

/// Tells the titles, the header and the rows of a sample apart.
class TableFinder {
 public:
  TableFinder(CsvSample lines, const LoadOptions& options)
      : sample(std::move(lines)),
        delimiter(options.delimiter ? *options.delimiter : find_delimiter(sample)),
        options_(options) {
    std::erase_if(sample.lines, [this](auto& line) { return is_empty_row(line.text, delimiter); });
    if (sample.lines.empty()) refuse("{}: holds no rows", sample.file);
    for (const SampleLine& line : sample.lines) {
      const std::string_view text = line.text;
      rows_.push_back(count_cells(text.substr(is_comment(text) ? 2 : 0), delimiter));
      if (rows_.back().cells > most_columns) {
        refuse_line(rows_.size() - 1, fmt::format("the limit is {} columns", most_columns));
      }
    }
    width = usual_width(rows_);
    find_header();
    find_edges();
  }

  CsvSample sample;
  char delimiter;
  std::vector<std::string> names;  ///< Empty without a header.
  std::size_t first_row = 0;       ///< Among the sample's lines.
  Index first = 0;
  Index width = 0;

 private:
  static bool is_comment(std::string_view text) { return text.starts_with("# "); }

  [[noreturn]] void refuse_line(std::size_t index, std::string_view why) const {
    sample.line(index).refuse_at(sample.lines[index].text.data(), why);
  }

  bool gap_after(std::size_t index) const {
    return index + 1 < rows_.size() &&
           sample.lines[index + 1].number > sample.lines[index].lines_through + 1;
  }

  bool is_data(std::size_t index) const {
    const CellCounts& row = rows_[index];
    if (is_comment(sample.lines[index].text)) return false;
    if (row.words == 0) return true;
    // "Sales, 2024" is a title if names follow it.
    const bool names_follow = index == 0 && rows_.size() > 1 && rows_[1].numbers == 0 &&
                              rows_[1].words > 1 && (row.filled_end < width || gap_after(0));
    return row.numbers > 0 && !names_follow;
  }

  /// Whether a line without data cannot be a row, or a header, of the table.
  bool is_title(std::size_t index) const {
    const CellCounts& row = rows_[index];
    if (is_comment(sample.lines[index].text)) return row.cells != width || row.numbers > 0;
    const auto is_row_with = [&](char other) {
      return splits_into_numbers(sample.lines[index].text, other);
    };
    if (std::any_of(usual_delimiters.begin(), usual_delimiters.end(), is_row_with)) {
      refuse_line(index, fmt::format("this row lacks the delimiter {}", quoted({&delimiter, 1})));
    }
    if (row.numbers + row.words == 1 && row.first_filled == 0 && width > 1) return true;
    const bool words_follow = index + 1 < rows_.size() && rows_[index + 1].numbers == 0;
    return words_follow && (row.filled_end < rows_[index + 1].filled_end || gap_after(index));
  }

  /// The first line that has every name in `columns=`, or else the one with most of them.
  std::optional<std::size_t> line_with_names() const {
    std::optional<std::size_t> best;
    Index most = 0;
    for (std::size_t i = 0; i < rows_.size() && (i == 0 || rows_[i - 1].words > 0); ++i) {
      const std::vector<std::string> cells = names_in(sample.lines[i].text, delimiter);
      const Index found =
          std::count_if(options_.columns.begin(), options_.columns.end(), [&](auto& column) {
            const auto* name = std::get_if<std::string>(&column);
            return name != nullptr && std::find(cells.begin(), cells.end(), *name) != cells.end();
          });
      if (found > most) best = i;
      most = std::max(most, found);
    }
    return best;
  }

  void find_header() {
    std::optional<std::size_t> header;
    if (options_.header != false) header = line_with_names();
    if (!header) {
      while (first_row < rows_.size() && !is_data(first_row) && is_title(first_row)) ++first_row;
      if (first_row == rows_.size()) refuse_line(0, "there is no table below this line");
      if (options_.header.value_or(!is_data(first_row))) header = first_row;
    }
    if (!header) {
      require_no_lost_header();
      return;
    }
    names = names_in(sample.lines[*header].text, delimiter);
    first_row = *header + 1;
    if (first_row == rows_.size()) width = std::ssize(names);
    const bool overflows = std::any_of(rows_.begin() + static_cast<Index>(first_row), rows_.end(),
                                       [this](auto& row) { return row.filled_end >= width; });
    if (std::ssize(names) < width && overflows) {
      refuse_line(*header, fmt::format("the header has {} names, but rows have {} columns; pass "
                                       "over it with skip={}, or give delimiter=",
                                       names.size(), width, sample.lines[*header].lines_through));
    }
    width = std::ssize(names);
  }

  /// "x" above "1,5" may be a title above two columns, or the name of one with decimal commas.
  void require_no_lost_header() const {
    if (first_row == 0 || width != 2 || delimiter != ',' || gap_after(first_row - 1)) return;
    if (options_.delimiter || options_.header || rows_[first_row - 1].cells != 1) return;
    for (std::size_t i = first_row; i < rows_.size(); ++i) {
      if (count_cells(sample.lines[i].text, ';').words > 0) return;
    }
    refuse_line(first_row,
                "this is ambiguous: give delimiter=\",\" for two columns below a title, or "
                "decimal=\",\" for one with decimal commas");
  }

  /// Columns at either edge that have neither a name nor a value are no part of the table.
  void find_edges() {
    if (names.empty()) return;
    Index end = 0;
    first = width;
    for (std::size_t i = first_row - 1; i < rows_.size(); ++i) {
      if (rows_[i].filled_end == 0) continue;
      first = std::min(first, rows_[i].first_filled);
      end = std::max(end, rows_[i].filled_end);
    }
    width = std::min(width, end);
    first = std::min(first, width);
  }

  const LoadOptions& options_;
  std::vector<CellCounts> rows_;
};

Index column_number(const TableFinder& table, const Column& column) {
  const std::string_view file = table.sample.file;
  if (const auto* number = std::get_if<Index>(&column)) {
    const Index count = table.width - table.first;
    if (*number < -count || *number >= count) {
      refuse("{}: has no column {}; its {} are numbered from 0", file, *number, count);
    }
    return *number + (*number < 0 ? table.width : table.first);
  }
  const auto& name = std::get<std::string>(column);
  const auto& names = table.names;
  if (names.empty()) refuse("{}: has no header with a column {}", file, io::quoted(name));
  const auto end = names.begin() + table.width;
  const auto found = std::find(names.begin() + table.first, end, name);
  if (found == end) {
    refuse("{}: has no column {}, only {}{}", file, io::quoted(name), listed(names),
           suggestion(name, {names.begin(), names.end()}));
  }
  if (std::find(found + 1, end, name) != end) {
    refuse("{}: has several columns {}; choose one by its number", file, io::quoted(name));
  }
  return found - names.begin();
}

std::vector<Index> choose_columns(const TableFinder& table, const std::vector<Column>& wanted) {
  std::vector<Index> columns;
  if (wanted.empty()) {
    columns.resize(static_cast<std::size_t>(table.width - table.first));
    std::iota(columns.begin(), columns.end(), table.first);
  }
  for (const Column& column : wanted) columns.push_back(column_number(table, column));
  return columns;
}

void require_valid(const File& file, const LoadOptions& options) {
  if (options.skip < 0) refuse("{}: skip= must not be negative", file.name());
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    refuse("{}: decimal= must be \".\" or \",\"", file.name());
  }
  const char delimiter = options.delimiter.value_or(',');
  if (std::isalnum(static_cast<unsigned char>(delimiter)) != 0 ||
      std::string_view("\"\r\n+-.").find(delimiter) != std::string_view::npos) {
    refuse("{}: {} cannot be the delimiter", file.name(), quoted({&delimiter, 1}));
  }
}

/// Counts the rows and marks places to start from. It parses the first rows too, so that a
/// mistaken dialect is refused at once.
Index index_rows(const File& file, const RowParser& parser, Contents& contents) {
  constexpr Index mark_spacing = 256 * kibibyte;
  constexpr Index bytes_to_parse = 64 * kibibyte;
  const Layout& layout = contents.layout;
  const bool can_seek =
      layout.extent.packing == Packing::plain && layout.encoding == Encoding::utf8;
  LineReader reader(file, layout);
  reader.skip_lines(layout.preamble);
  std::vector<std::byte> row(static_cast<std::size_t>(parser.row_bytes()));
  Index rows = 0;
  Index parsed = 0;
  for (Line line;;) {
    if (can_seek && (contents.marks.empty() ||
                     reader.offset() >= contents.marks.back().offset + mark_spacing)) {
      contents.marks.push_back({rows, reader.offset(), reader.lines_read()});
    }
    if (!reader.next_record(line, layout.csv.delimiter)) return rows;
    contents.longest_line = std::max(contents.longest_line, std::ssize(line.text));
    if (is_empty_row(line.text, layout.csv.delimiter)) continue;
    ++rows;
    if (parsed >= bytes_to_parse) continue;
    parser.parse(line, row.data());
    parsed += std::ssize(line.text);
  }
}

}  // namespace

TextColumns find_text_columns(const File& file, const Extent& extent) {
  const LoadOptions options;
  const TableFinder table(take_sample(file, text_layout(file, extent, Coding::csv), options),
                          options);
  TextColumns columns{.is_text =
                          std::vector<bool>(static_cast<std::size_t>(table.width - table.first))};
  if (!table.names.empty()) {
    columns.names.assign(table.names.begin() + table.first, table.names.begin() + table.width);
  }
  for (std::size_t row = table.first_row; row < table.sample.lines.size(); ++row) {
    CellCursor cells(table.sample.lines[row].text, table.delimiter);
    for (Index column = 0; column < table.width && !cells.done(); ++column) {
      const std::string_view cell = cells.take();
      if (column < table.first || cell.empty() || marks_missing(cell) || looks_numeric(cell))
        continue;
      columns.is_text[static_cast<std::size_t>(column - table.first)] = true;
    }
  }
  return columns;
}

Contents inspect_csv(const File& file, const Extent& extent, const LoadOptions& given) {
  require_valid(file, given);
  Contents contents{.layout = text_layout(file, extent, Coding::csv)};
  Layout& layout = contents.layout;
  CsvSample sample = take_sample(file, layout, given);
  LoadOptions options = given;
  // A comma that is the decimal mark is the delimiter too only where cells are quoted.
  if (options.decimal == ',' && !options.delimiter && find_delimiter(sample) == ',' &&
      std::none_of(sample.lines.begin(), sample.lines.end(), [](auto& line) {
        return line.text.find("\",") != std::string::npos ||
               line.text.find(",\"") != std::string::npos;
      })) {
    options.delimiter = ';';
  }
  const TableFinder table(std::move(sample), options);

  contents.columns = choose_columns(table, options.columns);
  std::vector<bool> is_read(static_cast<std::size_t>(table.width));
  for (const Index column : contents.columns) {
    const auto at = static_cast<std::size_t>(column);
    if (is_read[at]) refuse("{}: columns= has column {} twice", file.name(), column - table.first);
    is_read[at] = true;
    if (!table.names.empty()) contents.names.push_back(table.names[at]);
  }
  const char decimal = options.decimal
                           ? *options.decimal
                           : find_decimal(table.sample, table.first_row, table.delimiter, is_read);
  layout.dtype = options.dtype.value_or(DType::float64);
  layout.csv = {table.delimiter, decimal,     options.decimal.has_value(),
                table.first,     table.width, options.allow_na};
  layout.preamble =
      table.first_row == 0 ? options.skip : table.sample.lines[table.first_row - 1].lines_through;
  const Index rows = index_rows(file, RowParser(layout, contents.columns), contents);
  contents.shape = {rows, std::ssize(contents.columns)};
  return contents;
}

}  // namespace tegula::io
