#include "ops/convolution/tiling.hpp"

#include <bit>

#include "base/sizes.hpp"
#include "graph/task_builder.hpp"
#include "kernels/product.hpp"

namespace tegula {
namespace {

using Role = ConvolutionRole;

constexpr std::size_t bias_operand = 2;

/// Tiles of the three tensors that have channels in common, by their coordinates along those axes.
struct ChannelMeeting {
  Index input;
  Index output;
  Index filters;
  Index filter_channels;
};

/// A step as a sum of terms, each of which joins one tile of each role.
class Terms {
 public:
  explicit Terms(const StepView& view)
      : how(view.step().unpacked<ConvolutionAttributes>()),
        images{how.slides, grid_in(view, Role::input), grid_in(view, Role::output)},
        weight(grid_in(view, Role::weight)),
        outputs_per_group(weight.shape()[0] / how.groups) {}

  std::size_t operand_of(Role role) const {
    return static_cast<std::size_t>(role) - (role > how.result ? 1 : 0);
  }
  Role role_of(std::size_t operand) const {
    return static_cast<Role>(operand + (operand >= static_cast<std::size_t>(how.result) ? 1 : 0));
  }
  const Grid& grid(Role role) const {
    return role == Role::weight ? weight : role == Role::input ? images.input : images.output;
  }

  /// Those of the tile of `role` at `at`.
  std::vector<ChannelMeeting> channel_meetings(Role role, const Coords& at) const {
    std::vector<ChannelMeeting> all;
    const auto chosen = [role](Role own, Index coord, Interval others) {
      return role == own ? others.within({coord, coord + 1}) : others;
    };
    const Interval rows = chosen(Role::weight, at[0], {0, weight.counts()[0]});
    const Interval columns = chosen(Role::weight, at[1], {0, weight.counts()[1]});
    for (Index row = rows.start; row < rows.end; ++row) {
      const Interval filters = interval_of(weight, 0, row);
      const Interval outputs = chosen(Role::output, at[1], tiles_over(images.output, 1, filters));
      for (Index output = outputs.start; output < outputs.end; ++output) {
        const Interval own = filters.within(interval_of(images.output, 1, output));
        for (Index column = columns.start; column < columns.end; ++column) {
          const Interval read = inputs_of(own, interval_of(weight, 1, column));
          const Interval inputs = chosen(Role::input, at[1], tiles_over(images.input, 1, read));
          for (Index input = inputs.start; input < inputs.end; ++input) {
            all.push_back({input, output, row, column});
          }
        }
      }
    }
    return all;
  }

  /// A weight has a part in all the meetings of a sample.
  std::vector<Meeting> spatial_meetings(Role role, const Coords& at) const {
    if (role != Role::weight) return images.meetings(role == Role::input, at[2], at[3]);
    std::vector<Meeting> all;
    for (Index row = 0; row < images.output.counts()[2]; ++row) {
      for (Index column = 0; column < images.output.counts()[3]; ++column) {
        const std::vector<Meeting> own = images.meetings(false, row, column);
        all.insert(all.end(), own.begin(), own.end());
      }
    }
    return all;
  }

  ConvolutionAttributes how;
  WindowGrids images;
  Grid weight;
  Index outputs_per_group;

 private:
  Grid grid_in(const StepView& view, Role role) const {
    return as_images(role == how.result ? view.step().grid : view.operand(operand_of(role)).grid);
  }

  Interval inputs_of(Interval filters, Interval filter_channels) const {
    const Index per_group = weight.shape()[1];
    return {filters.start / outputs_per_group * per_group + filter_channels.start,
            (filters.end - 1) / outputs_per_group * per_group + filter_channels.end};
  }
};

/// Emits the tasks of one tile.
class ConvolutionTiler {
 public:
  ConvolutionTiler(TaskBuilder& tasks, Index tile)
      : tasks_(tasks),
        terms_(tasks),
        result_(terms_.how.result),
        at_(terms_.grid(result_).coords_of(tile)),
        bytes_(tasks.step().bytes_of(tile)),
        channels_(terms_.channel_meetings(result_, at_)),
        places_(terms_.spatial_meetings(result_, at_)) {}

  Tile make() {
    if (channels_.empty() || places_.empty()) return start_alone();
    return result_ == Role::weight ? sum_over_batch() : add_terms({}, at_[0]);
  }

