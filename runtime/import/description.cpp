#include "import/description.hpp"

#include <fmt/format.h>

#include "base/sizes.hpp"
#include "import/op_table.hpp"

namespace tegula::import {
namespace {

using Lines = std::vector<std::string>;

/// "ids: int64 (-1, -1), as (batch, sequence)".
std::string line_of(const ModelPort& port) {
  std::string line =
      fmt::format("{}: {}", port.name, port.dtype ? name_of(*port.dtype) : "some type");
  if (!port.shape) return line + " of some shape";
  Shape lengths;
  Lines symbols;
  bool has_symbols = false;
  for (const Dimension& axis : *port.shape) {
    lengths.push_back(axis.length);
    std::string symbol = axis.length == -1 ? axis.symbol : std::string();
    if (axis.length == -1 && axis.most >= 0) {
      symbol += fmt::format("{}{} to {}", symbol.empty() ? "" : " from ", axis.least, axis.most);
    }
    has_symbols = has_symbols || !symbol.empty();
    symbols.push_back(symbol.empty() ? std::to_string(axis.length) : symbol);
  }
  line += " " + to_string(lengths);
  if (has_symbols) line += fmt::format(", as ({})", fmt::join(symbols, ", "));
  for (const Shape& shape : port.allowed_shapes) {
    line += (&shape == port.allowed_shapes.data() ? ", one of " : ", ") + to_string(shape);
  }
  return line;
}

Lines lines_of(const std::vector<ModelPort>& ports) {
  Lines lines;
  lines.reserve(ports.size());
  for (const ModelPort& port : ports) lines.push_back(line_of(port));
  return lines;
}

Lines constant_lines(const Model& model) {
  struct Totals {
    Index values = 0;
    double elements = 0;
    double bytes = 0;
  };
  std::map<DType, Totals> by_type;
  for (const auto& named : model.constants) {
    Totals& totals = by_type[named.second.dtype];
    ++totals.values;
    totals.elements += static_cast<double>(named.second.size());
    totals.bytes += static_cast<double>(named.second.byte_count());
  }
  Lines lines;
  lines.reserve(by_type.size());
  for (const auto& [dtype, totals] : by_type) {
    lines.push_back(fmt::format("{}: {}, with {:.0f} elements in {}", name_of(dtype), totals.values,
                                totals.elements, describe_size(static_cast<Index>(totals.bytes))));
  }
  return lines;
}

Lines op_lines(const Model& model) {
  std::map<std::string, Index> counts;
  for_each_node(model.nodes, [&counts](const Node& node) { ++counts[node.op]; });
  Lines lines;
  lines.reserve(counts.size());
  for (const auto& [op, count] : counts) lines.push_back(fmt::format("{}: {}", op, count));
  return lines;
}

}  // namespace

Description describe_model(const Format& format, const std::string& path) {
  const Model model = read_model(format, path);
  std::string headline = fmt::format("{}: {} model", path, format.title);
  for (const std::string& fact : model.facts) headline += ", " + fact;
  return {std::move(headline),
          {{"feeds", lines_of(model.inputs)},
           {"targets", lines_of(model.outputs)},
           {"constants", constant_lines(model)},
           {"ops", op_lines(model)},
           {"not supported", unsupported_in(model)}}};
}

}  // namespace tegula::import
