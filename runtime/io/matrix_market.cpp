#include "io/matrix_market.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "base/fail.hpp"
#include "io/binary_formats.hpp"
#include "io/characters.hpp"
#include "io/numbers.hpp"
#include "io/quoting.hpp"

namespace tegula::io {
namespace {

constexpr std::string_view banner = "%%matrixmarket";

/// Walks over the words of a line.
class LineWords {
 public:
  explicit LineWords(const Line& line) : line_(line), at_(line.text.begin()) {}

  /// Empty at the end of the line.
  std::string_view next() {
    const char* const start = std::find_if_not(at_, line_.text.end(), is_blank);
    at_ = std::find_if(start, line_.text.end(), is_blank);
    return {start, at_};
  }

  /// Where the next word is among `choices`, whatever its case.
  std::size_t choice(const std::vector<std::string>& choices) {
    const std::string_view word = next();
    const auto found = std::find(choices.begin(), choices.end(), lowered(word));
    if (found == choices.end()) refuse_word(word, "one of " + listed(choices));
    return static_cast<std::size_t>(found - choices.begin());
  }

  Index count(std::string_view what, Index least = 0, Index most = INT64_MAX) {
    const std::string_view word = next();
    Index value = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
    if (error != std::errc() || end != word.end()) refuse_word(word, what);
    if (value < least || value > most) {
      refuse_word(word, fmt::format("{} from {} to {}", what, least, most));
    }
    return value;
  }

  void element(DType dtype, void* target) {
    const std::string_view word = next();
    if (!parse_element(word, '.', dtype, static_cast<std::byte*>(target))) {
      refuse_word(word, is_floating(dtype) ? "a number" : "an integer of 64 bits");
    }
  }

  void finish() {
    const std::string_view word = next();
    if (!word.empty() && word.front() != '%') refuse_word(word, "the end of the line");
  }

 private:
  [[noreturn]] void refuse_word(std::string_view word, std::string_view wanted) const {
    line_.refuse_at(word.data(), fmt::format("expected {}, but found {}", wanted,
                                             word.empty() ? "nothing" : quoted(word)));
  }

