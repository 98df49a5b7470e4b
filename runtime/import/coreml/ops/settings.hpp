#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "import/compositions/padding.hpp"
#include "import/op_table.hpp"

// What the files of Core ML's table share. An op's version is the release of iOS that brought it.

namespace tegula::import::coreml {

constexpr InputCount no_operand{0, 0};
constexpr InputCount one_operand{1, 1};
constexpr InputCount two_operands{2, 2};
constexpr InputCount some_operands{1, any_number};

/// The type in which the type that a setting names, such as "fp16", is computed.
DType dtype_setting(const NodeCall& node, const char* key, std::string_view fallback = {});

/// The type of a number that may be written out: bool, int32 or float32.
DType number_type(const NodeCall& node, const char* key, DType fallback);

/// A list with an entry for each axis of `x`, which are all `fallback` if it is left out.
std::vector<Index> per_axis(const NodeCall& node, const char* key, const Tensor& x,
                            std::optional<Index> fallback = {});

/// A list of what comes before and after each axis, in turn.
std::vector<Margin> margins_in(const NodeCall& node, const char* key);

[[noreturn]] void refuse_choice(std::string_view key, std::string_view given);

template <class Meaning, std::size_t count>
using Choices = std::array<std::pair<std::string_view, Meaning>, count>;

/// What a setting's text means. The first choice is the default.
template <class Meaning, std::size_t count>
Meaning chosen(const NodeCall& node, const char* key, const Choices<Meaning, count>& choices) {
  const std::string given = node.text(key, choices[0].first);
  for (const auto& choice : choices) {
    if (choice.first == given) return choice.second;
  }
  refuse_choice(key, given);
}

}  // namespace tegula::import::coreml
