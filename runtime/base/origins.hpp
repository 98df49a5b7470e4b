#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.hpp"

namespace tegula {

/// The line of a job on which a call stands.
struct JobLine {
  std::string file{};
  /// From 1; 0 if there is no such line.
  std::size_t number = 0;
  /// Without its indent, and cut short if it is very long.
  std::string text{};
};

/// What origins mean: each is one more than an offset into a job's text.
class JobText {
 public:
  JobText(std::string_view file, std::string_view text);

  JobLine line_of(Origin origin) const;

 private:
  std::string file_;
  std::string text_;
  std::vector<std::size_t> line_starts_{0};
};

/// Says that origins refer to this job for as long as the result is held, and no newer one is.
std::shared_ptr<const void> explain_origins(std::string_view file, std::string_view text);
/// Null outside jobs. Any thread may ask.
std::shared_ptr<const JobText> current_job_text();

}  // namespace tegula
