#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tegula::job {

/// A byte's offset in a `Source`. Lines and columns are worked out only for an error.
using Position = std::uint32_t;

constexpr std::size_t longest_job_bytes = std::size_t{16} << 20U;

/// A job's text, without a byte order mark and with "\n" for every line end.
class Source {
 public:
  /// Refuses text that is too long, binary or UTF-16.
  Source(std::string_view text, std::string_view file_name);

  std::string_view text() const { return text_; }
  const std::string& file_name() const { return file_name_; }

  /// "file:line:column: cause", then the line, and a caret under `position`.
  std::string locate(Position position, std::string_view cause) const;
  [[noreturn]] void refuse_at(Position position, std::string_view cause) const;

 private:
  std::string text_;
  std::string file_name_;
  /// Lets traces and stall reports name this job's lines.
  std::shared_ptr<const void> explained_origins_;
};

/// Whether a byte of UTF-8 goes on with a character that an earlier byte began.
constexpr bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

std::size_t count_characters(std::string_view utf8);

/// The bytes of the first character. `utf8` must not be empty.
std::string_view first_character(std::string_view utf8);

}  // namespace tegula::job
