#include "import/onnx/ops/reading.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <tegula/elementwise.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/model.hpp"
#include "import/onnx/types.hpp"
#include "ops/layout.hpp"

namespace tegula::import::onnx {

std::size_t choice(const NodeCall& node, std::string_view key,
                   std::initializer_list<std::string_view> names) {
  const std::string given = node.text(key, *names.begin());
  const auto* found = std::find(names.begin(), names.end(), given);
  if (found == names.end()) refuse("{} '{}' is none of {}", key, given, fmt::join(names, ", "));
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<Index> axes_in(const NodeCall& node, Key key, const Tensor& x) {
  if (!node.has(key)) return axes_between(0, x.ndim());
  const auto axes = distinct_axes(node.op(), node.integers(key), x.shape().size());
  return {axes.begin(), axes.end()};
}

void require_count(std::string_view what, std::size_t given, std::size_t count) {
  if (given != count) refuse("{} must have {} entries, not {}", what, count, given);
}

std::vector<Margin> margins_from(const std::vector<Index>& pads) {
  if (pads.size() % 2 != 0) refuse("pads {} must be two for each axis", to_string(pads));
  std::vector<Margin> margins(pads.size() / 2);
  for (std::size_t i = 0; i < margins.size(); ++i) margins[i] = {pads[i], pads[margins.size() + i]};
  return margins;
}

Window window_of(const NodeCall& node) {
  Window window{node.integers("kernel_shape", {}), node.integers("strides", {}),
                node.integers("dilations", {})};
  const std::string padding = node.text("auto_pad", "");
  if (padding.empty() || padding == "NOTSET") {
    window.margins = margins_from(node.integers("pads", {}));
    window.ceil_mode = node.flag("ceil_mode");
  } else {
    window.auto_pad =
        static_cast<AutoPad>(choice(node, "auto_pad", {"VALID", "SAME_UPPER", "SAME_LOWER"}));
  }
  return window;
}

Tensor like_input(const NodeCall& node, Tensor result) {
  return astype(std::move(result), node.tensor(0).dtype());
}

std::string unknown_type(const Node& node) {
  for (const char* key : {"to", "dtype", "output_dtype", "output_datatype", "stash_type"}) {
    const Index code = integer_of(node, key, 0);
    if (code != 0 && !find_dtype(code)) return "the type " + type_name(code);
  }
  return {};
}

Index integer_of(const Node& node, std::string_view key, Index fallback) {
  const auto* number = node.attribute<Index>(key);
  return number != nullptr ? *number : fallback;
}

}  // namespace tegula::import::onnx
