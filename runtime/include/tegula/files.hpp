#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <tegula/tensor.hpp>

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
};

struct SaveOptions {
  std::optional<std::string> name{};  ///< The key in a safetensors file; "tensor" without it.
};

/// The array in an .npy, .npz, safetensors, IDX, Matrix Market or CSV file, gzipped or not.
/// A pattern with `*`, `?` or `[` joins its matches on axis 0, in natural order.
///
/// Waits for earlier saves and learns the shape; tiles are read when they are needed. The value
/// stays what it was if `save` replaces the file, and any other change to the file is an error.
Tensor load(const std::string& path, const LoadOptions& options = {});

/// The arrays of several files or patterns, joined on axis 0 in the order given.
Tensor load_all(const std::vector<std::string>& paths, const LoadOptions& options = {});

/// Writes `x` in the format that the path ends in: .npy, .safetensors, .mtx, .csv or .tsv.
/// Returns before it is written. The file appears whole or not at all, in program order.
void save(const std::string& path, Tensor x, const SaveOptions& options = {});

}  // namespace tegula