 private:
  /// As for a long matrix product, chain `c` takes every `chains`-th tile of the batch. With cyclic
  /// owners it stays on one rank, and so do the first levels of the tree that joins the chains.
  Tile sum_over_batch() {
    constexpr Index most_chains = 64;
    constexpr Index room_for_partial_sums = 16 * mebibyte;
    const Index batch_tiles = terms_.images.input.counts()[0];
    const Index chains =
        std::clamp<Index>(room_for_partial_sums / bytes_, 1, std::min(most_chains, batch_tiles));
    std::vector<Tile> sums(std::bit_floor(static_cast<std::size_t>(chains)));
    for (Index batch = 0; batch < batch_tiles; ++batch) {
      Tile& sum = sums[static_cast<std::size_t>(batch) % sums.size()];
      sum = add_terms(std::move(sum), batch);
    }
    for (std::size_t half = sums.size() / 2; half > 0; half /= 2) {
      for (std::size_t i = 0; i < half; ++i) {
        sums[i] = tasks_.run(AddProducts{tasks_.step().dtype},
                             {std::move(sums[i]), std::move(sums[i + half])}, bytes_,
                             {.follow_inputs = true, .reuse = 0});
      }
    }
    return std::move(sums[0]);
  }

  /// A task with no term yet, and the input that it starts from.
  Convolve begin_task(Tile sum, Tiles& inputs) {
    Convolve task{.dtype = tasks_.step().dtype, .result = result_};
    if (sum) {
      task.start = SumStart::sum;
      inputs.push_back(std::move(sum));
    } else if (tasks_.operand_count() > bias_operand) {
      task.start = SumStart::bias;
      inputs.push_back(tasks_.input(bias_operand, at_[1]));
    }
    return task;
  }

  /// For a tile that sees nothing but padding, or that the strides skip.
  Tile start_alone() {
    Tiles inputs;
    Convolve task = begin_task({}, inputs);
    const Grid& grid = terms_.grid(result_);
    task.samples = grid.length(0, at_[0]);
    task.output_channels = interval_of(grid, 1, at_[1]);
    task.rows.output = interval_of(grid, 2, at_[2]);
    task.columns.output = interval_of(grid, 3, at_[3]);
    return tasks_.run(task, inputs, bytes_);
  }

  Tile add_terms(Tile sum, Index batch) {
    for (const Meeting& place : places_) {
      for (const ChannelMeeting& channels : channels_) {
        sum = add_term(std::move(sum), batch, channels, place);
      }
    }
    return sum;
  }

  Tile add_term(Tile sum, Index batch, const ChannelMeeting& channels, const Meeting& place) {
    Tiles inputs;
    Convolve task = begin_task(std::move(sum), inputs);
    task.samples = terms_.images.input.length(0, batch);
    task.rows = place.rows;
    task.columns = place.columns;
    task.input_channels = interval_of(terms_.images.input, 1, channels.input);
    task.output_channels = interval_of(terms_.images.output, 1, channels.output);
    task.filters = interval_of(terms_.weight, 0, channels.filters);
    task.filter_channels = interval_of(terms_.weight, 1, channels.filter_channels);
    task.inputs_per_group = terms_.weight.shape()[1];
    task.outputs_per_group = terms_.outputs_per_group;
    const auto read = [&](Role role, const Coords& coords) {
      if (role == result_) return;
      inputs.push_back(tasks_.input(terms_.operand_of(role), terms_.grid(role).index_of(coords)));
    };
    read(Role::input, {batch, channels.input, place.input[0], place.input[1]});
    read(Role::weight, {channels.filters, channels.filter_channels, 0, 0});
    read(Role::output, {batch, channels.output, place.output[0], place.output[1]});
    return tasks_.run(task, inputs, bytes_,
                      {.flops = flops_of(task),
                       .follow_inputs = result_ == Role::weight,
                       .reuse = task.start == SumStart::sum ? 0 : -1,
                       .scratch = scratch_of(task)});
  }

  static double flops_of(const Convolve& task) {
    const auto along = [](const Passage& passage) {
      const auto& [slide, input, output] = passage;
      return static_cast<double>(slide.taps * slide.outputs_of(input).within(output).size());
    };
    const Index pairs = task.filters.within(task.output_channels).size() *
                        std::min(task.filter_channels.size(), task.input_channels.size());
    return 2 * static_cast<double>(task.samples * pairs) * along(task.rows) * along(task.columns);
  }

  TaskBuilder& tasks_;
  Terms terms_;
  Role result_;
  Coords at_;
  Index bytes_;
  std::vector<ChannelMeeting> channels_;
  std::vector<Meeting> places_;
};

Tile tile_convolution(TaskBuilder& tasks, Index tile) {
  return ConvolutionTiler(tasks, tile).make();
}

Index count_reads(const StepView& view, std::size_t operand, Index tile) {
  if (operand == bias_operand) return read_by_broadcast(view, operand, tile);
  const Terms terms(view);
  const Role role = terms.role_of(operand);
  const Coords at = terms.grid(role).coords_of(tile);
  const Index batch_tiles = role == Role::weight ? terms.images.input.counts()[0] : 1;
  return batch_tiles * std::ssize(terms.channel_meetings(role, at)) *
         std::ssize(terms.spatial_meetings(role, at));
}

const Op convolve_op{"convolution", OpKind::compute, tile_convolution, count_reads};

}  // namespace

const Op& convolution_op() { return convolve_op; }

}  // namespace tegula
