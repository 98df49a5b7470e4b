#include "import/onnx/graph_reader.hpp"

#include <algorithm>
#include <tuple>

#include "base/fail.hpp"
#include "import/onnx/ports.hpp"
#include "io/quoting.hpp"

namespace tegula::import::onnx {
namespace {

using Attributes = std::map<std::string, schema::AttributeProto*>;
using Nodes = google::protobuf::RepeatedPtrField<schema::NodeProto>;
using Opsets = std::map<std::string, int>;
using Kind = schema::AttributeProto;

/// Both names stand for ONNX's own ops.
std::string domain_named(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

/// What names mean in the main graph, in a subgraph, or in one call of a function.
struct Scope {
  /// The graph around a subgraph.
  const Scope* outer = nullptr;
  /// The model's names for its values. The main graph keeps its own.
  std::unordered_map<std::string, std::string> names{};
  Opsets opsets{};
  /// Those of the call.
  Attributes attributes{};
  /// The function whose body it is.
  const schema::FunctionProto* function = nullptr;

  std::string resolve(const std::string& name) const {
    if (name.empty()) return name;
    if (const auto found = names.find(name); found != names.end()) return found->second;
    if (outer != nullptr) return outer->resolve(name);
    if (function == nullptr) return name;
    refuse("the function {} reads {}, which nothing defines", io::quoted(function->name()),
           io::quoted(name));
  }
};

/// The first files did not say which field of an attribute counts.
Kind::AttributeType kind_of(const schema::AttributeProto& attribute) {
  if (attribute.type() != Kind::UNDEFINED) return attribute.type();
  if (attribute.has_f()) return Kind::FLOAT;
  if (attribute.has_i()) return Kind::INT;
  if (attribute.has_s()) return Kind::STRING;
  if (attribute.has_t()) return Kind::TENSOR;
  if (attribute.has_g()) return Kind::GRAPH;
  if (attribute.floats_size() > 0) return Kind::FLOATS;
  return attribute.strings_size() > 0 ? Kind::STRINGS : Kind::INTS;
}

class GraphReader {
 public:
  GraphReader(schema::ModelProto& file, const std::string& path, Model& model)
      : model_(model), tensors_(model, path) {
    for (schema::FunctionProto& function : *file.mutable_functions()) {
      functions_.emplace(
          std::tuple(domain_named(function.domain()), function.name(), function.overload()),
          &function);
    }
    Scope main;
    // Files from before there were opsets.
    if (file.opset_import().empty()) main.opsets[""] = 1;
    take_opsets(file.opset_import(), main);
    schema::GraphProto& graph = *file.mutable_graph();
    read_contents(graph, main, model.nodes);
    read_ports(graph, model);
  }

 private:
  void take_opsets(const google::protobuf::RepeatedPtrField<schema::OperatorSetIdProto>& all,
                   Scope& scope) {
    for (const schema::OperatorSetIdProto& opset : all) {
      const std::string domain = domain_named(opset.domain());
      scope.opsets[domain] = static_cast<int>(std::clamp<Index>(opset.version(), 0, INT32_MAX));
      if (domain.empty() && opset.version() > newest_opset) {
        model_.unsupported.insert(fmt::format("opset {} (export the model with opset {} or lower)",
                                              opset.version(), newest_opset));
      }
    }
  }

  void rename(const std::string& name, Scope& scope) {
    if (!name.empty() && !scope.names.contains(name)) scope.names[name] = model_.fresh_name(name);
  }

  void rename_outputs(const Nodes& nodes, Scope& scope) {
    for (const schema::NodeProto& node : nodes) {
      for (const std::string& name : node.output()) rename(name, scope);
    }
  }

  void read_contents(schema::GraphProto& graph, const Scope& scope, std::vector<Node>& nodes) {
    for (schema::TensorProto& tensor : *graph.mutable_initializer()) {
      spend(1);
      Constant value = tensors_.read(tensor);
      value.is_weight = !value.shape.empty();
      tensors_.define(scope.resolve(tensor.name()), std::move(value));
    }
    for (schema::SparseTensorProto& sparse : *graph.mutable_sparse_initializer()) {
      define_sparse(scope.resolve(sparse.values().name()), sparse, nodes);
    }
    for (schema::NodeProto& node : *graph.mutable_node()) read_node(node, scope, nodes);
  }

  void define_sparse(const std::string& value, schema::SparseTensorProto& sparse,
                     std::vector<Node>& nodes) {
    spend(sparse.ByteSizeLong() / bytes_per_unit + 1);
    tensors_.define(value, sparse, nodes);
  }

  Branch read_branch(schema::GraphProto& graph, const Scope& outer) {
    Scope scope{&outer, {}, outer.opsets, outer.attributes};
    for (const auto& input : graph.input()) rename(input.name(), scope);
    // Only the bodies of loops have inputs, and those are never run.
    for (const auto& input : scope.names) {
      const auto is_initialised = [&](const auto& tensor) { return tensor.name() == input.first; };
      if (std::none_of(graph.initializer().begin(), graph.initializer().end(), is_initialised)) {
        tensors_.define(input.second, constant_of(DType::uint8, {0}, {}));
      }
    }
    for (const auto& tensor : graph.initializer()) rename(tensor.name(), scope);
    for (const auto& sparse : graph.sparse_initializer()) rename(sparse.values().name(), scope);
    rename_outputs(graph.node(), scope);
    spend(scope.names.size() + static_cast<std::size_t>(graph.output_size()) + 1);
    Branch branch;
    descend([&] { read_contents(graph, scope, branch.nodes); });
    for (const auto& output : graph.output())
      branch.outputs.push_back(scope.resolve(output.name()));
    return branch;
  }

  static Attributes attributes_of(schema::NodeProto& node, const Scope& scope) {
    Attributes all;
    for (schema::AttributeProto& own : *node.mutable_attribute()) {
      schema::AttributeProto* attribute = &own;
      if (!own.ref_attr_name().empty()) {
        const auto given = scope.attributes.find(own.ref_attr_name());
        if (given == scope.attributes.end()) continue;
        attribute = given->second;
      }
      if (!all.emplace(own.name(), attribute).second) {
        refuse("a node ({}) has the attribute {} twice", io::quoted(node.op_type()),
               io::quoted(own.name()));
      }
    }
    return all;
  }

  void read_node(schema::NodeProto& stored, const Scope& scope, std::vector<Node>& nodes) {
    const std::string domain = domain_named(stored.domain());
    Node node{stored.name(), domain.empty() ? stored.op_type() : domain + "." + stored.op_type()};
    for (const std::string& name : stored.input()) node.inputs.push_back(scope.resolve(name));
    for (const std::string& name : stored.output()) node.outputs.push_back(scope.resolve(name));
    spend(1 + node.inputs.size() + node.outputs.size() + node.name.size() / bytes_per_unit);
    const Attributes attributes = attributes_of(stored, scope);
    const auto function = functions_.find({domain, stored.op_type(), stored.overload()});
    if (function != functions_.end()) {
      return write_out(*function->second, node, {nullptr, {}, scope.opsets, attributes}, nodes);
    }
    const auto opset = scope.opsets.find(domain);
    if (opset == scope.opsets.end() && domain.empty()) refuse("it names no opset for ONNX's ops");
    node.version = opset == scope.opsets.end() ? 0 : opset->second;
    if (node.op == "Constant") return read_constant(node, attributes, nodes);
    if (node.op == "If") {
      read_choice(node, attributes, scope);
    } else {
      for (const auto& [name, attribute] : attributes) {
        node.attributes.emplace(name, read_attribute(*attribute, scope, node, nodes));
      }
    }
    nodes.push_back(std::move(node));
  }

  void read_choice(Node& node, const Attributes& attributes, const Scope& scope) {
    for (const char* name : {"then_branch", "else_branch"}) {
      const auto found = attributes.find(name);
      if (found == attributes.end() || !found->second->has_g() ||
          !found->second->g().input().empty()) {
        refuse("{} needs a graph with no inputs as its {}", label_of(node), name);
      }
      node.branches.push_back(read_branch(*found->second->mutable_g(), scope));
    }
  }

  Attribute read_attribute(schema::AttributeProto& attribute, const Scope& scope, Node& node,
                           std::vector<Node>& nodes) {
    const Kind::AttributeType kind = kind_of(attribute);
    if (kind != Kind::TENSOR && kind != Kind::GRAPH)
      spend(attribute.ByteSizeLong() / bytes_per_unit);
    switch (kind) {
      case Kind::FLOAT:
        return double{attribute.f()};
      case Kind::INT:
        return Index{attribute.i()};
      case Kind::STRING:
        return attribute.s();
      case Kind::FLOATS:
        return std::vector<double>(attribute.floats().begin(), attribute.floats().end());
      case Kind::INTS:
        return std::vector<Index>(attribute.ints().begin(), attribute.ints().end());
      case Kind::STRINGS:
        return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
      case Kind::TENSOR:
        return ValueName{
            model_.add_constant(attribute.name(), tensors_.read(*attribute.mutable_t()))};
      case Kind::SPARSE_TENSOR: {
        ValueName value{model_.fresh_name(attribute.name())};
        define_sparse(value.name, *attribute.mutable_sparse_tensor(), nodes);
        return value;
      }
      case Kind::GRAPH:
        node.branches.push_back(read_branch(*attribute.mutable_g(), scope));
        return std::string("a graph");
      default:
        // No op that is supported takes such an attribute, and none could mistake this for it.
        return std::string("a list of tensors or graphs, or a type");
    }
  }

  void read_constant(const Node& node, const Attributes& attributes, std::vector<Node>& nodes) {
    if (attributes.size() != 1 || node.outputs.size() != 1 || !node.inputs.empty()) {
      refuse("{} must have one attribute, one output and no input", label_of(node));
    }
    schema::AttributeProto& given = *attributes.begin()->second;
    const std::string& value = node.outputs.front();
    const Kind::AttributeType kind = kind_of(given);
    if (kind == Kind::SPARSE_TENSOR)
      return define_sparse(value, *given.mutable_sparse_tensor(), nodes);
    if (kind == Kind::TENSOR) return tensors_.define(value, tensors_.read(*given.mutable_t()));
    spend(given.ByteSizeLong() / bytes_per_unit);
    std::vector<float> reals(given.floats().begin(), given.floats().end());
    std::vector<Index> wholes(given.ints().begin(), given.ints().end());
    if (kind == Kind::FLOAT) return tensors_.define(value, constant_of<float>({given.f()}, {}));
    if (kind == Kind::INT) return tensors_.define(value, constant_of<Index>({given.i()}, {}));
    if (kind == Kind::FLOATS)
      return tensors_.define(value, constant_of(reals, {std::ssize(reals)}));
    if (kind != Kind::INTS) model_.unsupported.insert("the type string");
    tensors_.define(value, constant_of(wholes, {std::ssize(wholes)}));
  }

  void write_out(schema::FunctionProto& function, const Node& call, Scope scope,
                 std::vector<Node>& nodes) {
    if (std::ssize(call.inputs) > function.input_size() ||
        std::ssize(call.outputs) > function.output_size()) {
      refuse("{} has more inputs or outputs than its function", label_of(call));
    }
    scope.function = &function;
    take_opsets(function.opset_import(), scope);
    for (schema::AttributeProto& fallback : *function.mutable_attribute_proto()) {
      scope.attributes.emplace(fallback.name(), &fallback);
    }
    auto input = call.inputs.begin();
    for (const std::string& name : function.input()) {
      scope.names.emplace(name, input == call.inputs.end() ? std::string() : *input++);
    }
    auto name = function.output().begin();
    for (const std::string& output : call.outputs) {
      const std::string& own = *name++;
      // An output that is also an input, or another output, needs a node of its own.
      if (output.empty() || scope.names.emplace(own, output).second) continue;
      nodes.push_back({call.name, "clone", 0, {scope.resolve(own)}, {output}, {}, true});
    }
    rename_outputs(function.node(), scope);
    spend(scope.names.size() + scope.attributes.size() + scope.opsets.size());
    descend([&] {
      for (schema::NodeProto& node : *function.mutable_node()) read_node(node, scope, nodes);
    });
  }

  void descend(const std::function<void()>& read) {
    constexpr int deepest = 64;
    if (++depth_ > deepest) {
      refuse("its functions call each other in a cycle, or nest more than {} deep", deepest);
    }
    read();
    --depth_;
  }

  /// Functions that call each other can multiply a small file without bound.
  void spend(std::size_t units) {
    spent_ += units;
    if (spent_ > most_units) refuse("the graph, with its functions written out, is too large");
  }

  /// A unit is a node, a name or a few bytes of attributes. No job could hold more.
  static constexpr std::size_t most_units = 1'000'000;
  static constexpr std::size_t bytes_per_unit = 64;

  Model& model_;
  TensorReader tensors_;
  /// By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, schema::FunctionProto*> functions_;
  int depth_ = 0;
  std::size_t spent_ = 0;
};

}  // namespace

void read_graph(schema::ModelProto& file, const std::string& path, Model& model) {
  const GraphReader reader(file, path, model);
}

}  // namespace tegula::import::onnx
