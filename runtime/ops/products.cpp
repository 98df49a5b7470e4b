#include "ops/products.hpp"

#include <numeric>

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>
#include <tegula/reductions.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/function_table.hpp"
#include "ops/layout.hpp"
#include "ops/packed_product.hpp"
#include "ops/permute.hpp"
#include "ops/shard_products.hpp"

namespace tegula {
namespace {

/// Looks through a swap of the last two axes, which BLIS does for nothing.
Factor unfold(Tensor x) {
  const Node& node = *TensorAccess::node(x);
  if (node.step->op != &permute_op() || !node.is_recipe()) return {std::move(x)};
  const auto axes = node.step->unpacked<WordSpan>();
  Shape swapped(axes.size());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped.end()[-1], swapped.end()[-2]);
  if (!std::equal(axes.begin(), axes.end(), swapped.begin())) return {std::move(x)};
  return {TensorAccess::wrap(node.inputs[0]), true};
}

/// A GPU reads floats of 16 bits as they are, and adds them up in float32.
DType computing_type(DType dtype, DeviceKind device) {
  if (!is_floating(dtype)) return DType::int64;
  return dtype == DType::float64 || device != DeviceKind::cpu ? dtype : DType::float32;
}

Tensor with_leading_axes(Tensor x, std::size_t ndim) {
  Shape shape = x.shape();
  if (shape.size() == ndim) return x;
  shape.insert(shape.begin(), ndim - shape.size(), 1);
  return reshape(std::move(x), shape);
}

struct Cuts {
  Index m;
  Index n;
  Index k;

  Index largest_tile() const { return std::max({m * n, m * k, k * n}); }
};

/// The operands' own cuts, where they make tiles of a sound size, so that nothing has to move.
Cuts choose_cuts(const Factor& a, const Factor& b) {
  const Shape& a_tile = a.tensor.tile_shape();
  const Shape& b_tile = b.tensor.tile_shape();
  Cuts cuts{a_tile[a.row_axis()], b_tile[b.column_axis()],
            a.tensor.size() >= b.tensor.size() ? a_tile[a.column_axis()] : b_tile[b.row_axis()]};
  if (tile_option()) return cuts;
  if (size_of(a.tensor.dtype()) == 2) {
    // Copying the operands costs less than passing on sums in float32. Such a tile has the bytes of
    // a usual one in float64.
    if (std::max(cuts.m, cuts.n) * a.columns() <= 4 * tile_sizes().usual &&
        cuts.m * cuts.n <= tile_sizes().most) {
      return {cuts.m, cuts.n, std::max<Index>(1, a.columns())};
    }
  }
  if (cuts.largest_tile() <= tile_sizes().most) return cuts;
  const Shape result = default_grid({a.rows(), b.columns()}).tile();
  cuts = {std::min(cuts.m, result[0]), std::min(cuts.n, result[1]), cuts.k};
  if (cuts.largest_tile() <= tile_sizes().most) return cuts;
  const Index side = tile_sizes().side;
  return {even_cut(a.rows(), side), even_cut(b.columns(), side), even_cut(a.columns(), side)};
}

/// Up to a quarter of a symmetric product waits to be read as the other triangle. That must not
/// keep a product that is far larger than its factor, such as an outer one, from streaming.
bool can_hold_mirrored_tiles(const Factor& a) {
  constexpr Index small_side = 2048;
  return a.rows() <= std::max(small_side, 4 * a.columns());
}

bool is_cheap_to_repeat(const Factor& a, const Factor& b, const Step& product) {
  constexpr Index thin = 16;
  // An outer product, or nearly one, costs no more to make again than to read back.
  if (a.columns() <= thin && a.tensor.size() + b.tensor.size() <= product.grid.elements() / 4) {
    return true;
  }
  // The gradient of a tall model streams its data again anyway. If the predictions are made again
  // with it, they need not exist whole between the loss and each of the gradients.
  return Call::is_within_step() && b.columns() <= thin && product.bytes() > 4 * mebibyte &&
         TensorAccess::node(a.tensor)->is_recipe();
}

Tensor cut_factor(Factor factor, Shape tile, Index rows, Index columns) {
  tile[factor.row_axis()] = rows;
  tile[factor.column_axis()] = columns;
  const Grid grid(factor.tensor.shape(), std::move(tile));
  return retile(std::move(factor.tensor), grid.tile());
}

[[noreturn]] void refuse_shapes(std::string_view op, const Tensor& a, const Tensor& b,
                                std::string_view why) {
  refuse("{}: shapes {} and {} do not fit: {}", op, to_string(a.shape()), to_string(b.shape()),
         why);
}

void require_equal(std::string_view op, const Tensor& a, const Tensor& b, Index left, Index right) {
  if (left != right) refuse_shapes(op, a, b, fmt::format("{} != {}", left, right));
}

/// Moves the `summed` axes of `x` to its end or its start, and makes it a matrix. Appends the
/// lengths of the other axes to `kept`.
Tensor as_matrix(Tensor x, const std::vector<std::size_t>& summed, bool summed_last, Shape& kept) {
  std::vector<Index> order;
  Shape matrix{1, 1};
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
    if (std::find(summed.begin(), summed.end(), axis) != summed.end()) continue;
    order.push_back(static_cast<Index>(axis));
    matrix[0] *= kept.emplace_back(x.shape()[axis]);
  }
  for (const std::size_t axis : summed) matrix[1] *= x.shape()[axis];
  order.insert(summed_last ? order.end() : order.begin(), summed.begin(), summed.end());
  if (!summed_last) std::swap(matrix[0], matrix[1]);
  return reshape(permute_dims(std::move(x), order), matrix);
}

