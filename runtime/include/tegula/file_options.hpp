#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <tegula/enums.hpp>
#include <tegula/shape.hpp>

namespace tegula {

/// A column of a CSV file: its name in the header, or its number from 0.
using Column = std::variant<Index, std::string>;

/// What a file leaves open. The fields after `dtype` are for CSV alone.
struct LoadOptions {
  std::optional<std::string> name{};  ///< Which array of an .npz or safetensors file.
  std::optional<DType> dtype{};       ///< The result's type. CSV is float64 without it.
  std::vector<Column> columns{};      ///< Which columns, in this order. Empty takes all.
  std::optional<bool> header{};       ///< Whether a row of names precedes the numbers.
  std::optional<char> delimiter{};    ///< ' ' stands for any run of spaces and tabs.
  std::optional<char> decimal{};      ///< '.' or ','.
  Index skip{};                       ///< Lines to pass over at the top.
  bool allow_na{};                    ///< Read `NA`, `NULL` and their kin as NaN.
};

struct SaveOptions {
  std::optional<std::string> name{};  ///< The key in a safetensors file; "tensor" without it.
};

}  // namespace tegula
