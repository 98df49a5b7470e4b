#include "base/origins.hpp"

#include <algorithm>
#include <mutex>

namespace tegula {
namespace {

std::mutex registry_mutex;
std::vector<std::shared_ptr<const JobText>> registered;

}  // namespace

JobText::JobText(std::string_view file, std::string_view text) : file_(file), text_(text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n') line_starts_.push_back(i + 1);
  }
}

JobLine JobText::line_of(Origin origin) const {
  if (origin == 0 || origin > text_.size()) return {};
  const auto next = std::upper_bound(line_starts_.begin(), line_starts_.end(), origin - 1);
  std::string_view line = std::string_view(text_).substr(*(next - 1));
  line = line.substr(0, line.find('\n'));
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));

  constexpr std::size_t longest = 160;
  std::size_t end = std::min(line.size(), longest);
  // Never inside a character of UTF-8.
  while (end < line.size() && (static_cast<unsigned char>(line[end]) & 0xC0U) == 0x80U) ++end;
  return {file_, static_cast<std::size_t>(next - line_starts_.begin()),
          std::string(line.substr(0, end)) + (end < line.size() ? "..." : "")};
}

std::shared_ptr<const void> explain_origins(std::string_view file, std::string_view text) {
  const auto job = std::make_shared<const JobText>(file, text);
  const std::lock_guard lock(registry_mutex);
  registered.push_back(job);
  return {job.get(), [job](const JobText* /*unused*/) {
            const std::lock_guard withdrawing(registry_mutex);
            std::erase(registered, job);
          }};
}

std::shared_ptr<const JobText> current_job_text() {
  const std::lock_guard lock(registry_mutex);
  return registered.empty() ? nullptr : registered.back();
}

}  // namespace tegula