Tensor tensordot_of(Tensor a, Tensor b, Dynamic axes) {
  const ArgumentName name{"tensordot", "axes"};
  if (axes.as<Sequence>() == nullptr) {
    return tensordot(std::move(a), std::move(b), from_dynamic<Index>(std::move(axes), name));
  }
  const auto pair = from_dynamic<std::vector<std::vector<Index>>>(axes, name);
  if (pair.size() != 2) refuse_argument(axes, name, "a number, or two lists of axes");
  return tensordot(std::move(a), std::move(b), pair[0], pair[1]);
}

void list_functions(FunctionList& list) {
  list.add("matmul(x1, x2)", "The matrix product, also written `x1 @ x2`; stacks broadcast.",
           {"matmul(x, y.T)", "matmul(x.T, x)", "matmul(x, v)", "matmul(v, v)", "matmul(k, k.T)",
            "matmul(t, x)", "matmul(matrix_transpose(t), t)"},
           [](Tensor a, Tensor b) { return matmul(std::move(a), std::move(b)); });
  list.add("tensordot(x1, x2, axes=2)", "Sums products over a count of axes, or two lists of them.",
           {"tensordot(x, y)", "tensordot(t, x, axes=1)", "tensordot(t, t, axes=([0, 2], [0, 2]))"},
           tensordot_of);
  list.add("vecdot(x1, x2, axis=-1)", "Dot products along an axis.",
           {"vecdot(x, v)", "vecdot(x, y, axis=0)"}, [](Tensor a, Tensor b, Index axis) {
             return vecdot(std::move(a), std::move(b), {axis});
           });
  list.add("outer(x1, x2)", "Each element of one vector times each of another.", {"outer(v, x[1])"},
           [](Tensor a, Tensor b) { return outer(std::move(a), std::move(b)); });
}

const Family family{"Products", list_functions};

}  // namespace

Tensor multiply_factors(Factor a, Factor b) {
  const Cuts cuts = choose_cuts(a, b);
  const std::size_t ndim = a.tensor.shape().size();
  Shape shape(ndim);
  Shape tile(ndim);
  Index room = std::max<Index>(1, tile_sizes().most / cuts.largest_tile());
  for (std::size_t axis = ndim - 2; axis-- > 0;) {
    const bool a_leads = b.tensor.shape()[axis] == 1 ||
                         (a.tensor.shape()[axis] != 1 && a.tensor.size() >= b.tensor.size());
    const Tensor& leader = a_leads ? a.tensor : b.tensor;
    shape[axis] = leader.shape()[axis];
    tile[axis] = std::min(leader.tile_shape()[axis], room);
    room /= tile[axis];
  }
  shape[ndim - 2] = a.rows();
  shape[ndim - 1] = b.columns();
  tile[ndim - 2] = cuts.m;
  tile[ndim - 1] = cuts.n;
  const bool symmetric = ndim == 2 && can_hold_mirrored_tiles(a) && a.transposed != b.transposed &&
                         cuts.m == cuts.n &&
                         TensorAccess::node(a.tensor) == TensorAccess::node(b.tensor);
  // Sums that pass from task to task are never rounded to 16 bits.
  const bool widens = size_of(a.tensor.dtype()) == 2 && a.columns() > cuts.k;
  Step step{&product_op(),
            widens ? DType::float32 : a.tensor.dtype(),
            {std::move(shape), tile},
            {packed(Product{a.transposed, b.transposed, symmetric})}};
  step.is_cheap = !symmetric && a.columns() <= cuts.k && is_cheap_to_repeat(a, b, step);
  Tensor left = cut_factor(std::move(a), tile, cuts.m, cuts.k);
  if (symmetric) b.tensor = left;
  Tensor right = cut_factor(std::move(b), tile, cuts.k, cuts.n);
  return make_node(std::move(step), std::move(left), std::move(right));
}

