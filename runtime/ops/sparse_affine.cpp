#include <bit>

#include <tegula/activations.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "kernels/sparse.hpp"
#include "ops/gradient.hpp"
#include "ops/map.hpp"
#include "ops/promotion.hpp"

// Two primitives, each the adjoint of the other. Operand 0 of both holds the samples' lists, whole.
// The samples' values are cut as the lists along axis 0, and as the matrix along axis 1.

namespace tegula {
namespace {

/// Where a tile of samples meets a tile of the matrix.
struct Meeting {
  Index samples;
  Index rows;
  Index columns;
};

/// Adds what one meeting gives to `so_far`, which may be no tile yet.
template <class Arguments>
Tile meet(TaskBuilder& tasks, const Grid& matrix, Meeting at, Tile so_far, Index source,
          Index bytes, bool is_partial) {
  const Grid& samples = tasks.operand(0).grid;
  const RowLists lists{tasks.step().dtype,
                       static_cast<bool>(so_far),
                       samples.length(0, at.samples),
                       samples.shape()[1],
                       matrix.length(1, at.columns),
                       matrix.start(0, at.rows),
                       matrix.length(0, at.rows),
                       matrix.shape()[0]};
  Tiles inputs;
  if (so_far) inputs.push_back(std::move(so_far));
  inputs.push_back(tasks.input(0, at.samples));
  inputs.push_back(tasks.input(1, source));
  // An addition from memory takes the time of several in a product.
  constexpr double flops_per_addition = 4;
  const double additions = static_cast<double>(lists.samples * lists.list_length * lists.columns) /
                           static_cast<double>(matrix.counts()[0]);
  return tasks.run(Arguments{lists}, inputs, bytes,
                   {.flops = flops_per_addition * additions,
                    .follow_inputs = is_partial,
                    .reuse = lists.resumes ? 0 : -1,
                    .scratch = lists.list_length * size_of(DType::int64)});
}

/// An index may point anywhere, so the tile visits every tile of its columns of the matrix.
Tile tile_sums(TaskBuilder& tasks, Index tile) {
  const Grid& matrix = tasks.operand(1).grid;
  const Coords coords = tasks.step().grid.coords_of(tile);
  Tile sums;
  for (Index rows = 0; rows < matrix.counts()[0]; ++rows) {
    sums =
        meet<SumListedRows>(tasks, matrix, {coords[0], rows, coords[1]}, std::move(sums),
                            matrix.index_of({rows, coords[1]}), tasks.step().bytes_of(tile), false);
  }
  return sums;
}

/// Into how many partial sums the samples split, so that ranks share the work. Each costs a pass
/// over the matrix, which the lists must outweigh.
Index chain_count(const Grid& lists, const Grid& matrix) {
  constexpr Index most_chains = 16;
  constexpr Index least_indices_per_row = 4;
  const Index worthwhile = lists.elements() / (least_indices_per_row * matrix.shape()[0] + 1);
  const Index chains = std::clamp<Index>(worthwhile, 1, std::min(most_chains, lists.counts()[0]));
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(chains)));
}

Tile add_tiles(TaskBuilder& tasks, Index tile, const Tiles& pair, bool is_partial) {
  const Step& step = tasks.step();
  Program program;
  const Term first = Term::input(program, 0, step.dtype);
  first.apply(Opcode::add, Term::input(program, 1, step.dtype));
  const std::array<Word, 1> lengths{step.grid.elements_of(tile)};
  const std::array<Word, 2> spans{1, 1};
  return tasks.run(Map{program.words(), lengths, spans}, pair, step.bytes_of(tile),
                   {.follow_inputs = is_partial, .reuse = 0});
}

/// The sum over every `stride`-th tile of samples from `first` on. With cyclic owners, the lower
/// levels of this tree stay on one rank.
Tile spread_samples(TaskBuilder& tasks, Index tile, Index first, Index stride) {
  const Step& step = tasks.step();
  const Grid& values = tasks.operand(1).grid;
  const bool is_partial = stride > 1;
  if (stride < chain_count(tasks.operand(0).grid, step.grid)) {
    const Tiles halves{spread_samples(tasks, tile, first, 2 * stride),
                       spread_samples(tasks, tile, first + stride, 2 * stride)};
    return add_tiles(tasks, tile, halves, is_partial);
  }
  const Coords coords = step.grid.coords_of(tile);
  Tile sum;
  for (Index samples = first; samples < values.counts()[0]; samples += stride) {
    sum = meet<AddToListedRows>(tasks, step.grid, {samples, coords[0], coords[1]}, std::move(sum),
                                values.index_of({samples, coords[1]}), step.bytes_of(tile),
                                is_partial);
  }
  return sum;
}

Tile tile_spread(TaskBuilder& tasks, Index tile) { return spread_samples(tasks, tile, 0, 1); }

