#include "io/line_reader.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/fail.hpp"

namespace tegula::io {
namespace {

using namespace std::string_view_literals;

constexpr Index chunk_bytes = 64 * kibibyte;
/// UTF-8 takes at most three bytes for two of UTF-16.
constexpr Index decoded_chunk_bytes = chunk_bytes * 3 / 2 + 16;

struct EncodingName {
  Encoding encoding;
  std::string_view mark;
  const char* name;
};

constexpr std::array<EncodingName, 5> encodings{{
    {Encoding::utf8, "\xef\xbb\xbf"sv, "UTF-8"},
    {Encoding::utf32le, "\xff\xfe\0\0"sv, "UTF-32LE"},
    {Encoding::utf32be, "\0\0\xfe\xff"sv, "UTF-32BE"},
    {Encoding::utf16le, "\xff\xfe"sv, "UTF-16LE"},
    {Encoding::utf16be, "\xfe\xff"sv, "UTF-16BE"},
}};

const EncodingName& entry_for(Encoding encoding) {
  return *std::find_if(encodings.begin(), encodings.end(),
                       [encoding](auto& entry) { return entry.encoding == encoding; });
}

void put_text(std::byte*& bookmark, std::string_view text) {
  put(bookmark, text.size());
  bookmark = std::copy_n(reinterpret_cast<const std::byte*>(text.data()), text.size(), bookmark);
}

std::string_view get_text(const std::byte*& bookmark) {
  std::size_t size = 0;
  get(bookmark, size);
  bookmark += size;
  return {reinterpret_cast<const char*>(bookmark - size), size};
}

}  // namespace

void Line::refuse_at(const char* at, std::string_view why) const {
  Index line = number;
  Index column = 1;
  for (const char c : std::string_view(text.data(), at)) {
    if (c == '\n') {
      ++line;
      column = 1;
    } else if ((static_cast<unsigned char>(c) & 0xc0U) != 0x80U) {
      ++column;
    }
  }
  refuse("{}:{}:{}: {}", file, line, column, why);
}

Layout text_layout(const File& file, const Extent& extent, Coding coding) {
  Layout layout{.extent = extent, .coding = coding};
  const std::string start = ByteStream(file, extent).read(4);
  const auto marked = std::find_if(encodings.begin(), encodings.end(),
                                   [&](auto& entry) { return start.starts_with(entry.mark); });
  if (marked != encodings.end()) layout.encoding = marked->encoding;
  return layout;
}

LineReader::LineReader(const File& file, const Layout& layout, Index lines_before)
    : stream_(file, layout.extent),
      encoding_(layout.encoding),
      buffer_(2 * decoded_chunk_bytes),
      lines_read_(lines_before) {}

Index LineReader::decode(char* target, Index room) {
  const std::string chunk = stream_.read(chunk_bytes);
  ended_ = chunk.empty();
  undecoded_ += chunk;
  const char* const name = entry_for(encoding_).name;
  iconv_t converter = ::iconv_open("UTF-8", name);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    fail("{}: this system cannot convert {}", stream_.name(), name);
  }
  char* in = undecoded_.data();
  char* out = target;
  std::size_t in_left = undecoded_.size();
  auto out_left = static_cast<std::size_t>(room);
  ::iconv(converter, &in, &in_left, &out, &out_left);
  const bool invalid = in_left > 0 && (errno != EINVAL || ended_);
  ::iconv_close(converter);
  if (invalid) refuse("{}: is truncated or damaged: it is not valid {}", stream_.name(), name);
  undecoded_.erase(0, undecoded_.size() - in_left);
  return out - target;
}

