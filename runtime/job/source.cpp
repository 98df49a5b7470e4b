#include "job/source.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/origins.hpp"
#include "base/sizes.hpp"

namespace tegula::job {
namespace {

/// One column per character, so that the caret lines up.
std::string displayed(std::string_view text) {
  std::string shown(text);
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7F; };
  std::replace_if(shown.begin(), shown.end(), is_control, ' ');
  return shown;
}

}  // namespace

Source::Source(std::string_view text, std::string_view file_name) : file_name_(file_name) {
  if (text.size() > longest_job_bytes) {
    refuse("{}: a job may be at most {} long; keep data in files, and load() them", file_name,
           describe_size(longest_job_bytes));
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    refuse("{}: the file is in UTF-16 or UTF-32; save it as UTF-8", file_name);
  }
  if (text.find('\0') != std::string_view::npos) {
    refuse("{}: the file holds zero bytes, so it is not a job in UTF-8", file_name);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text_.reserve(text.size());
  char previous = 0;
  for (const char byte : text) {
    if (byte != '\n' || previous != '\r') text_ += byte == '\r' ? '\n' : byte;
    previous = byte;
  }
  explained_origins_ = explain_origins(file_name_, text_);
}

std::string Source::locate(Position position, std::string_view cause) const {
  std::string_view before = text().substr(0, position);
  std::string_view after = text().substr(before.size());
  const auto line = std::count(before.begin(), before.end(), '\n') + 1;
  before.remove_prefix(before.rfind('\n') + 1);
  after = after.substr(0, after.find('\n'));
  const std::size_t column = count_characters(before) + 1;

  constexpr std::size_t reach = 100;  // Bytes shown on each side of the caret.
  before.remove_prefix(std::min(before.find_first_not_of(" \t"), before.size()));
  const bool cut_before = before.size() > reach;
  const bool cut_after = after.size() > reach;
  while (before.size() > reach) before.remove_prefix(first_character(before).size());
  std::size_t end = std::min(after.size(), reach);
  while (end < after.size() && continues_character(after[end])) ++end;

  const std::string left = (cut_before ? "..." : "") + displayed(before);
  return fmt::format("{}:{}:{}: {}\n    {}{}{}\n    {}^", file_name_, line, column, cause, left,
                     displayed(after.substr(0, end)), cut_after ? "..." : "",
                     std::string(count_characters(left), ' '));
}

void Source::refuse_at(Position position, std::string_view cause) const {
  throw Error(ErrorKind::bad_input, locate(position, cause));
}

std::size_t count_characters(std::string_view utf8) {
  const auto later_bytes = std::count_if(utf8.begin(), utf8.end(), continues_character);
  return utf8.size() - static_cast<std::size_t>(later_bytes);
}

std::string_view first_character(std::string_view utf8) {
  std::size_t length = 1;
  while (length < utf8.size() && continues_character(utf8[length])) ++length;
  return utf8.substr(0, length);
}

}  // namespace tegula::job
