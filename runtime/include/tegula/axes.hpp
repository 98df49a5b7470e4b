#pragma once

#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include <tegula/shape.hpp>

namespace tegula {

/// One axis, several as `{0, 2}`, or by default all. A negative axis counts from the end.
class Axes {
 public:
  Axes() = default;
  Axes(Index axis) : listed_(std::in_place, 1, axis) {}
  Axes(std::initializer_list<Index> axes) : listed_(axes) {}
  Axes(std::vector<Index> axes) : listed_(std::move(axes)) {}

  /// Nothing if it stands for all.
  const std::optional<std::vector<Index>>& listed() const { return listed_; }

 private:
  std::optional<std::vector<Index>> listed_;
};

}  // namespace tegula
