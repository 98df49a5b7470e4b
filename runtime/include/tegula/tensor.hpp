#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <tegula/enums.hpp>
#include <tegula/scalar.hpp>
#include <tegula/shape.hpp>

namespace tegula {

namespace detail {
struct History;
struct Node;
class Outcome;
}  // namespace detail

/// A result that is on its way to the host.
template <class T>
class Future;

/// A handle to an immutable dense value, whose tiles are spread over the ranks.
///
/// Copies are cheap. Functions take tensors by value and let go of them at once, so a temporary
/// never keeps a value in memory for the rest of its statement.
class Tensor {
 public:
  /// Holds no value. It stands for an argument that is left out, such as a bias; any other use but
  /// assignment is an error.
  Tensor() = default;

  /// Shapes and types are known at once: asking for them never waits.
  const Shape& shape() const;
  /// The length of one axis; a negative axis counts from the end.
  Index shape(Index axis) const;
  Index ndim() const;
  /// The number of elements.
  Index size() const;
  DType dtype() const;
  /// The shape of a whole tile. The last tile along an axis may be shorter.
  const Shape& tile_shape() const;
  bool has_value() const { return node_ != nullptr; }

  /// The same value with its axes reversed.
  Tensor T() const&;
  Tensor T() &&;
  /// Another handle to the value, which no later change to this one affects.
  Tensor clone() const { return *this; }
  /// Makes this handle, and no other, hold `value` in every element.
  void fill(Scalar value);

  /// Waits for the elements, in row-major order. `Element` must be the tensor's type.
  template <class Element>
  std::vector<Element> to_vector() const {
    return to_vector_async<Element>().get();
  }
  /// Starts the same read and returns at once.
  template <class Element>
  Future<std::vector<Element>> to_vector_async() const;
  /// Waits for the only element. `Element` must be the tensor's type.
  template <class Element>
  Element item() const {
    require_one_element();
    return to_vector<Element>().front();
  }
  /// Waits for the only element, whatever its type.
  Scalar item() const;
  /// Waits for the elements as they lie in memory, whatever their type.
  std::vector<std::byte> to_bytes() const;

 private:
  friend struct TensorAccess;
  void require_dtype(DType wanted) const;
  void require_one_element() const;
  /// `destination` must have room for every element.
  std::shared_ptr<detail::Outcome> start_read(std::shared_ptr<void> destination) const;

  std::shared_ptr<detail::Node> node_;
  /// How it came from tracked values, if it did.
  std::shared_ptr<const detail::History> history_;
};

namespace detail {
bool is_ready(const Outcome& outcome);
void wait_for(Outcome& outcome);
}  // namespace detail

template <class T>
class Future {
 public:
  /// Whether `get` would return, or throw, without waiting.
  bool ready() const { return detail::is_ready(*outcome_); }
  /// Waits, and hands the result over: call it once. Throws the error that the value met.
  T get() {
    detail::wait_for(*outcome_);
    return std::exchange(take_, nullptr)();
  }

 private:
  friend class Tensor;
  Future(std::shared_ptr<detail::Outcome> outcome, std::function<T()> take)
      : outcome_(std::move(outcome)), take_(std::move(take)) {}

  std::shared_ptr<detail::Outcome> outcome_;
  std::function<T()> take_;
};

template <class Element>
Future<std::vector<Element>> Tensor::to_vector_async() const {
  require_dtype(dtype_of<Element>());
  // std::vector<bool> packs its bits, so truth values arrive as bytes.
  using Stored = std::conditional_t<std::is_same_v<Element, bool>, unsigned char, Element>;
  auto stored = std::make_shared<std::vector<Stored>>(static_cast<std::size_t>(size()));
  return {start_read(std::shared_ptr<void>(stored, stored->data())), [stored] {
            if constexpr (std::is_same_v<Element, bool>) {
              return std::vector<bool>(stored->begin(), stored->end());
            } else {
              return std::move(*stored);
            }
          }};
}

/// A tensor with a copy of `bytes`, which hold its elements in row-major order.
Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype);

/// A tensor with a copy of `elements`, which are in row-major order.
template <class Element>
Tensor from_vector(const std::vector<Element>& elements, const Shape& shape) {
  if constexpr (std::is_same_v<Element, bool>) {
    const std::vector<unsigned char> bytes(elements.begin(), elements.end());
    return from_bytes(std::as_bytes(std::span(bytes)), shape, DType::boolean);
  } else {
    return from_bytes(std::as_bytes(std::span(elements)), shape, dtype_of<Element>());
  }
}

/// A tensor or a plain number: what elementwise functions take.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}
  Operand(Scalar number) : number_(number), is_number_(true) {}
  template <class T>
  requires std::is_arithmetic_v<T> Operand(T number) : Operand(Scalar(number)) {}

  /// If so, `number` gives it and `tensor` has no value.
  bool is_number() const { return is_number_; }
  Scalar number() const { return number_; }
  const Tensor& tensor() const { return tensor_; }
  Tensor take_tensor() { return std::move(tensor_); }

 private:
  Tensor tensor_;
  Scalar number_ = 0;
  bool is_number_ = false;
};

}  // namespace tegula
