#include "import/coreml/ops/settings.hpp"

#include "base/fail.hpp"
#include "import/coreml/types.hpp"
#include "io/quoting.hpp"

namespace tegula::import::coreml {

DType dtype_setting(const NodeCall& node, const char* key, std::string_view fallback) {
  const std::string name = fallback.empty() ? node.text(key) : node.text(key, fallback);
  return computed_as(dtype_named(name.starts_with("fp") ? "float" + name.substr(2) : name));
}

DType number_type(const NodeCall& node, const char* key, DType fallback) {
  if (!node.has(key)) return fallback;
  const DType dtype = node.tensor(key).dtype();
  if (dtype == DType::boolean) return dtype;
  return is_floating(dtype) ? DType::float32 : DType::int32;
}

std::vector<Index> per_axis(const NodeCall& node, const char* key, const Tensor& x,
                            std::optional<Index> fallback) {
  std::vector<Index> list =
      fallback ? node.integers(key, Shape(x.shape().size(), *fallback)) : node.integers(key);
  if (list.size() != x.shape().size()) {
    refuse("'{}' has {} entries, but needs one for each axis of shape {}", key, list.size(),
           to_string(x.shape()));
  }
  return list;
}

std::vector<Margin> margins_in(const NodeCall& node, const char* key) {
  const std::vector<Index> list = node.integers(key, {});
  if (list.size() % 2 != 0) refuse("'{}' needs two entries an axis, not {}", key, to_string(list));
  std::vector<Margin> margins;
  for (std::size_t i = 0; i < list.size(); i += 2) margins.push_back({list[i], list[i + 1]});
  return margins;
}

void refuse_choice(std::string_view key, std::string_view given) {
  refuse("'{}' cannot be {}", key, io::quoted(given));
}

}  // namespace tegula::import::coreml
