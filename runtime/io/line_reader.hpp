#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/sizes.hpp"
#include "io/contents.hpp"

namespace tegula::io {

constexpr Index longest_line = 16 * mebibyte;
constexpr Index line_padding = 8;

/// A line, or a CSV record of several where a quoted cell holds a line end.
struct Line {
  std::string_view file;
  std::string_view text;
  Index number = 0;  ///< From 1.

  /// Refuses the file, with the line and column of `at`, which points into `text`.
  [[noreturn]] void refuse_at(const char* at, std::string_view why) const;
};

/// The layout of a text file, with the encoding that its byte order mark gives.
Layout text_layout(const File& file, const Extent& extent, Coding coding);

/// Reads text as UTF-8 lines, whichever of LF, CRLF and CR ends them.
class LineReader {
 public:
  LineReader(const File& file, const Layout& layout, Index lines_before = 0);

  /// False at the end. `line` is good until the next call. A line end follows its text,
  /// and `line_padding` bytes from there on may be read.
  bool next(Line& line) { return next_plain(line, end_) || scan(line, false, 0); }
  /// As `next`, but a quote at the start of a cell keeps line ends inside the record.
  bool next_record(Line& line, char delimiter) {
    return next_plain(line, quote_at_) || scan(line, true, delimiter);
  }
  void skip_lines(Index count);

  Index lines_read() const { return lines_read_; }
  /// The file offset of the next line, for plain UTF-8.
  Index offset() const { return stream_.offset() - (end_ - begin_); }

  /// The most memory that reading lines of this length takes.
  static Index scratch_for(Index line_bytes);
  static Index bookmark_bytes();
  void save(std::byte*& bookmark) const;
  void restore(const std::byte*& bookmark);

 private:
  /// The quick way, for a line that ends in LF before `limit` and before any CR.
  bool next_plain(Line& line, Index limit) {
    limit = std::min(limit, return_at_);
    if (limit <= begin_) return false;
    const char* const start = buffer_.data() + begin_;
    const auto* const feed = static_cast<const char*>(
        std::memchr(start, '\n', static_cast<std::size_t>(limit - begin_)));
    if (feed == nullptr) return false;
    line = {stream_.name(), {start, feed}, ++lines_read_};
    begin_ += feed + 1 - start;
    return true;
  }
  bool scan(Line& line, bool quotes, char delimiter);
  Index find(char wanted, Index from, Index& known) const;
  bool starts_cell(Index at, char delimiter) const;
  void refill();
  Index decode(char* target, Index room);

  ByteStream stream_;
  Encoding encoding_;
  std::string undecoded_;  ///< The start of a character that a read cut in two.
  std::vector<char> buffer_;
  Index begin_ = 0;
  Index end_ = 0;
  bool ended_ = false;
  Index lines_read_;
  // Where the last search for each found one, so that no byte is searched twice.
  Index feed_at_ = -1;
  Index return_at_ = -1;
  Index quote_at_ = -1;
};

}  // namespace tegula::io
