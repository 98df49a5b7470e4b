#include <tegula/manipulation.hpp>

#include "ops/function_table.hpp"

namespace tegula {
namespace {

using Numbers = std::vector<Index>;
using Tensors = std::vector<Tensor>;

void list_axis_changes(FunctionList& list) {
  list.add("retile(x, tile)", "The same value, cut into tiles of another shape.",
           {"retile(x + y, [2, 3])"}, retile);
  list.add("clone(x)", "The same value: tensors never change, so nothing is copied.", {"clone(x)"},
           [](Tensor x) { return x; });
  list.add("reshape(x, shape)", "The same elements in row-major order. One length may be -1.",
           {"reshape(x, [7, 5])", "reshape(t, [-1, 10])", "reshape(x, [-1])"}, reshape);
  list.add("expand_dims(x, axis=0)", "Inserts an axis of length 1.", {"expand_dims(x, axis=-1)"},
           [](Tensor x, Index axis) { return expand_dims(std::move(x), {axis}); });
  list.add("squeeze(x, axis=None)", "Removes axes of length 1.", {"squeeze(x[2:3], axis=0)"},
           [](Tensor x, Axes axis) { return squeeze(std::move(x), {std::move(axis)}); });
  list.add("permute_dims(x, axes)", "Axis `i` of the result is axis `axes[i]` of `x`.",
           {"permute_dims(t, (2, 0, 1))"}, permute_dims);
  list.add("transpose(x)", "Reverses the order of the axes, as `x.T` does.",
           {"transpose(x)", "transpose(t)"}, transpose);
  list.add("matrix_transpose(x)", "Swaps the last two axes.", {"matrix_transpose(t)"},
           matrix_transpose);
  list.add("moveaxis(x, source, destination)", "Moves some axes; the others keep their order.",
           {"moveaxis(t, 0, -1)"}, moveaxis);
  list.add("broadcast_to(x, shape)", "Stretches axes of length 1, and adds axes at the front.",
           {"broadcast_to(v, [2, 3, 7])"}, broadcast_to);
  list.add("broadcast_arrays(*arrays)", "Stretches all to their common shape.",
           {"broadcast_arrays(x, v)[1]"}, broadcast_arrays);
}

void list_rearrangements(FunctionList& list) {
  list.add(
      "concat(arrays, axis=0)", "Joins along an axis; `axis=None` flattens first.",
      {"concat([x, y, k])", "concat([x, y], axis=1)", "concat([v, t], axis=None)"},
      [](Tensors arrays, std::optional<Index> axis) { return concat(std::move(arrays), {axis}); });
  list.add("stack(arrays, axis=0)", "Joins along a new axis.",
           {"stack([x, y])", "stack([x, y], axis=-1)"},
           [](Tensors arrays, Index axis) { return stack(std::move(arrays), {axis}); });
  list.add("unstack(x, axis=0)", "Splits along an axis, which the parts lack.",
           {"unstack(t, axis=1)[2]"},
           [](Tensor x, Index axis) { return unstack(std::move(x), {axis}); });
  list.add("flip(x, axis=None)", "Reverses the elements along axes.",
           {"flip(x)", "flip(t, axis=1)"},
           [](Tensor x, Axes axis) { return flip(std::move(x), {std::move(axis)}); });
  list.add("roll(x, shift, axis=None)", "Shifts elements towards the end, and round to the start.",
           {"roll(x, 3)", "roll(t, (1, -2), axis=(0, 2))"},
           [](Tensor x, const Numbers& shift, Axes axis) {
             return roll(std::move(x), shift, {std::move(axis)});
           });
  list.add("repeat(x, repeats, axis=None)",
           "Each element several times in a row; `repeats` is one whole number.",
           {"repeat(x, 2)", "repeat(t, 3, axis=1)"},
           [](Tensor x, Index repeats, std::optional<Index> axis) {
             return repeat(std::move(x), repeats, {axis});
           });
  list.add("tile(x, repetitions)", "The whole of `x`, several times along each axis.",
           {"tile(x, (2, 3))", "tile(v, (2, 1, 2))"}, tile);
  list.add("diagonal(x, offset=0)", "A diagonal of the last two axes, as the last axis.",
           {"diagonal(x)", "diagonal(x, offset=-2)"},
           [](Tensor x, Index offset) { return diagonal(std::move(x), {offset}); });
}

const Family family{"Manipulation", [](FunctionList& list) {
                      list_axis_changes(list);
                      list_rearrangements(list);
                    }};

}  // namespace
}  // namespace tegula
