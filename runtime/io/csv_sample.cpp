#include "io/csv_sample.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "io/csv_rows.hpp"
#include "io/numbers.hpp"
#include "io/quoting.hpp"

namespace tegula::io {
namespace {

/// How well a delimiter explains the sample's later lines, which are past any title.
enum class Fit : std::uint8_t { none, splits, finds_numbers, all_numbers };

Fit fit_of(const CsvSample& sample, char delimiter) {
  constexpr std::size_t most_lines = 16;
  const std::size_t count = std::min(most_lines, (sample.lines.size() + 1) / 2);
  std::size_t split = 0;
  std::size_t with_numbers = 0;
  std::size_t clean = 0;
  for (std::size_t i = sample.lines.size() - count; i < sample.lines.size(); ++i) {
    const CellCounts row = count_cells(sample.lines[i].text, delimiter);
    if (row.cells < 2) continue;
    ++split;
    if (row.numbers > 0) ++with_numbers;
    if (row.words == 0) ++clean;
  }
  if (2 * split < count || split == 0) return Fit::none;
  if (2 * clean >= count) return Fit::all_numbers;
  return 2 * with_numbers >= count ? Fit::finds_numbers : Fit::splits;
}

Index lines_of_numbers(const CsvSample& sample, char delimiter) {
  return std::count_if(sample.lines.begin(), sample.lines.end(),
                       [=](auto& line) { return splits_into_numbers(line.text, delimiter); });
}

}  // namespace

bool looks_numeric(std::string_view cell) {
  return is_number(cell, '.') || is_number(cell, ',') || has_thousands(cell, ',') ||
         has_thousands(cell, '.') || truth_in(cell).has_value();
}

bool splits_into_numbers(std::string_view record, char delimiter) {
  const CellCounts row = count_cells(record, delimiter);
  return row.cells > 1 && row.numbers > 0 && row.words == 0;
}

CsvSample take_sample(const File& file, const Layout& layout, const LoadOptions& options) {
  constexpr std::size_t most_lines = 200;
  constexpr Index enough_bytes = 4 * mebibyte;
  CsvSample sample{file.name(), {}};
  LineReader reader(file, layout);
  reader.skip_lines(options.skip);
  Index bytes = 0;
  Line line;
  while (sample.lines.size() < most_lines && (bytes < enough_bytes || sample.lines.size() < 2) &&
         reader.next_record(line, options.delimiter.value_or(','))) {
    if (line.text.find('\0') != std::string_view::npos) {
      refuse("{}: is neither text nor .npy, .npz, safetensors or IDX; UTF-16 text needs a BOM",
             file.name());
    }
    if (std::all_of(line.text.begin(), line.text.end(), is_blank)) continue;
    sample.lines.push_back({std::string(line.text), line.number, reader.lines_read()});
    bytes += std::ssize(line.text);
  }
  return sample;
}

CellCounts count_cells(std::string_view record, char delimiter) {
  CellCounts counts;
  Index missing = 0;
  for (CellCursor cells(record, delimiter); !cells.done(); ++counts.cells) {
    const std::string_view cell = cells.take();
    if (cell.empty()) continue;
    if (counts.filled_end == 0) counts.first_filled = counts.cells;
    counts.filled_end = counts.cells + 1;
    ++(looks_numeric(cell) ? counts.numbers : marks_missing(cell) ? missing : counts.words);
  }
  // Among words alone, "NA" is as likely a column's name.
  (counts.words > 0 && counts.numbers == 0 ? counts.words : counts.numbers) += missing;
  return counts;
}

Index usual_width(const std::vector<CellCounts>& rows) {
  const bool has_numbers =
      std::any_of(rows.begin(), rows.end(), [](auto& row) { return row.numbers > 0; });
  std::map<Index, Index> votes;
  for (const CellCounts& row : rows) {
    if (row.numbers > 0 || !has_numbers) ++votes[row.cells];
  }
  // Of equally common widths the widest wins: rows are more often cut short than overfilled.
  return std::max_element(votes.rbegin(), votes.rend(),
                          [](auto& a, auto& b) { return a.second < b.second; })
      ->first;
}

char find_delimiter(const CsvSample& sample) {
  char best = ',';
  Fit best_fit = Fit::none;
  for (const char delimiter : usual_delimiters) {
    Fit fit = fit_of(sample, delimiter);
    // Spaces also split "3 kg" and "1 234,5", so they need better evidence.
    if (delimiter == ' ' && fit != Fit::all_numbers && best_fit != Fit::none) fit = Fit::none;
    const bool ties = fit == best_fit && fit == Fit::all_numbers;
    if (fit > best_fit ||
        (ties && lines_of_numbers(sample, delimiter) > lines_of_numbers(sample, best))) {
      best = delimiter;
      best_fit = fit;
    }
  }
  return best;
}

char find_decimal(const CsvSample& sample, std::size_t first_row, char delimiter,
                  const std::vector<bool>& columns) {
  const char usual = delimiter == ';' ? ',' : '.';
  const char unusual = other_mark(usual);
  std::optional<std::pair<Line, std::string_view>> doubt;
  for (std::size_t i = first_row; i < sample.lines.size(); ++i) {
    CellCursor cells(sample.lines[i].text, delimiter);
    for (std::size_t column = 0; column < columns.size() && !cells.done(); ++column) {
      const std::string_view cell = cells.take();
      const std::size_t last_mark = cell.find_last_of(".,");
      if (!columns[column] || last_mark == std::string_view::npos) continue;
      const char mark = cell[last_mark];
      const char other = other_mark(mark);
      if (has_thousands(cell, other)) return mark;
      if (!is_number(cell, mark)) {
        if (has_thousands(cell, mark)) return other;
      } else if (mark == usual || !has_thousands(cell, mark)) {
        return mark;
      } else if (!doubt) {
        doubt = {sample.line(i), cell};
      }
    }
  }
  if (doubt) {
    doubt->first.refuse_at(
        doubt->second.data(),
        fmt::format("{} is ambiguous: give decimal=\"{}\" if it is a fraction, or decimal=\"{}\" "
                    "if '{}' groups thousands",
                    quoted(doubt->second), unusual, usual, unusual));
  }
  return usual;
}

}  // namespace tegula::io
