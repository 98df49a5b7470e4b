#include "import/onnx/ports.hpp"

#include "base/fail.hpp"
#include "import/onnx/types.hpp"
#include "io/quoting.hpp"

namespace tegula::import::onnx {
namespace {

Dimension dimension_of(const schema::TensorShapeProto::Dimension& axis) {
  if (axis.has_dim_value()) return {std::max<Index>(axis.dim_value(), -1)};
  // Converters write these for lengths that they know nothing about.
  const std::string& symbol = axis.dim_param();
  const bool is_blank = symbol == "?" || symbol == "None" || symbol == "-1";
  return {-1, is_blank ? std::string() : symbol};
}

ModelPort port_from(const schema::ValueInfoProto& info, Model& model) {
  ModelPort port{info.name(), info.name()};
  const schema::TypeProto& type = info.type();
  if (type.has_sequence_type()) model.unsupported.insert("the type sequence");
  if (type.has_map_type()) model.unsupported.insert("the type map");
  if (type.has_optional_type()) model.unsupported.insert("the type optional");
  if (type.has_sparse_tensor_type()) model.unsupported.insert("the type sparse tensor");
  const Index code = type.tensor_type().elem_type();
  port.dtype = find_dtype(code);
  if (!port.dtype && code != 0) model.unsupported.insert("the type " + type_name(code));
  if (!type.tensor_type().has_shape()) return port;
  port.shape.emplace();
  for (const auto& axis : type.tensor_type().shape().dim())
    port.shape->push_back(dimension_of(axis));
  return port;
}

}  // namespace

void read_ports(const schema::GraphProto& graph, Model& model) {
  std::set<std::string_view> initialised;
  for (const auto& tensor : graph.initializer()) initialised.insert(tensor.name());
  for (const auto& sparse : graph.sparse_initializer()) initialised.insert(sparse.values().name());
  for (const schema::ValueInfoProto& info : graph.input()) {
    if (initialised.contains(info.name())) continue;
    model.inputs.push_back(port_from(info, model));
    if (!model.inputs.back().dtype && model.unsupported.empty()) {
      refuse("the input {} has no type", io::quoted(info.name()));
    }
  }
  std::set<std::string_view> given;
  for (const schema::ValueInfoProto& info : graph.output()) {
    if (given.insert(info.name()).second) model.outputs.push_back(port_from(info, model));
  }
}

}  // namespace tegula::import::onnx
