#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "import/constant.hpp"

// A model as every format's reader gives it and patterns rewrite it. It is plain data, and needs no
// session. Each value has a name of any bytes, unique in the whole model, branches included. The
// empty name stands for an input or an output that is left out.

namespace tegula::import {

struct Dimension {
  /// -1 if it is free.
  Index length = -1;
  /// Free dimensions of inputs that have the same symbol must agree.
  std::string symbol{};
  /// The bounds of a free dimension of an input; -1 for none.
  Index least = 0;
  Index most = -1;
};

/// An input or an output.
struct ModelPort {
  /// That of the feed or the target.
  std::string name{};
  /// The value that it defines or gives out. Mostly the same.
  std::string value{};
  /// An output may lack either; it is then found by trying the model.
  std::optional<DType> dtype{};
  std::optional<std::vector<Dimension>> shape{};
  /// If there are any, an input must have one of these shapes.
  std::vector<Shape> allowed_shapes{};
};

/// An attribute that is a value of the model: a tensor attribute, or an input given by name.
struct ValueName {
  std::string name;

  bool operator==(const ValueName&) const = default;
};

using Attribute =
    std::variant<bool, Index, double, std::string, std::vector<Index>, std::vector<double>,
                 std::vector<std::string>, ValueName, std::vector<ValueName>>;

struct Node;

/// Its nodes may read the values around it.
struct Branch {
  std::vector<Node> nodes;
  std::vector<std::string> outputs{};
};

struct Node {
  /// For messages. It may be empty.
  std::string name{};
  /// An op of the format's table or, if `is_call`, a function of the job language.
  std::string op{};
  /// The opset that the model is stamped with.
  int version = 0;
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  std::map<std::string, Attribute, std::less<>> attributes{};
  /// It is written as `op(inputs…, attribute=…)`. With several outputs, that gives a tuple.
  bool is_call = false;
  /// None, or two: the node then gives the outputs of the first if the one element of `inputs[0]`
  /// is true at specialisation, and otherwise those of the second.
  std::vector<Branch> branches{};

  /// Null if it is missing or of another type.
  template <class T>
  const T* attribute(std::string_view key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
  }
};

struct Model {
  /// `Format::name`, and the path as it was given. `read_model` sets both.
  std::string format{};
  std::string path{};
  /// For `inspect`: "opset 17", "made by pytorch 2.1".
  std::vector<std::string> facts{};
  std::vector<ModelPort> inputs{};
  std::vector<ModelPort> outputs{};
  std::map<std::string, Constant> constants{};
  /// Weights that are to be trained. They are not constants, so no pattern may fold them.
  std::map<std::string, Constant> variables{};
  /// A reader may give them in any order. Patterns get each after those whose outputs it reads.
  std::vector<Node> nodes{};
  /// What the reader met and cannot take, such as "the type string of 'x'". Loading refuses these
  /// in one list with the ops that the table lacks, which a reader need not look for.
  std::set<std::string> unsupported{};
  /// How many names `fresh_name` has given.
  Index names_given = 0;

  /// Null unless the value is a constant.
  const Constant* constant(const std::string& value) const;
  /// A name like `hint` that no value has.
  std::string fresh_name(std::string_view hint);
  /// Adds a constant under a fresh name, and gives that.
  std::string add_constant(std::string_view hint, Constant value);
};

/// Visits each value that a node reads: inputs, attributes, and all that its branches read or give
/// out. It skips empty names.
void for_each_read(const Node& node, const std::function<void(const std::string&)>& visit);
/// Visits every node, those of branches too.
void for_each_node(const std::vector<Node>& nodes, const std::function<void(const Node&)>& visit);

/// How many inputs or outputs there are, up to the last one that is not left out.
std::size_t count_named(const std::vector<std::string>& values);

/// Whether it has two branches, a condition and nothing else. A reader may give an op that is not
/// supported any number of branches, so that the ops in them are looked at too.
bool is_choice(const Node& node);

/// "node '/layer1/Conv' (Conv)".
std::string label_of(const Node& node);

/// Puts the nodes in order, and keeps an order that is sound already. Refuses a cycle, a name that
/// is not defined or is defined twice, and two inputs or outputs of one name.
void sort_and_check(Model& model);
/// Drops the nodes and constants that no output needs. The nodes must be in order.
void drop_unused(Model& model);

}  // namespace tegula::import
