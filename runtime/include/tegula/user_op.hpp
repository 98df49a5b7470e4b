#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tegula/object.hpp>
#include <tegula/tensor.hpp>

namespace tegula {

/// What is known of a tensor before it is computed.
struct TensorType {
  Shape shape;
  DType dtype;
};

/// One tile of an operand or of the result, dense and row-major.
struct OpTile {
  Shape shape;
  Shape start;  ///< Where it lies in its tensor.
  DType dtype;
  std::span<std::byte> bytes;
};

/// One run of a user's kernel.
class OpCall {
 public:
  std::vector<OpTile> inputs;
  /// Starts with arbitrary contents.
  OpTile output;
  std::vector<double> parameters;
  /// The result, if that is an object.
  std::vector<std::byte> object;

  /// `Element` must be the tile's type.
  template <class Element>
  std::span<const Element> input(std::size_t index) const {
    return elements<const Element>(inputs.at(index));
  }
  template <class Element>
  std::span<Element> result() {
    return elements<Element>(output);
  }
  /// The operand, or the result, must be an object that is made from a `T`.
  template <class T>
  T input_object(std::size_t index) const {
    require(inputs.at(index), DType::object);
    return ObjectCodec<T>::decode(inputs[index].bytes);
  }
  template <class T>
  void set_result_object(const T& value) {
    require(output, DType::object);
    object = ObjectCodec<T>::encode(value);
  }

 private:
  static void require(const OpTile& tile, DType dtype);

  template <class Element>
  static std::span<Element> elements(const OpTile& tile) {
    require(tile, dtype_of<std::remove_const_t<Element>>());
    return {reinterpret_cast<Element*>(tile.bytes.data()), tile.bytes.size() / sizeof(Element)};
  }
};

/// One application of an op, as its gradient sees it.
struct OpGradient {
  std::vector<Tensor> operands;
  std::vector<double> parameters;
  Tensor result;
  Tensor gradient;  ///< That of the result.
};

/// An op that works tile by tile.
///
/// An operand's axes are its leading ones, which are cut into tiles, and then its `whole_axes`,
/// which the kernel always sees whole. Operands that have leading axes all have the same ones, and
/// the result starts with them too; any other operand, such as an object, goes to every task. An
/// object as the result is made by one task, which sees everything whole.
struct OpDefinition {
  /// Runs on any rank and thread, so it must not use tensors. What it throws reaches the caller.
  std::function<void(OpCall&)> kernel;
  /// For each operand, how many of its last axes are never cut; 0 where not given.
  std::vector<Index> whole_axes{};
  /// The result's shape and type; by default the first operand's. With no operands, every axis of
  /// the result is a leading one.
  std::function<TensorType(const std::vector<TensorType>&, const std::vector<double>& parameters)>
      result{};
  /// The gradient of each operand, in its shape, or a tensor with no value for one that has none.
  /// It runs on rank 0 and is written in tensor calls, which may apply other ops of the user's.
  std::function<std::vector<Tensor>(const OpGradient&)> gradient{};
};

/// Call it on every rank, in the same order, before the session starts.
void register_op(std::string_view name, OpDefinition definition);

/// Adds a registered op to the graph. `parameters` reach its kernel.
Tensor apply_op(std::string_view name, std::vector<Tensor> operands,
                const std::vector<double>& parameters = {});

}  // namespace tegula
