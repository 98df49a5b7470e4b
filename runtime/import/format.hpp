#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "import/model.hpp"

namespace tegula::import {

/// A kind of file or folder that holds a model.
struct Format {
  /// "onnx". Its table's ops are called in jobs as `onnx_op(…)`.
  std::string_view name;
  /// "ONNX".
  std::string_view title;
  /// Whether the path is meant as such a model, by its name or else by a glance at its content. It
  /// must not take a job, a Tegula package, a checkpoint or a data file, and throws nothing.
  bool (*recognises)(const std::string& path);
  /// Needs no session, and reads no weights that lie in other files. Refuses damage; `read_model`
  /// puts the path before the message.
  Model (*read)(const std::string& path);
};

/// Adds a format: `const FormatEntry entry{{"onnx", "ONNX", recognises, read}};`.
struct FormatEntry {
  explicit FormatEntry(const Format& format);
};

/// By name, from Z to A, whatever the order of linking.
const std::vector<Format>& all_formats();
/// Null if no format recognises the path.
const Format* format_of(const std::string& path);

/// The model, sorted and checked. It may still hold what is unsupported.
Model read_model(const Format& format, const std::string& path);

}  // namespace tegula::import