/// Moves the unfinished line to the front, and reads one more chunk behind it.
void LineReader::refill() {
  if (begin_ > 0) std::copy(buffer_.begin() + begin_, buffer_.begin() + end_, buffer_.begin());
  end_ -= std::exchange(begin_, 0);
  if (end_ > longest_line) {
    refuse("{}:{}:1: the line is longer than {}, or a quote on it is never closed", stream_.name(),
           lines_read_ + 1, describe_size(longest_line));
  }
  const Index needed = end_ + decoded_chunk_bytes + line_padding;
  if (needed > std::ssize(buffer_)) buffer_.resize(static_cast<std::size_t>(needed));
  if (encoding_ == Encoding::utf8) {
    const Index got = stream_.read(buffer_.data() + end_, chunk_bytes);
    ended_ = got == 0;
    end_ += got;
  } else {
    end_ += decode(buffer_.data() + end_, decoded_chunk_bytes);
  }
  buffer_.data()[end_] = '\n';
  feed_at_ = return_at_ = quote_at_ = -1;
}

Index LineReader::find(char wanted, Index from, Index& known) const {
  if (known < from) {
    const void* found =
        std::memchr(buffer_.data() + from, wanted, static_cast<std::size_t>(end_ - from));
    known = found == nullptr ? end_ : static_cast<const char*>(found) - buffer_.data();
  }
  return known;
}

bool LineReader::starts_cell(Index at, char delimiter) const {
  if (at == begin_) return true;
  const char before = buffer_.data()[at - 1];
  return before == delimiter || ",;\t| "sv.find(before) != std::string_view::npos;
}

bool LineReader::scan(Line& line, bool quotes, char delimiter) {
  constexpr std::string_view mark = encodings.front().mark;
  if (lines_read_ == 0) {
    while (end_ - begin_ < std::ssize(mark) && !ended_) refill();
    const std::string_view start(buffer_.data() + begin_, buffer_.data() + end_);
    if (start.starts_with(mark)) begin_ += std::ssize(mark);
  }
  Index at = begin_;
  Index lines = 1;
  bool in_quotes = false;
  const auto finish = [&](Index next_begin) {
    line = {stream_.name(), {buffer_.data() + begin_, buffer_.data() + at}, lines_read_ + 1};
    lines_read_ += lines;
    begin_ = next_begin;
  };
  while (true) {
    at = std::min({find('\n', at, feed_at_), find('\r', at, return_at_),
                   quotes ? find('"', at, quote_at_) : end_});
    // What a character means can depend on the next one.
    if (at + 1 >= end_ && !ended_) {
      at -= begin_;
      refill();
      continue;
    }
    if (at == end_) break;
    const char found = buffer_.data()[at];
    const char following = at + 1 < end_ ? buffer_.data()[at + 1] : '\0';
    if (found == '"') {
      const bool doubled = in_quotes && following == '"';
      in_quotes = doubled || (!in_quotes && starts_cell(at, delimiter));
      at += doubled ? 2 : 1;
      continue;
    }
    const Index after = at + (found == '\r' && following == '\n' ? 2 : 1);
    if (!in_quotes) {
      finish(after);
      return true;
    }
    ++lines;
    at = after;
  }
  if (at == begin_) return false;
  finish(end_);
  if (in_quotes) line.refuse_at(line.text.data(), "a quote that opens here is never closed");
  return true;
}

void LineReader::skip_lines(Index count) {
  Line line;
  while (count > 0 && next(line)) --count;
}

// A vector that grows holds its old and its new contents for a moment.
Index LineReader::scratch_for(Index line_bytes) { return mebibyte + 3 * line_bytes; }

Index LineReader::bookmark_bytes() {
  constexpr Index counts_and_undecoded = 64;
  return ByteStream::bookmark_bytes() + decoded_chunk_bytes + counts_and_undecoded;
}

void LineReader::save(std::byte*& bookmark) const {
  ensure(end_ - begin_ <= decoded_chunk_bytes, "a reader is at most one chunk ahead");
  stream_.save(bookmark);
  put(bookmark, lines_read_);
  put_text(bookmark, undecoded_);
  put_text(bookmark, {buffer_.data() + begin_, buffer_.data() + end_});
}

void LineReader::restore(const std::byte*& bookmark) {
  stream_.restore(bookmark);
  get(bookmark, lines_read_);
  undecoded_ = get_text(bookmark);
  const std::string_view ahead = get_text(bookmark);
  end_ = std::copy(ahead.begin(), ahead.end(), buffer_.begin()) - buffer_.begin();
}

}  // namespace tegula::io
