#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <tegula/tensor.hpp>

namespace tegula {

struct Dynamic;

struct None {};
struct Ellipsis {};

/// `start:stop:step`.
struct SliceLiteral {
  std::optional<Index> start{};
  std::optional<Index> stop{};
  std::optional<Index> step{};
};

struct Sequence {
  std::vector<Dynamic> items;
  bool is_tuple = false;
};

/// A value as a job, or another dynamically typed caller, holds it.
struct Dynamic : std::variant<None, bool, Index, double, std::string, Tensor, Sequence,
                              SliceLiteral, Ellipsis> {
  using variant::variant;

  template <class T>
  const T* as() const {
    return std::get_if<T>(this);
  }
  template <class T>
  T* as() {
    return std::get_if<T>(this);
  }
};

}  // namespace tegula
