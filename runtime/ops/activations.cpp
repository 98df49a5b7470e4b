#include <cmath>

#include <tegula/activations.hpp>
#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "kernels/dropout.hpp"
#include "kernels/sparse.hpp"
#include "ops/function_table.hpp"
#include "ops/gradient.hpp"
#include "ops/layout.hpp"
#include "ops/slice.hpp"

namespace tegula {
namespace {

Tile tile_mask(TaskBuilder& tasks, Index tile) {
  constexpr double flops_per_element = 20;  // What a product gets done in the same time.
  const Step& step = tasks.step();
  const TilePlace place(step.grid, tile);
  return tasks.run(DrawMask{step.unpacked<std::uint64_t>(), place.box()}, {tasks.input(0, 0)},
                   step.bytes_of(tile),
                   {.flops = flops_per_element * static_cast<double>(step.grid.elements_of(tile))});
}

const Op mask_op{"dropout", OpKind::cheap, tile_mask, read_by_broadcast};

/// False with probability `p`, which is below 1.
Tensor kept_elements(const Grid& grid, double p, Tensor key) {
  const auto threshold = static_cast<std::uint64_t>(std::ldexp(p, 32));
  const Shape whole = key.shape();
  return make_node({&mask_op, DType::boolean, grid, {packed(threshold)}},
                   retile(astype(std::move(key), DType::int64), whole));
}

Tile tile_buckets(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  return tasks.run(step.unpacked<CheckBuckets>(), {tasks.input(0, tile)}, step.bytes_of(tile),
                   {.reuse = 0});
}

const Op buckets_op{"select_bucket", OpKind::cheap, tile_buckets};

/// `take_along_axis` would count a negative one from the end.
Tensor checked_buckets(Tensor buckets, Index count) {
  Step step{&buckets_op, DType::int64, grid_of(buckets), {packed(CheckBuckets{count})}};
  return make_node(std::move(step), astype(std::move(buckets), DType::int64));
}

void crelu_gradient(Backward& step) {
  const Tensor y = step.result();
  step.give(0, where((y <= 0) | (y >= 1), 0, step.gradient()));
}

const Gradient crelu_rule{"crelu", {{the_result}}, crelu_gradient};

void list_functions(FunctionList& list) {
  list.add(
      "dropout(x, p, key)",
      "Zeroes each element with probability `p`, and divides the rest by `1 - p`. `key` holds "
      "one to four integers, and the same key drops the same positions.",
      {"dropout(x, 0, 1)", "dropout(x, 1, 1)", "dropout(t, 0.5, k[0, :2])", "dropout(x, 0.25, 7)"},
      dropout);
  list.add("crelu(x)", "Clamps to [0, 1].", {"crelu(3 * x - 1)"}, crelu);
  list.add("screlu(x)", "`crelu` squared.", {"screlu(3 * x - 1)"}, screlu);
  list.add("sqrrelu(x)", "`relu` squared.", {"sqrrelu(3 * x - 1)"}, sqrrelu);
  list.add("pairwise_multiply(x)", "The first half of the last axis times its second half.",
           {"pairwise_multiply(v[1:])", "pairwise_multiply(x[:, :6])"}, pairwise_multiply);
  list.add("select_bucket(x, buckets, count)",
           "Cuts the last axis into `count` equal buckets, and gives for each sample the one that "
           "`buckets` names.",
           {"select_bucket(v, k[0, 0], 7)", "select_bucket(t, k[:3, :4], 5)",
            "select_bucket(x[:, :6], k[:, :1] % 3, 3)"},
           select_bucket);
  list.add("sparse_affine(indices, weight, bias=None)",
           "For each sample, the sum of the rows of `weight` that it lists, plus `bias`. The first "
           "-1 ends a list.",
           {"sparse_affine(k[0], x)", "sparse_affine(reshape(k[:4, :6], [2, 3, 4]), x)",
            "sparse_affine(k - 1, x, v)"},
           [](Tensor indices, Tensor weight, std::optional<Tensor> bias) {
             return sparse_affine(std::move(indices), std::move(weight),
                                  or_absent(std::move(bias)));
           });
}

const Family family{"Activations", list_functions};

}  // namespace

Tensor dropout(Tensor x, double p, Tensor key) {
  const Call call("dropout", x, p, key);
  if (!is_floating(x.dtype())) refuse("dropout: x must be floating, not {}", name_of(x.dtype()));
  if (!(p >= 0 && p <= 1)) refuse("dropout: the probability {} is not between 0 and 1", p);
  if (!is_integer(key.dtype()) || key.size() < 1 || key.size() > most_key_words) {
    refuse("dropout: the key must hold 1 to {} integers, not {} of {}", most_key_words, key.size(),
           name_of(key.dtype()));
  }
  if (p == 0) return call.returns(std::move(x));
  if (p == 1) return call.returns(std::move(x) * 0);
  Tensor kept = kept_elements(grid_of(x), p, std::move(key));
  return call.returns(std::move(x) * std::move(kept) * (1 / (1 - p)));
}

Tensor crelu(Tensor x) {
  const Call call("crelu", x);
  require_elements("crelu", x);
  return call.returns(clip(std::move(x), {0, 1}));
}

Tensor screlu(Tensor x) {
  const Call call("screlu", x);
  require_elements("screlu", x);
  return call.returns(square(crelu(std::move(x))));
}

Tensor sqrrelu(Tensor x) {
  const Call call("sqrrelu", x);
  require_elements("sqrrelu", x);
  return call.returns(square(relu(std::move(x))));
}

Tensor pairwise_multiply(Tensor x) {
  const Call call("pairwise_multiply", x);
  require_elements("pairwise_multiply", x, 1);
  if (x.shape(-1) % 2 != 0) {
    refuse("pairwise_multiply: the last axis of shape {} must have an even length",
           to_string(x.shape()));
  }
  const Index half = x.shape(-1) / 2;
  Tensor first = slice_along(x, -1, {.stop = half});
  return call.returns(std::move(first) * slice_along(std::move(x), -1, {.start = half}));
}

Tensor select_bucket(Tensor x, Tensor buckets, Index count) {
  const Call call("select_bucket", x, buckets, count);
  require_elements("select_bucket", x, 1);
  if (count < 1 || x.shape(-1) % count != 0) {
    refuse("select_bucket: the last axis of shape {} does not divide into {} buckets",
           to_string(x.shape()), count);
  }
  const Shape samples(x.shape().begin(), x.shape().end() - 1);
  Shape column = samples;
  column.push_back(1);
  if (!is_integer(buckets.dtype()) || (buckets.shape() != samples && buckets.shape() != column)) {
    refuse("select_bucket: shape {} needs integer buckets of shape {}, not {} of shape {}",
           to_string(x.shape()), to_string(samples), name_of(buckets.dtype()),
           to_string(buckets.shape()));
  }
  const Index width = x.shape(-1) / count;
  Tensor picked = checked_buckets(reshape(std::move(buckets), column), count);
  if (width != 1) picked = std::move(picked) * width + arange(width);
  return call.returns(take_along_axis(std::move(x), std::move(picked)));
}

}  // namespace tegula
