#include "io/binary_formats.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "io/quoting.hpp"

namespace tegula::io {

static_assert(std::endian::native == std::endian::little, "files are written as memory lies");

std::size_t choose_array(const File& file, const std::vector<std::string>& names,
                         const std::optional<std::string>& wanted) {
  if (names.empty()) refuse("{}: holds no array", file.name());
  if (!wanted) {
    if (names.size() == 1) return 0;
    refuse("{}: holds {} arrays; choose one with name=: {}", file.name(), names.size(),
           listed(names));
  }
  const auto found = std::find(names.begin(), names.end(), *wanted);
  if (found == names.end()) {
    refuse("{}: has no array {}, only {}{}", file.name(), io::quoted(*wanted), listed(names),
           suggestion(*wanted, {names.begin(), names.end()}));
  }
  return static_cast<std::size_t>(found - names.begin());
}

Index claimed_bytes(const File& file, const Shape& shape, DType dtype) {
  if (shape.size() > most_axes) {
    refuse("{}: its header claims {} axes; the limit is {}", file.name(), shape.size(), most_axes);
  }
  // Empty axes count as 1, so that they hide no absurd length beside them.
  Shape filled = shape;
  std::replace(filled.begin(), filled.end(), 0, 1);
  try {
    element_count(filled);
  } catch (const Error&) {
    refuse("{}: its header claims the impossible shape {}", file.name(), to_string(shape));
  }
  return element_count(shape) * size_of(dtype);
}

Index little_endian(std::string_view bytes) {
  Index value = 0;
  std::copy_n(bytes.data(), std::min(bytes.size(), sizeof value), reinterpret_cast<char*>(&value));
  return value;
}

}  // namespace tegula::io
