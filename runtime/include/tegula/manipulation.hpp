#pragma once

#include <optional>
#include <vector>

#include <tegula/axes.hpp>
#include <tegula/tensor.hpp>

// A negative axis counts from the end.

namespace tegula {

/// The same value, cut into tiles of the shape `tile`. Returns `x` if its cuts already agree.
Tensor retile(Tensor x, const Shape& tile);

/// The same elements in row-major order. One length may be -1, and is then worked out.
Tensor reshape(Tensor x, const Shape& shape);

struct AxisOptions {
  Index axis{0};
};

/// Inserts an axis of length 1.
Tensor expand_dims(Tensor x, AxisOptions options = {});

struct AxesOptions {
  Axes axis{};  ///< By default every axis that applies.
};

/// Removes axes of length 1.
Tensor squeeze(Tensor x, const AxesOptions& options = {});

/// Axis `i` of the result is axis `axes[i]` of `x`.
Tensor permute_dims(Tensor x, const std::vector<Index>& axes);
/// Reverses the order of the axes, as `x.T()` does.
Tensor transpose(Tensor x);
/// Swaps the last two axes.
Tensor matrix_transpose(Tensor x);
/// Moves some axes; the others keep their order.
Tensor moveaxis(Tensor x, const std::vector<Index>& source, const std::vector<Index>& destination);

/// Stretches axes of length 1, and adds axes at the front.
Tensor broadcast_to(Tensor x, const Shape& shape);
/// Stretches all to their common shape.
std::vector<Tensor> broadcast_arrays(std::vector<Tensor> arrays);

struct ConcatOptions {
  std::optional<Index> axis{0};  ///< `std::nullopt` flattens the tensors first.
};

/// Joins along an axis, in the type to which all promote.
Tensor concat(std::vector<Tensor> arrays, ConcatOptions options = {});
/// Joins along a new axis.
Tensor stack(std::vector<Tensor> arrays, AxisOptions options = {});
/// Splits along an axis, which the parts lack.
std::vector<Tensor> unstack(Tensor x, AxisOptions options = {});

/// Reverses the elements along axes.
Tensor flip(Tensor x, const AxesOptions& options = {});
/// Shifts elements towards the end, and round to the start: by one shift for all the axes, or one
/// for each. With no axis it shifts in row-major order.
Tensor roll(Tensor x, const std::vector<Index>& shift, const AxesOptions& options = {});

struct RepeatOptions {
  std::optional<Index> axis{};  ///< By default `x` is flattened first.
};

/// Each element `repeats` times in a row.
Tensor repeat(Tensor x, Index repeats, RepeatOptions options = {});
/// The whole of `x`, several times along each axis, as NumPy's `tile`. For cuts, see `retile`.
Tensor tile(Tensor x, const std::vector<Index>& repetitions);

struct DiagonalOptions {
  Index offset{0};  ///< Positive ones lie above the main diagonal.
};

/// A diagonal of the last two axes, as the last axis.
Tensor diagonal(Tensor x, DiagonalOptions options = {});

}  // namespace tegula
