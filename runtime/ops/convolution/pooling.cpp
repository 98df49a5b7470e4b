#include <tegula/convolution.hpp>
#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "ops/convolution/channels_last.hpp"
#include "ops/function_table.hpp"
#include "ops/gradient.hpp"
#include "ops/promotion.hpp"
#include "ops/term.hpp"

namespace tegula {
namespace {

struct PoolAttributes {
  Pooling how{};
  Slides slides{};

  auto fields() { return std::tie(how, slides); }
};

WindowGrids grids_of(const StepView& view, const PoolAttributes& pool) {
  WindowGrids grids{pool.slides, as_images(view.operand(0).grid), as_images(view.step().grid)};
  if (gives_input(pool.how)) std::swap(grids.input, grids.output);
  return grids;
}

Tile tile_pool(TaskBuilder& tasks, Index tile) {
  const auto pool = tasks.step().unpacked<PoolAttributes>();
  const WindowGrids grids = grids_of(tasks, pool);
  const bool is_backward = gives_input(pool.how);
  const Grid& own = is_backward ? grids.input : grids.output;
  const Coords at = own.coords_of(tile);
  const Index bytes = tasks.step().bytes_of(tile);
  Pool task{tasks.operand(0).dtype, pool.how, false, own.length(0, at[0]) * own.length(1, at[1])};
  Tile result;
  for (const Meeting& meeting : grids.meetings(is_backward, at[2], at[3])) {
    const Index input = grids.input.index_of({at[0], at[1], meeting.input[0], meeting.input[1]});
    const Index output =
        grids.output.index_of({at[0], at[1], meeting.output[0], meeting.output[1]});
    Tiles inputs;
    if (task.resumes) inputs.push_back(std::exchange(result, {}));
    inputs.push_back(tasks.input(0, is_backward ? output : input));
    if (tasks.operand_count() > 1) inputs.push_back(tasks.input(1, output));
    task.rows = meeting.rows;
    task.columns = meeting.columns;
    const double flops = static_cast<double>(grids.output.elements_of(output)) *
                         static_cast<double>(pool.slides.rows.taps * pool.slides.columns.taps);
    result = tasks.run(task, inputs, bytes, {.flops = flops, .reuse = task.resumes ? 0 : -1});
    task.resumes = true;
  }
  return result ? std::move(result) : tasks.run(task, Tiles(), bytes);
}

Index count_reads(const StepView& view, std::size_t operand, Index tile) {
  const auto pool = view.step().unpacked<PoolAttributes>();
  const WindowGrids grids = grids_of(view, pool);
  const bool is_input = operand == 0 && !gives_input(pool.how);
  const Coords at = (is_input ? grids.input : grids.output).coords_of(tile);
  return std::ssize(grids.meetings(is_input, at[2], at[3]));
}

const Op pool_op{"pool", OpKind::compute, tile_pool, count_reads};

/// `guide` is the second operand of those ways of pooling that have one.
Tensor pool(Tensor x, Tensor guide, const PoolAttributes& attributes, Grid grid) {
  const Call call(attributes.how == Pooling::max ? "window_maxima" : "window_sums", x, guide,
                  packed(attributes));
  const DType dtype = attributes.how == Pooling::choose ? DType::int32 : x.dtype();
  std::vector<Tensor> operands;
  operands.push_back(cut_like(std::move(x), grid, 2));
  if (guide.has_value()) {
    const Grid& output = gives_input(attributes.how) ? grid_of(operands[0]) : grid;
    operands.push_back(retile(std::move(guide), output.tile()));
  }
  return call.returns(
      make_node({&pool_op, dtype, std::move(grid), {packed(attributes)}}, std::move(operands)));
}

void maxima_gradient(Backward& step) {
  const Slides slides = unpack<PoolAttributes>(step.plain<Words>(2)).slides;
  const Tensor maxima = untracked(step.result());
  Tensor choice =
      pool(untracked(step.tensor(0)), maxima, {Pooling::choose, slides}, grid_of(maxima));
  step.give(0, pool(step.gradient(), std::move(choice), {Pooling::place, slides}, step.grid(0)));
}

void sums_gradient(Backward& step) {
  auto adjoint = unpack<PoolAttributes>(step.plain<Words>(2));
  const bool has_choice = step.tensor_count(1) > 0;
  if (gives_input(adjoint.how)) {
    adjoint.how = has_choice ? Pooling::pick : Pooling::sum;
  } else {
    adjoint.how = has_choice ? Pooling::place : Pooling::spread;
  }
  step.give(0,
            pool(step.gradient(), has_choice ? step.tensor(1) : Tensor(), adjoint, step.grid(0)));
}

const Gradient maxima_rule{"window_maxima", {{0, the_result}}, maxima_gradient};
const Gradient sums_rule{"window_sums", {{1}}, sums_gradient};

/// How many taps of each of `count` windows lie in `counted`. A number if all of them do.
Operand taps_within(Interval counted, const Slide& slide, Index count, DType dtype,
                    bool is_column) {
  const Interval reach = slide.inputs_of({0, count});
  if (reach.within(counted).size() == reach.size()) return slide.taps;
  const Tensor starts = arange(count) * slide.stride - slide.padding;
  Tensor taps =
      astype(minimum(starts + slide.taps, counted.end) - maximum(starts, counted.start), dtype);
  return is_column ? expand_dims(std::move(taps), {-1}) : std::move(taps);
}

Tensor averages(Tensor sums, const Shape& input, const Slides& slides, bool counts_padding) {
  const auto divisor = [&](const Slide& slide, Index axis) {
    const Index extra = counts_padding ? slide.padding : 0;
    return taps_within({-extra, input.end()[axis] + extra}, slide, sums.shape(axis), sums.dtype(),
                       axis == -2);
  };
  Operand columns = divisor(slides.columns, -1);
  if (input.size() == 3) return divide(std::move(sums), std::move(columns));
  Operand rows = divisor(slides.rows, -2);
  return divide(divide(std::move(sums), std::move(columns)), std::move(rows));
}

Tensor pool_windows(Tensor x, WindowArguments window, Pooling how, bool counts_padding = false) {
  require_spatial_axes(window.op, x, window.axes);
  if (window.stride.empty()) window.stride = window.kernel_size;
  const Slides slides = slides_of(window);
  for (const Slide& slide : {slides.rows, slides.columns}) {
    if (2 * slide.padding <= slide.taps) continue;
    refuse("{}: padding {} is more than half of the kernel's size {}", window.op, slide.padding,
           slide.taps);
  }
  Shape shape = slid_shape(window, slides, x.shape());
  const bool is_batch = x.ndim() == window.axes + 2;
  if (!is_batch) {
    x = expand_dims(std::move(x), {0});
    shape.insert(shape.begin(), 1);
  }
  const Shape input = x.shape();
  const DType dtype = how == Pooling::max ? x.dtype() : floating_type(x.dtype());
  const DType wide = working_type(floating_type(dtype));
  x = astype(std::move(x), wide);
  Tensor y = pool_channels_last(x, how, slides, shape);
  if (!y.has_value()) {
    Grid grid = slid_grid(grid_of(x), shape, grid_of(x).tile()[1]);
    y = pool(std::move(x), {}, {how, slides}, std::move(grid));
  }
  if (how == Pooling::sum) y = averages(std::move(y), input, slides, counts_padding);
  if (!is_batch) y = squeeze(std::move(y), {.axis = 0});
  return astype(std::move(y), dtype);
}

Tensor max_pool(std::string_view name, Index axes, Tensor x, const Shape& kernel_size,
                const MaxPoolOptions& options) {
  const auto& [stride, padding, dilation, ceil_mode] = options;
  const Call call(name, x, kernel_size, stride, padding, dilation, ceil_mode);
  return call.returns(pool_windows(
      std::move(x), {name, axes, kernel_size, stride, padding, dilation, ceil_mode}, Pooling::max));
}

Tensor avg_pool(std::string_view name, Index axes, Tensor x, const Shape& kernel_size,
                const AvgPoolOptions& options) {
  const auto& [stride, padding, ceil_mode, count_include_pad] = options;
  const Call call(name, x, kernel_size, stride, padding, ceil_mode, count_include_pad);
  return call.returns(pool_windows(std::move(x),
                                   {name, axes, kernel_size, stride, padding, {1}, ceil_mode},
                                   Pooling::sum, count_include_pad));
}

template <auto MaxPool>
Tensor max_pool_in_job(Tensor x, const Shape& kernel_size, const std::optional<Shape>& stride,
                       const Shape& padding, const Shape& dilation, bool ceil_mode) {
  return MaxPool(std::move(x), kernel_size,
                 {stride.value_or(Shape()), padding, dilation, ceil_mode});
}

template <auto AvgPool>
Tensor avg_pool_in_job(Tensor x, const Shape& kernel_size, const std::optional<Shape>& stride,
                       const Shape& padding, bool ceil_mode, bool count_include_pad) {
  return AvgPool(std::move(x), kernel_size,
                 {stride.value_or(Shape()), padding, ceil_mode, count_include_pad});
}

void list_functions(FunctionList& list) {
  list.add("max_pool1d(x, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False)",
           "The largest element of each window along the last axis. The stride is the kernel's "
           "size unless given.",
           {"max_pool1d(k, 2)", "max_pool1d(t, 2, stride=1, padding=1, dilation=2)"},
           max_pool_in_job<max_pool1d>);
  list.add("max_pool2d(x, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False)",
           "The same over the last two axes.",
           {"max_pool2d(t, 2)", "max_pool2d(t, [3, 2], stride=2, padding=[1, 0], ceil_mode=True)"},
           max_pool_in_job<max_pool2d>);
  list.add(
      "avg_pool1d(x, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True)",
      "The mean of each window along the last axis. The stride is the kernel's size unless given.",
      {"avg_pool1d(x, 3, stride=2, padding=1)"}, avg_pool_in_job<avg_pool1d>);
  list.add(
      "avg_pool2d(x, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True)",
      "The same over the last two axes.",
      {"avg_pool2d(t, 3, stride=2, padding=1, ceil_mode=True, count_include_pad=False)"},
      avg_pool_in_job<avg_pool2d>);
}

const Family family{"Pooling", list_functions};

}  // namespace

Tensor max_pool1d(Tensor x, const Shape& kernel_size, const MaxPoolOptions& options) {
  return max_pool("max_pool1d", 1, std::move(x), kernel_size, options);
}

Tensor max_pool2d(Tensor x, const Shape& kernel_size, const MaxPoolOptions& options) {
  return max_pool("max_pool2d", 2, std::move(x), kernel_size, options);
}

Tensor avg_pool1d(Tensor x, const Shape& kernel_size, const AvgPoolOptions& options) {
  return avg_pool("avg_pool1d", 1, std::move(x), kernel_size, options);
}

Tensor avg_pool2d(Tensor x, const Shape& kernel_size, const AvgPoolOptions& options) {
  return avg_pool("avg_pool2d", 2, std::move(x), kernel_size, options);
}

}  // namespace tegula
