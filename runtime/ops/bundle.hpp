#pragma once

#include <vector>

#include <tegula/tensor.hpp>

#include "ops/delivery.hpp"

// One node that makes several values. The node itself is a *bundle*, whose tiles are those of all
// its parts. Each part is an ordinary value that takes its tiles out of the bundle, so the tiles of
// a part that nobody reads are freed as they are delivered.

namespace tegula {

struct Part {
  DType dtype;
  Grid grid;
};

/// Adds a bundle of the `compute` op `op`, and returns its parts. The rule finds `attributes` with
/// `step().unpacked`, as usual, but must take types and grids from a `Bundle` or its operands.
/// It places each task by `TaskHints::tile`, which counts the tiles of `layout`.
std::vector<Tensor> make_bundle(const Op& op, const Grid& layout, const std::vector<Part>& parts,
                                Words attributes, std::vector<Tensor> inputs);

/// A bundle as its tiling rule sees it. One call may deliver any tiles, each only once, and must
/// deliver the one that is asked for:
///
///     Tile tile_qr(TaskBuilder& tasks, Index tile) {
///       Bundle bundle(tasks, tile);
///       …  bundle.deliver(0, i, q);  bundle.deliver(1, j, r);  …
///       return bundle.finish();
///     }
class Bundle {
 public:
  Bundle(TaskBuilder& tasks, Index tile);

  const std::vector<Part>& parts() const { return parts_; }
  Index bytes_of(std::size_t part, Index tile) const {
    return parts_[part].grid.elements_of(tile) * size_of(parts_[part].dtype);
  }
  /// What is asked for, in its part's grid.
  Index wanted_tile() const { return wanted_tile_; }

  void deliver(std::size_t part, Index tile, Tile made);
  bool is_done() const { return delivery_.is_done(); }
  Tile finish() { return delivery_.finish(); }

 private:
  Delivery delivery_;
  std::vector<Part> parts_;
  /// The number of each part's first tile, and then their count.
  std::vector<Index> starts_{0};
  Index padded_count_;
  Index wanted_tile_ = 0;
};

}  // namespace tegula
