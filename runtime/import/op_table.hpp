#pragma once

#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "import/node_call.hpp"

// Each format's ops. A file of related ones ends like this:
//
//   void list_ops(OpList& ops) {
//     ops.add_call({"Relu", 1, {1, 1}}, "relu");
//     ops.add({"Softmax", 13, {1, 1}, "axis"}, [](const NodeCall& node) {
//       return softmax(node.tensor(0), node.integer("axis", -1));
//     });
//   }
//   const OpFamily family{"onnx", list_ops};

namespace tegula::import {

struct Node;
struct Model;

/// A node's outputs. Those past `NodeCall::output_count` are dropped, and too few are refused.
struct Results {
  Results(Tensor only) { tensors.push_back(std::move(only)); }
  Results(std::vector<Tensor> all) : tensors(std::move(all)) {}
  Results(std::initializer_list<Tensor> all) : tensors(all) {}

  std::vector<Tensor> tensors;
};

using OpFunction = std::function<Results(const NodeCall& node)>;

struct InputCount {
  std::size_t least = 0;
  std::size_t most = 0;
};
constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

/// Its texts must last as long as the program, as literals do.
struct OpSpec {
  std::string_view name;
  /// The oldest version that it serves. It serves later ones up to the next entry of its name.
  int since = 1;
  /// Of those given by position.
  InputCount inputs{};
  /// The attributes that it understands, with spaces between. Any other is refused at load.
  std::string_view attributes{};
  /// For the docs: what of the op is not supported, such as "no cubic mode".
  std::string_view limits{};
  /// If set, says at load what it cannot do for a node, such as "mode cubic", or else nothing.
  std::string (*objection)(const Node& node) = nullptr;
};

struct OpEntry {
  OpSpec spec;
  /// Empty for an op that the format's reader turns into something else.
  OpFunction function{};
  /// If set, a node is written as a call of this function of the job language on its inputs.
  std::string_view call{};
};

class OpList {
 public:
  void add(const OpSpec& spec, OpFunction function);
  /// An op with no attributes and one output, which is exactly `job_function(inputs…)`.
  void add_call(const OpSpec& spec, std::string_view job_function);

  std::vector<OpEntry> entries;
};

/// Adds ops to the table of the format of that name.
struct OpFamily {
  OpFamily(std::string_view format, void (*list_ops)(OpList&));
};

/// Sorted by name, and then by `since`.
const std::vector<OpEntry>& ops_of(std::string_view format);
/// Null if there is none.
const OpEntry* find_op(std::string_view format, std::string_view name, int version);

/// Runs a node as `onnx_op` does, and gives `output_count` tensors.
std::vector<Tensor> call_op(std::string_view format, const NodeCall& node);

/// All that keeps a model from being loaded, sorted: ops, versions, attributes and types.
std::vector<std::string> unsupported_in(const Model& model);

}  // namespace tegula::import
