#include "io/quoting.hpp"

#include <fmt/core.h>

namespace tegula::io {

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string shown;
  for (const char c : text.substr(0, longest)) {
    const auto code = static_cast<unsigned char>(c);
    shown += code < ' ' || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, c);
  }
  return shown + (text.size() > longest ? "..." : "");
}

std::string quoted(std::string_view text) { return fmt::format("'{}'", excerpt(text)); }

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most = 12;
  std::string list;
  for (std::size_t i = 0; i < names.size() && i < most; ++i) {
    list += (i > 0 ? ", " : "") + io::quoted(names[i]);
  }
  return names.size() > most ? fmt::format("{} and {} more", list, names.size() - most) : list;
}

}  // namespace tegula::io
