#include "session/record_files.hpp"

#include <filesystem>
#include <map>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "session/trace/text_file.hpp"

namespace tegula {

void settle_record_files(Options& options) {
  std::map<std::filesystem::path, std::string_view> taken;
  for (const auto& [option, given] : {std::pair{"stats", &options.stats},
                                      {"trace", &options.trace},
                                      {"report", &options.report}}) {
    if (!*given) continue;
    std::string& path = **given;
    watching::TextFile::require_writable(option, path);
    const std::filesystem::path absolute = std::filesystem::absolute(path);
    const auto [other, is_new] = taken.emplace(absolute.lexically_normal(), option);
    if (!is_new && !other->first.string().starts_with("/dev/")) {
      refuse("{}: {} is also the file for {}", option, path, other->second);
    }
    path = absolute;
  }
}

}  // namespace tegula