Tensor matmul(Tensor a, Tensor b) {
  const Call call("matmul", a, b);
  require_elements("matmul", a);
  require_elements("matmul", b);
  if (a.ndim() == 0 || b.ndim() == 0) refuse_shapes("matmul", a, b, "use * for a scalar");
  const bool a_is_vector = a.ndim() == 1;
  const bool b_is_vector = b.ndim() == 1;
  require_equal("matmul", a, b, a.shape(-1), b.shape(b_is_vector ? -1 : -2));
  for (Index axis = -3; - axis <= std::min(a.ndim(), b.ndim()); --axis) {
    if (a.shape(axis) != 1 && b.shape(axis) != 1) {
      require_equal("matmul", a, b, a.shape(axis), b.shape(axis));
    }
  }
  const DType dtype = promote(a.dtype(), b.dtype());
  const auto ndim = static_cast<std::size_t>(std::max({a.ndim(), b.ndim(), Index{2}}));
  Factor left = a_is_vector ? Factor{std::move(a)} : unfold(std::move(a));
  Factor right = b_is_vector ? Factor{std::move(b), true} : unfold(std::move(b));
  if (!a_is_vector && !b_is_vector) {
    Tensor by_shards = multiply_packed(left, right);
    if (!by_shards.has_value()) by_shards = multiply_by_shards(left, right);
    if (by_shards.has_value()) return call.returns(std::move(by_shards));
  }
  const DType computed = computing_type(dtype, device_for(left.tensor, right.tensor));
  const auto prepare = [&](Tensor x) {
    return with_leading_axes(astype(astype(std::move(x), dtype), computed), ndim);
  };
  const bool are_one = TensorAccess::node(left.tensor) == TensorAccess::node(right.tensor);
  left.tensor = prepare(std::move(left.tensor));
  right.tensor = are_one ? left.tensor : prepare(std::move(right.tensor));
  Tensor result = astype(multiply_factors(std::move(left), std::move(right)), dtype);
  if (!a_is_vector && !b_is_vector) return call.returns(std::move(result));
  Shape shape = result.shape();
  if (a_is_vector) shape.erase(shape.end() - 2);
  if (b_is_vector) shape.pop_back();
  return call.returns(reshape(std::move(result), shape));
}

Tensor tensordot(Tensor a, Tensor b, Index axes) {
  const Call call("tensordot", a, b, axes);
  if (axes < 0 || axes > std::min(a.ndim(), b.ndim())) {
    refuse_shapes("tensordot", a, b, fmt::format("they cannot share {} axes", axes));
  }
  std::vector<Index> a_axes(static_cast<std::size_t>(axes));
  std::vector<Index> b_axes = a_axes;
  std::iota(a_axes.begin(), a_axes.end(), a.ndim() - axes);
  std::iota(b_axes.begin(), b_axes.end(), 0);
  return call.returns(tensordot(std::move(a), std::move(b), a_axes, b_axes));
}

Tensor tensordot(Tensor a, Tensor b, const std::vector<Index>& a_axes,
                 const std::vector<Index>& b_axes) {
  const Call call("tensordot", a, b, std::vector{a_axes, b_axes});
  const auto left = distinct_axes("tensordot", a_axes, a.shape().size());
  const auto right = distinct_axes("tensordot", b_axes, b.shape().size());
  if (left.size() != right.size())
    refuse_shapes("tensordot", a, b, "the lists of axes differ in length");
  for (std::size_t i = 0; i < left.size(); ++i) {
    require_equal("tensordot", a, b, a.shape()[left[i]], b.shape()[right[i]]);
  }
  Shape shape;
  Tensor rows = as_matrix(std::move(a), left, true, shape);
  Tensor columns = as_matrix(std::move(b), right, false, shape);
  return call.returns(reshape(matmul(std::move(rows), std::move(columns)), shape));
}

Tensor vecdot(Tensor a, Tensor b, VecdotOptions options) {
  const Call call("vecdot", a, b, options.axis);
  const auto last = [&options](Tensor x) {
    resolve_axis("vecdot", options.axis, x.shape().size());
    return moveaxis(std::move(x), {options.axis}, {-1});
  };
  a = last(std::move(a));
  b = last(std::move(b));
  require_equal("vecdot", a, b, a.shape(-1), b.shape(-1));
  broadcast_shapes("vecdot", a.shape(), b.shape());
  const DType dtype = promote(a.dtype(), b.dtype());
  return call.returns(astype(sum(std::move(a) * std::move(b), {.axis = -1}), dtype));
}

Tensor outer(Tensor a, Tensor b) {
  const Call call("outer", a, b);
  if (a.ndim() != 1 || b.ndim() != 1) refuse_shapes("outer", a, b, "both must be vectors");
  return call.returns(expand_dims(std::move(a), {1}) * std::move(b));
}

}  // namespace tegula
