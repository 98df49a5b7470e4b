#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "import/compositions/windows.hpp"
#include "import/op_table.hpp"

// What several families of ONNX's ops read from their nodes in the same way.

namespace tegula::import::onnx {

/// The position among `names` of a text attribute, which by default is the first. Refuses another.
std::size_t choice(const NodeCall& node, std::string_view key,
                   std::initializer_list<std::string_view> names);

/// For a setting that was an attribute before it became an input.
inline Key either(const NodeCall& node, std::string_view attribute, std::size_t input) {
  return node.has(attribute) ? Key(attribute) : Key(input);
}

/// The distinct axes of `x` that `key` lists, counted from the start. By default all.
std::vector<Index> axes_in(const NodeCall& node, Key key, const Tensor& x);

/// Refuses a list of `given` entries that should have `count`.
void require_count(std::string_view what, std::size_t given, std::size_t count);

/// From all the starts, and then all the ends.
std::vector<Margin> margins_from(const std::vector<Index>& pads);
/// From `kernel_shape`, `strides`, `dilations`, `pads`, `auto_pad` and `ceil_mode`.
Window window_of(const NodeCall& node);

/// `result` in the type of the node's first input.
Tensor like_input(const NodeCall& node, Tensor result);

/// Objects to a type that Tegula lacks, in any attribute that names one.
std::string unknown_type(const Node& node);
/// An integer attribute of a node that is being loaded.
Index integer_of(const Node& node, std::string_view key, Index fallback);

}  // namespace tegula::import::onnx
