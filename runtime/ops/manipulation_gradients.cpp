#include <tegula/creation.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/sorting.hpp>

#include "base/axes.hpp"
#include "ops/gradient.hpp"
#include "ops/padding.hpp"
#include "ops/slice.hpp"
#include "ops/take.hpp"

// The gradients of the functions that only move, pick or make elements.

namespace tegula {
namespace {

using Numbers = std::vector<Index>;

void retile_gradient(Backward& step) { step.give(0, retile(step.gradient(), step.grid(0).tile())); }

void reshape_gradient(Backward& step) { step.give(0, reshape(step.gradient(), step.shape(0))); }

void permute_gradient(Backward& step) {
  const auto axes = step.plain<Numbers>(1);
  Numbers inverse(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    inverse[resolve_axis("permute_dims", axes[i], axes.size())] = static_cast<Index>(i);
  }
  step.give(0, permute_dims(step.gradient(), inverse));
}

void concat_gradient(Backward& step) {
  const auto axis = step.plain<std::optional<Index>>(1);
  Index stop = 0;
  for (std::size_t i = 0; i < step.tensor_count(0); ++i) {
    const Shape& shape = step.shape(0, i);
    const Index start = stop;
    stop += axis ? shape[resolve_axis("concat", *axis, shape.size())] : element_count(shape);
    if (!step.wants(0, i)) continue;
    step.give(0, i, reshape(slice_along(step.gradient(), axis.value_or(0), {start, stop}), shape));
  }
}

/// As slices, each part would pay for the whole.
void unstack_gradient(Backward& step) {
  std::vector<Tensor> parts;
  parts.reserve(step.result_count());
  for (std::size_t i = 0; i < step.result_count(); ++i) parts.push_back(step.gradient(i));
  step.give(0, stack(std::move(parts), {step.plain<Index>(1)}));
}

void roll_gradient(Backward& step) {
  auto shifts = step.plain<Numbers>(1);
  // The size is a multiple of every length, and unlike any shift it can be negated.
  for (Index& shift : shifts) shift = -(shift % std::max<Index>(1, step.grid(0).elements()));
  step.give(0, roll(step.gradient(), shifts, {step.plain<Axes>(2)}));
}

/// Puts `step - 1` zeros between neighbours.
Tensor spaced_out(Tensor x, Index axis, Index step) {
  if (step == 1) return x;
  Shape shape = x.shape();
  const Index length = shape[static_cast<std::size_t>(axis)] *= step;
  x = pad_along(expand_dims(std::move(x), {axis + 1}), axis + 1, 0, step);
  return slice_along(reshape(std::move(x), shape), axis, {0, length - step + 1});
}

void slice_gradient(Backward& step) {
  const auto starts = step.plain<Numbers>(1);
  const auto steps = step.plain<Numbers>(2);
  Tensor gradient = step.gradient();
  if (gradient.size() == 0) return;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const auto axis = static_cast<Index>(i);
    const Index last = starts[i] + (gradient.shape(axis) - 1) * steps[i];
    if (steps[i] < 0) gradient = flip(std::move(gradient), {axis});
    gradient = pad_along(spaced_out(std::move(gradient), axis, std::abs(steps[i])), axis,
                         std::min(starts[i], last), step.shape(0)[i]);
  }
  step.give(0, std::move(gradient));
}

void gather_gradient(Backward& step) {
  const auto axis = static_cast<std::size_t>(step.plain<Index>(2));
  step.give(0, scatter_add(step.gradient(), step.tensor(1), axis, step.grid(0)));
}

void scatter_add_gradient(Backward& step) {
  const auto axis = static_cast<std::size_t>(step.plain<Index>(2));
  step.give(0, gather("grad", step.gradient(), step.tensor(1), axis, step.shape(0)[axis]));
}

void sort_gradient(Backward& step) {
  const SortOptions options{step.plain<Index>(1), step.plain<bool>(2)};
  const std::size_t axis = resolve_axis("sort", options.axis, step.shape(0).size());
  step.give(0, scatter_add(step.gradient(), argsort(step.tensor(0), options), axis, step.grid(0)));
}

template <Tensor (*Band)(Tensor, BandOptions)>
void band_gradient(Backward& step) {
  step.give(0, Band(step.gradient(), {step.plain<Index>(1)}));
}

/// Every row holds the gradient, in the columns that the diagonal crosses.
void diagonal_gradient(Backward& step) {
  if (step.gradient().size() == 0) return;
  const auto offset = step.plain<Index>(1);
  Tensor row = pad_along(step.gradient(), -1, std::max<Index>(0, offset), step.shape(0).back());
  Tensor rows = stretch(expand_dims(std::move(row), {-2}), step.grid(0));
  step.give(0, tril(triu(std::move(rows), {offset}), {offset}));
}

void diag_gradient(Backward& step) {
  if (step.shape(0).size() == 2) return diagonal_gradient(step);
  step.give(0, diagonal(step.gradient(), {step.plain<Index>(1)}));
}

const Gradient rules[] = {
    constant_function("zeros_like"),
    constant_function("ones_like"),
    constant_function("empty_like"),
    constant_function("full_like"),
    unchanged_function("keep"),
    unchanged_function("pin"),
    unchanged_function("distribute"),
    unchanged_function("broadcast_to"),
    {"retile", {{}}, retile_gradient},
    {"reshape", {{}}, reshape_gradient},
    {"permute_dims", {{}}, permute_gradient},
    {"concat", {{}}, concat_gradient},
    {"unstack", {{}}, unstack_gradient},
    {"roll", {{}}, roll_gradient},
    {"strided_slice", {{}}, slice_gradient},
    {"gather", {{1}}, gather_gradient},
    {"scatter_add", {{1}}, scatter_add_gradient},
    {"sort", {{0}}, sort_gradient},
    {"tril", {{}}, band_gradient<tril>},
    {"triu", {{}}, band_gradient<triu>},
    {"diagonal", {{}}, diagonal_gradient},
    {"diag", {{}}, diag_gradient},
};

}  // namespace
}  // namespace tegula
