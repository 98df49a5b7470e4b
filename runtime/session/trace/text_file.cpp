#include "session/trace/text_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"

namespace tegula::watching {
namespace {

/// Zero if `path` could be written, and otherwise why not.
int obstacle_to_writing(const std::string& path) {
  if (std::FILE* probe = std::fopen(path.c_str(), "wxe")) {
    std::fclose(probe);
    std::remove(path.c_str());
    return 0;
  }
  if (errno != EEXIST) return errno;
  std::error_code unknown;
  if (std::filesystem::is_directory(path, unknown)) return EISDIR;
  return access(path.c_str(), W_OK) == 0 ? 0 : errno;
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string quoted;
  for (const char character :
       nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {
    if (character == '<') {
      quoted += "\\u003c";
    } else {
      quoted += character;
    }
  }
  return quoted;
}

void TextFile::require_writable(std::string_view option, const std::string& path) {
  if (const int obstacle = obstacle_to_writing(path)) {
    refuse("{}: cannot write {}: {}", option, path, describe_errno(obstacle));
  }
}

TextFile::TextFile(std::string_view option, const std::string& path)
    : option_(option), path_(path), stream_(std::fopen(path.c_str(), "we")) {
  if (stream_ == nullptr) fail_to_write();
}

TextFile::~TextFile() {
  if (stream_ != nullptr) std::fclose(stream_);
}

void TextFile::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stream_) != text.size()) fail_to_write();
}

void TextFile::close() {
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) fail_to_write();
}

void TextFile::fail_to_write() const {
  fail("{}: cannot write {}: {}", option_, path_, describe_errno(errno));
}

}  // namespace tegula::watching