  const Line& line_;
  const char* at_;
};

bool next_filled(LineReader& reader, Line& line, bool skips_comments = true) {
  while (reader.next(line)) {
    const auto start = std::find_if_not(line.text.begin(), line.text.end(), is_blank);
    if (start != line.text.end() && !(skips_comments && *start == '%')) return true;
  }
  return false;
}

void read_banner(const Line& line, Layout& layout) {
  LineWords words(line);
  if (lowered(words.next()) != banner) {
    line.refuse_at(line.text.data(), "a Matrix Market file starts with %%MatrixMarket");
  }
  MarketDialect& market = layout.market;
  words.choice({"matrix"});
  market.coordinate = words.choice({"array", "coordinate"}) == 1;
  std::vector<std::string> fields{"real", "double", "integer", "unsigned-integer"};
  if (market.coordinate) fields.emplace_back("pattern");
  constexpr std::array types{DType::float64, DType::float64, DType::int64, DType::uint64,
                             DType::float64};
  const std::size_t field = words.choice(fields);
  layout.dtype = types.at(field);
  market.pattern = fields[field] == "pattern";
  // A real Hermitian matrix is symmetric.
  constexpr std::array symmetries{Symmetry::general, Symmetry::symmetric, Symmetry::skew,
                                  Symmetry::symmetric};
  market.symmetry =
      symmetries.at(words.choice({"general", "symmetric", "skew-symmetric", "hermitian"}));
}

/// How far below the diagonal each column of a stored triangle starts.
Index triangle_gap(const MarketDialect& market) {
  return market.symmetry == Symmetry::skew ? 1 : 0;
}

void read_sizes(const File& file, const Line& line, MarketDialect& market) {
  LineWords words(line);
  market.rows = words.count("a count of rows");
  market.columns = words.count("a count of columns");
  if (market.coordinate) market.entries = words.count("a count of entries");
  words.finish();
  if (market.symmetry != Symmetry::general && market.rows != market.columns) {
    line.refuse_at(line.text.data(), "a symmetric or skew-symmetric matrix must be square");
  }
  claimed_bytes(file, {market.rows, market.columns}, DType::float64);
  if (market.coordinate) return;
  const Index side = market.rows - triangle_gap(market);
  market.entries =
      market.symmetry == Symmetry::general ? market.rows * market.columns : side * (side + 1) / 2;
}

void read_entry(const Line& line, const Layout& layout, MarketEntry& entry) {
  const MarketDialect& market = layout.market;
  LineWords words(line);
  if (market.coordinate) {
    entry.row = words.count("a row", 1, market.rows) - 1;
    entry.column = words.count("a column", 1, market.columns) - 1;
  }
  if (market.pattern) {
    entry.bits = std::bit_cast<std::uint64_t>(1.0);
  } else {
    words.element(layout.dtype, &entry.bits);
  }
  words.finish();
}

/// The place of the value that follows `done` others in a stored triangle.
MarketEntry triangle_place(const MarketDialect& market, Index done) {
  MarketEntry place{triangle_gap(market), 0, 0};
  while (place.row < market.rows && done >= market.rows - place.row) {
    done -= market.rows - place.row;
    place = {place.row + 1, place.column + 1, 0};
  }
  place.row += done;
  return place;
}

}  // namespace

bool has_market_banner(const File& file, const Extent& extent) {
  LineReader reader(file, text_layout(file, extent, Coding::market_values));
  Line line;
  return next_filled(reader, line, false) && lowered(LineWords(line).next()) == banner;
}

Contents inspect_market(const File& file, const Extent& extent) {
  Contents contents{.layout = text_layout(file, extent, Coding::market_entries)};
  Layout& layout = contents.layout;
  const MarketDialect& market = layout.market;
  LineReader reader(file, layout);
  Line line;
  if (!next_filled(reader, line, false)) refuse("{}: is empty", file.name());
  read_banner(line, layout);
  if (!next_filled(reader, line)) refuse("{}: is truncated within its header", file.name());
  read_sizes(file, line, layout.market);
  layout.preamble = reader.lines_read();
  contents.shape = {market.rows, market.columns};
  if (!market.coordinate && market.symmetry == Symmetry::general) {
    layout.coding = Coding::market_values;
    contents.column_major = true;
  }

  constexpr Index entries_to_parse = 4096;
  Index entries = 0;
  for (MarketEntry entry{}; next_filled(reader, line); ++entries) {
    if (entries == market.entries) {
      line.refuse_at(line.text.data(),
                     fmt::format("the header claims {} entries, but there are more", entries));
    }
    if (entries < entries_to_parse) read_entry(line, layout, entry);
    contents.longest_line = std::max(contents.longest_line, std::ssize(line.text));
  }
  if (entries < market.entries) {
    refuse("{}:{}:1: is truncated: its header claims {} entries, but it holds {}", file.name(),
           reader.lines_read() + 1, market.entries, entries);
  }
  return contents;
}

void read_market(LineReader& reader, const Layout& layout, Index done, Index count,
                 std::byte* target) {
  const MarketDialect& market = layout.market;
  const bool is_triangle = !market.coordinate && layout.coding == Coding::market_entries;
  MarketEntry entry = is_triangle ? triangle_place(market, done) : MarketEntry{};
  Line line;
  for (Index i = 0; i < count; ++i) {
    if (!next_filled(reader, line)) fail("a Matrix Market file was changed after it was loaded");
    read_entry(line, layout, entry);
    if (layout.coding == Coding::market_values) {
      put(target, entry.bits);
      continue;
    }
    put(target, entry);
    if (is_triangle && ++entry.row == market.rows)
      entry.row = ++entry.column + triangle_gap(market);
  }
}

std::string market_header(DType dtype, Index rows, Index columns) {
  const std::string_view field = is_floating(dtype)       ? "real"
                                 : dtype == DType::uint64 ? "unsigned-integer"
                                                          : "integer";
  return fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n", field, rows, columns);
}

}  // namespace tegula::io
