#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tegula/indexing.hpp>
#include <tegula/tensor.hpp>

namespace tegula {

/// What `print` shows of a tensor: all of a small one, and the corners of a large one. The three
/// steps are apart so that several excerpts can let go of their tensors before any work starts.
class Excerpt {
 public:
  explicit Excerpt(Tensor x);
  void start_reading();
  /// Waits for the elements.
  std::string take_text();

 private:
  /// A box of elements that lie side by side in the tensor.
  struct Corner {
    Tensor value;
    Shape shape;
    Index offset;  ///< Of its first element among those shown.
    std::function<std::vector<Scalar>()> take_elements{};
  };

  void cut_corners(const Tensor& x, std::vector<Slice>& slices, Index offset);
  std::vector<Scalar> take_elements();

  DType dtype_;
  Shape shape_;
  Shape shown_;
  std::vector<Corner> corners_;
};

}  // namespace tegula