Index sums_reads(const StepView& view, std::size_t operand, Index /*tile*/) {
  return operand == 0 ? view.operand(1).grid.tile_count() : view.step().grid.counts()[0];
}

Index spread_reads(const StepView& view, std::size_t operand, Index /*tile*/) {
  return operand == 0 ? view.step().grid.tile_count() : view.step().grid.counts()[0];
}

const Op sums_op{"sparse_affine", OpKind::compute, tile_sums, sums_reads};
const Op spread_op{"sparse_affine_gradient", OpKind::compute, tile_spread, spread_reads};

/// The grid of the samples' values. It keeps the cuts of the lists unless tiles grew too large.
Grid samples_grid(const Grid& lists, const Grid& matrix) {
  const Index samples = lists.shape()[0];
  const Index width = std::max({Index{1}, lists.shape()[1], matrix.tile()[1]});
  Index rows = lists.tile()[0];
  if (rows * width > tile_sizes().most) {
    rows = even_cut(samples, std::max<Index>(1, tile_sizes().usual / width));
  }
  return {{samples, matrix.shape()[1]}, {rows, matrix.tile()[1]}};
}

Tensor whole_lists(Tensor lists, const Grid& samples) {
  const Shape tile{samples.tile()[0], lists.shape(1)};
  return retile(astype(std::move(lists), DType::int64), tile);
}

Tensor sum_listed_rows(Tensor lists, Tensor matrix) {
  const Call call("sum_listed_rows", lists, matrix);
  Step step{&sums_op, matrix.dtype(), samples_grid(grid_of(lists), grid_of(matrix))};
  lists = whole_lists(std::move(lists), step.grid);
  return call.returns(make_node(std::move(step), std::move(lists), std::move(matrix)));
}

Tensor add_to_listed_rows(Tensor lists, Tensor values, const Grid& matrix) {
  const Call call("add_to_listed_rows", lists, values);
  const Grid samples = samples_grid(grid_of(lists), matrix);
  Step step{&spread_op, values.dtype(), matrix};
  lists = whole_lists(std::move(lists), samples);
  values = retile(std::move(values), samples.tile());
  return call.returns(make_node(std::move(step), std::move(lists), std::move(values)));
}

void sums_gradient(Backward& step) {
  step.give(1, add_to_listed_rows(step.tensor(0), step.gradient(), step.grid(1)));
}

void spread_gradient(Backward& step) {
  step.give(1, sum_listed_rows(step.tensor(0), step.gradient()));
}

const Gradient sums_rule{"sum_listed_rows", {{}, {0}}, sums_gradient};
const Gradient spread_rule{"add_to_listed_rows", {{}, {0}}, spread_gradient};

/// Each sample visits every tile down the matrix, so thin slabs are joined if the lists outweigh
/// it.
Tensor with_tall_tiles(Tensor matrix, Index indices) {
  const Grid usual = default_grid(matrix.shape());
  const bool pays = indices >= matrix.shape(0) && usual.counts()[0] < grid_of(matrix).counts()[0];
  return pays ? retile(std::move(matrix), usual.tile()) : std::move(matrix);
}

void check_operands(const Tensor& indices, const Tensor& weight, const Tensor& bias) {
  if (!is_integer(indices.dtype()) || indices.ndim() < 1) {
    refuse("sparse_affine: indices must be integers with at least one axis, not {} of shape {}",
           name_of(indices.dtype()), to_string(indices.shape()));
  }
  if (!is_floating(weight.dtype()) || weight.ndim() != 2) {
    refuse("sparse_affine: the weight must be a floating matrix, not {} of shape {}",
           name_of(weight.dtype()), to_string(weight.shape()));
  }
  if (bias.has_value() && bias.shape() != Shape{weight.shape(1)}) {
    refuse("sparse_affine: a weight of shape {} needs a bias of shape ({},), not {}",
           to_string(weight.shape()), weight.shape(1), to_string(bias.shape()));
  }
}

}  // namespace

Tensor sparse_affine(Tensor indices, Tensor weight, Tensor bias) {
  const Call call("sparse_affine", indices, weight, bias);
  check_operands(indices, weight, bias);
  TypeMeeting meeting("sparse_affine");
  meeting.with(weight.dtype());
  if (bias.has_value()) meeting.with(element_type("sparse_affine", bias));
  const DType dtype = meeting.result();

  Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  const Shape flat{element_count(shape), indices.shape(-1)};
  shape.push_back(weight.shape(1));
  weight = with_tall_tiles(std::move(weight), indices.size());
  Tensor sums = sum_listed_rows(reshape(std::move(indices), flat),
                                astype(std::move(weight), working_type(dtype)));
  if (bias.has_value()) sums += std::move(bias);
  return call.returns(reshape(astype(std::move(sums), dtype), shape));
}

}  // namespace tegula
