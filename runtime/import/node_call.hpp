#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/dynamic.hpp"

namespace tegula::import {

/// An input by its position, or an attribute by its name.
class Key {
 public:
  template <std::integral Position>
  Key(Position position) : position_(static_cast<std::size_t>(position)) {}
  Key(const char* name) : name_(name) {}
  Key(std::string_view name) : name_(name) {}

  /// "input 2", or "'strides'".
  std::string text() const;

 private:
  friend class NodeCall;
  std::size_t position_ = 0;
  std::string_view name_;
};

/// What a table's function sees of its node.
///
/// Inputs and attributes are read alike, so `integers("axes")` and `integers(1)` both work, whether
/// a list or a tensor stands there. Asking for a tensor's elements makes it *known*: see
/// exec/known.hpp. If it depends on a feed, every new value of that feed costs a specialisation, so
/// ask only for what shapes the work, and leave other operands as tensors.
///
/// Whatever is missing or of the wrong type is refused. Throw with `refuse` too: the file, the node
/// and the op are put before every message. Attributes and elements come from a file, so check
/// their counts and ranges before indexing with them.
class NodeCall {
 public:
  using Attributes = std::vector<std::pair<std::string, Dynamic>>;

  /// An input that is left out is `None`.
  NodeCall(std::string op, int version, std::vector<Dynamic> inputs, Attributes attributes = {},
           std::size_t output_count = 1);

  const std::string& op() const { return op_; }
  /// The opset that the model is stamped with.
  int version() const { return version_; }
  /// Each up to the last one that is not left out.
  std::size_t input_count() const { return inputs_.size(); }
  std::size_t output_count() const { return output_count_; }
  const Attributes& attributes() const { return attributes_; }

  bool has(Key key) const { return find(key) != nullptr; }
  /// Whether it is given, and its elements can be asked for at no cost in specialisations or
  /// gradients. False if in doubt, so it may only choose between two ways to one result.
  bool is_constant(Key key) const;

  /// A number or a list becomes a tensor of bool, int64 or float64.
  Tensor tensor(Key key) const;
  /// A tensor with no value if it is left out.
  Tensor optional_tensor(Key key) const;
  /// All inputs.
  std::vector<Tensor> tensors() const;

  /// A number, or the only element of a list or a tensor.
  Index integer(Key key) const;
  Index integer(Key key, Index fallback) const { return has(key) ? integer(key) : fallback; }
  double real(Key key) const;
  double real(Key key, double fallback) const { return has(key) ? real(key) : fallback; }
  bool flag(Key key, bool fallback = false) const { return has(key) ? real(key) != 0 : fallback; }

  /// A list, a lone number, or a tensor's elements in row-major order. Truth values are 0 and 1.
  std::vector<Index> integers(Key key) const;
  std::vector<Index> integers(Key key, std::vector<Index> fallback) const;
  std::vector<double> reals(Key key) const;
  std::vector<double> reals(Key key, std::vector<double> fallback) const;

  std::string text(Key key) const;
  std::string text(Key key, std::string_view fallback) const;
  std::vector<std::string> texts(Key key, std::vector<std::string> fallback) const;

 private:
  const Dynamic* find(Key key) const;
  const Dynamic& at(Key key) const;

  std::string op_;
  int version_;
  std::vector<Dynamic> inputs_;
  Attributes attributes_;
  std::size_t output_count_;
};

/// An axis of `x`, counted from the start. The node's op is named if there is no such axis.
Index axis_in(const NodeCall& node, const Tensor& x, Index axis);

/// The known elements of a tensor, in row-major order. Refuses a floating type.
std::vector<Index> known_integers(const Tensor& x);

}  // namespace tegula::import
