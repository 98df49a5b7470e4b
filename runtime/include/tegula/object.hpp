#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <tegula/tensor.hpp>

// A value of your own type. It travels and spills as bytes, in a tensor of shape () and type
// `DType::object`, which only your own ops look into.

namespace tegula {

namespace detail {
/// Throws unless `holds`.
void require_object_size(bool holds, std::size_t bytes);
std::vector<std::byte> object_bytes(Tensor object);
}  // namespace detail

/// Turns a `T` into bytes and back. Specialise it for a type that is not trivially copyable, nor a
/// string or vector of such a type.
template <class T>
struct ObjectCodec {
  static std::vector<std::byte> encode(const T& value) {
    std::span<const std::byte> bytes;
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes = std::as_bytes(std::span(&value, 1));
    } else {
      static_assert(std::is_trivially_copyable_v<typename T::value_type>, "specialise ObjectCodec");
      bytes = std::as_bytes(std::span(value));
    }
    return {bytes.begin(), bytes.end()};
  }

  static T decode(std::span<const std::byte> bytes) {
    T value{};
    if constexpr (std::is_trivially_copyable_v<T>) {
      detail::require_object_size(bytes.size() == sizeof(T), bytes.size());
      std::memcpy(&value, bytes.data(), sizeof(T));
    } else {
      detail::require_object_size(bytes.size() % sizeof(value[0]) == 0, bytes.size());
      value.resize(bytes.size() / sizeof(value[0]));
      if (!bytes.empty()) std::memcpy(value.data(), bytes.data(), bytes.size());
    }
    return value;
  }
};

/// A tensor that holds a copy of `value`.
template <class T>
Tensor from_object(const T& value) {
  return from_bytes(ObjectCodec<T>::encode(value), {}, DType::object);
}

/// Waits for the object. It must have been made from a `T`.
template <class T>
T to_object(Tensor object) {
  return ObjectCodec<T>::decode(detail::object_bytes(std::move(object)));
}

}  // namespace tegula
