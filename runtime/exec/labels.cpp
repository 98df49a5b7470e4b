#include "exec/labels.hpp"

#include <fmt/core.h>

namespace tegula::exec {

std::string locate(const job::Source& source, job::Position position, std::string_view cause) {
  constexpr std::string_view mark = "\n# ";
  const std::string_view text = source.text();
  if (!text.starts_with(labelled_heading)) return source.locate(position, cause);
  const std::size_t start = text.rfind(mark, position);
  if (start == std::string_view::npos) return fmt::format("{}: {}", source.file_name(), cause);
  const std::string_view rest = text.substr(start + mark.size());
  return fmt::format("{}: {}: {}", source.file_name(), rest.substr(0, rest.find('\n')), cause);
}

}  // namespace tegula::exec
