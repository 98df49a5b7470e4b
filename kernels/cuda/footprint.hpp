#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/kernel.hpp"

namespace tegula::cuda {

/// The device memory that a task reads and writes.
class Footprint {
 public:
  Footprint(const KernelCall& call, TileBytes scratch)
      : read_(call.inputs.begin(), call.inputs.end()),
        written_(call.outputs.begin(), call.outputs.end()) {
    add_written(scratch);
  }

  void add_written(TileBytes range) { written_.push_back(range); }

  /// Whether the order of the two matters.
  bool conflicts_with(const Footprint& other) const {
    return meet(written_, other.written_) || meet(written_, other.read_) ||
           meet(read_, other.written_);
  }

 private:
  using Ranges = std::vector<TileBytes>;

  static bool meet(const Ranges& some, const Ranges& others) {
    const auto overlap = [](TileBytes a, TileBytes b) {
      constexpr std::less<> before;
      return a.size > 0 && b.size > 0 && before(a.data, b.data + b.size) &&
             before(b.data, a.data + a.size);
    };
    return std::find_first_of(some.begin(), some.end(), others.begin(), others.end(), overlap) !=
           some.end();
  }

  Ranges read_;
  Ranges written_;
};

}  // namespace tegula::cuda
