#include "manager/series.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/axes.hpp"
#include "base/sizes.hpp"
#include "kernels/task_series.hpp"

namespace tegula {
namespace {

/// A series writes no more, so that its arena stays in the cache.
constexpr Index most_bytes = 512 * kibibyte;
/// In arithmetic. Where other threads could take a share, it ends before that would have paid.
constexpr Index most_work_alone = 20'000'000;
constexpr Index most_work_beside_others = 1'000'000;

/// First fit, over tiles whose lives are known.
class Arena {
 public:
  explicit Arena(Index alignment) : alignment_(alignment) {}

  Index take(Index bytes) {
    const Index size = round_up(std::max<Index>(bytes, 1), alignment_);
    Index offset = 0;
    for (const auto& [start, end] : taken_) {
      if (start - offset >= size) break;
      offset = end;
    }
    taken_.emplace(offset, offset + size);
    bytes_ = std::max(bytes_, offset + size);
    return offset;
  }
  void give_back(Index offset) { taken_.erase(offset); }
  Index bytes() const { return bytes_; }

 private:
  Index alignment_;
  std::map<Index, Index> taken_;
  Index bytes_ = 0;
};

class Joiner {
 public:
  Joiner(const std::vector<LooseOrder>& orders, const std::unordered_set<CopyId>& kept)
      : orders_(orders) {
    for (std::size_t i = 0; i < orders.size(); ++i) {
      for (const NewCopy& output : orders[i].outputs) last_use_[output.id] = i;
      for (const CopyId input : orders[i].inputs) last_use_[input] = i;
    }
    for (const CopyId id : kept) last_use_[id] = orders.size();
  }

  /// Where the series that starts at `first` ends.
  std::size_t end_of(std::size_t first, const SeriesLimits& limits) const {
    Index bytes = 0;
    Index work = 0;
    std::size_t end = first;
    for (; end < orders_.size(); ++end) {
      const LooseOrder& order = orders_[end];
      if (order.head.kind != OrderKind::run || order.head.is_object) break;
      const std::optional<Index> own = limits.bytes_of(order);
      bytes += own.value_or(0);
      work += order.head.flops;
      if (!own || bytes > limits.most_bytes || work + bytes > limits.most_work) break;
    }
    return std::max(end, first + 1);
  }

  LooseOrder join(std::size_t first, std::size_t end, Index alignment) const {
    const Order& last = orders_[end - 1].head;
    LooseOrder series{
        {.number = last.number, .kernel = kernel_for<TaskSeries>(), .device = last.device}};
    Places places = outer_places(series, first, end);
    Arena arena(alignment);
    Words members;
    for (std::size_t i = first; i < end; ++i) {
      const LooseOrder& order = orders_[i];
      std::vector<CopyId> ids = order.inputs;
      for (const NewCopy& output : order.outputs) {
        ids.push_back(output.id);
        if (!places.contains(output.id))
          places[output.id] = {arena.take(output.bytes), output.bytes};
      }
      Words tiles;
      for (const CopyId id : ids) {
        const auto [place, bytes] = places.at(id);
        tiles.insert(tiles.end(), {place, bytes});
        if (bytes >= 0 && last_use_.at(id) == i) arena.give_back(place);
      }
      const Index back =
          static_cast<Index>(series.head.number) - static_cast<Index>(order.head.number);
      pack(members,
           SeriesMember{order.head.kernel, back, order.inputs.size(), tiles, order.arguments});
      series.head.scratch = std::max(series.head.scratch, order.head.scratch);
      series.head.importance = std::max(series.head.importance, order.head.importance);
      series.head.flops += order.head.flops;
    }
    series.head.scratch += arena.bytes();
    series.arguments = packed(TaskSeries{arena.bytes(), members});
    return series;
  }

 private:
  /// As in `SeriesMember::tiles`.
  using Places = std::unordered_map<CopyId, std::pair<Index, Index>>;

  /// Gives the series the inputs that come from before it, and the outputs that are read after it.
  Places outer_places(LooseOrder& series, std::size_t first, std::size_t end) const {
    std::unordered_set<CopyId> known;
    for (std::size_t i = first; i < end; ++i) {
      for (const CopyId input : orders_[i].inputs) {
        if (known.insert(input).second) series.inputs.push_back(input);
      }
      for (const NewCopy& output : orders_[i].outputs) {
        known.insert(output.id);
        if (last_use_.at(output.id) >= end) series.outputs.push_back(output);
      }
    }
    Places places;
    for (const CopyId input : series.inputs)
      places.emplace(input, std::pair{std::ssize(places), -1});
    for (const NewCopy& output : series.outputs) {
      places.emplace(output.id, std::pair{std::ssize(places), -1});
    }
    return places;
  }

  const std::vector<LooseOrder>& orders_;
  std::unordered_map<CopyId, std::size_t> last_use_;
};

}  // namespace

std::vector<LooseOrder> loose_orders(const Batch& batch) {
  std::vector<LooseOrder> orders;
  auto input = batch.inputs.begin();
  auto output = batch.outputs.begin();
  auto argument = batch.arguments.begin();
  for (const Order& order : batch.orders) {
    orders.push_back({order,
                      {input, input + order.input_count},
                      {output, output + order.output_count},
                      {argument, argument + order.argument_count}});
    input += order.input_count;
    output += order.output_count;
    argument += order.argument_count;
  }
  return orders;
}

void append(Batch& batch, const LooseOrder& order) {
  Order& head = batch.orders.emplace_back(order.head);
  head.input_count = static_cast<std::uint32_t>(order.inputs.size());
  head.output_count = static_cast<std::uint32_t>(order.outputs.size());
  head.argument_count = static_cast<std::uint32_t>(order.arguments.size());
  batch.inputs.insert(batch.inputs.end(), order.inputs.begin(), order.inputs.end());
  batch.outputs.insert(batch.outputs.end(), order.outputs.begin(), order.outputs.end());
  batch.arguments.insert(batch.arguments.end(), order.arguments.begin(), order.arguments.end());
}

Index output_bytes_of(const LooseOrder& order) {
  Index bytes = 0;
  for (const NewCopy& output : order.outputs) bytes += output.bytes;
  return bytes;
}

SeriesLimits series_limits_for(Index threads) {
  const auto bytes_of = [](const LooseOrder& order) {
    return order.head.device == DeviceKind::cpu ? std::optional(output_bytes_of(order))
                                                : std::nullopt;
  };
  return {bytes_of, most_bytes, threads > 1 ? most_work_beside_others : most_work_alone,
          TaskSeries::alignment};
}

void join_series(std::vector<LooseOrder>& orders, const std::unordered_set<CopyId>& kept,
                 const SeriesLimits& limits) {
  const Joiner joiner(orders, kept);
  std::vector<LooseOrder> joined;
  for (std::size_t first = 0; first < orders.size();) {
    const std::size_t end = joiner.end_of(first, limits);
    joined.push_back(end - first > 1 ? joiner.join(first, end, limits.alignment) : orders[first]);
    first = end;
  }
  orders = std::move(joined);
}

}  // namespace tegula
