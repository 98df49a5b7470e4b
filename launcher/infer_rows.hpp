#pragma once

#include <tegula/tensor.hpp>

namespace tegula::launcher {

/// Gives the rows of an input in order, and lets go of those that it has given. A loaded value that
/// is simply held would fill the cache with them, and push the weights out.
class RowReader {
 public:
  /// `tile` is how the rows that it gives are going to be cut.
  RowReader(Tensor input, const Shape& tile);

  Tensor read(Index first, Index end);

 private:
  Tensor input_;
  /// If it has axes, the file is read in such tiles, each by the rank that needs it.
  Shape tile_;
  /// The input anew, for the rows before `renew_at_`.
  Tensor copy_;
  Index renew_at_ = 0;
};

}  // namespace tegula::launcher
