#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string>
#include <string_view>

namespace tegula::watching {

/// A string in JSON, in quotes. It is ASCII and has no `<`, so it may stand inside an HTML script
/// element. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// The file that an option names. Its errors start with that option.
class TextFile {
 public:
  /// Refuses a path that could not be written, and leaves it as it is.
  static void require_writable(std::string_view option, const std::string& path);

  TextFile(std::string_view option, const std::string& path);
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;
  ~TextFile();

  void write(std::string_view text);
  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(fmt::vformat(format, fmt::make_format_args(arguments...)));
  }
  void close();

 private:
  [[noreturn]] void fail_to_write() const;

  std::string_view option_;
  std::string path_;
  std::FILE* stream_;
};

}  // namespace tegula::watching
