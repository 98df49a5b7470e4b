#include "kernels/task_series.hpp"

#include <boost/container/small_vector.hpp>
#include <memory>

namespace tegula {
namespace {

/// Kept between runs. A series is short, so it stays within the fixed allowance beside the budget.
std::byte* arena_of(Index bytes) {
  thread_local std::vector<std::byte> arena;
  std::size_t room =
      std::max(arena.size(), static_cast<std::size_t>(bytes + TaskSeries::alignment));
  arena.resize(room);
  void* start = arena.data();
  return static_cast<std::byte*>(
      std::align(TaskSeries::alignment, static_cast<std::size_t>(bytes), start, room));
}

void run_series(const TaskSeries& series, const KernelCall& call) {
  std::byte* arena = arena_of(series.arena_bytes);
  boost::container::small_vector<TileBytes, 16> tiles;
  for (WordSpan rest = series.members; !rest.empty();) {
    const auto member = take<SeriesMember>(rest);
    tiles.clear();
    for (std::size_t i = 0; i < member.tiles.size(); i += 2) {
      const auto place = static_cast<std::size_t>(member.tiles[i]);
      if (member.tiles[i + 1] >= 0) {
        tiles.push_back({arena + place, member.tiles[i + 1]});
      } else if (place < call.inputs.size()) {
        tiles.push_back(call.inputs[place]);
      } else {
        tiles.push_back(call.outputs[place - call.inputs.size()]);
      }
    }
    const std::span all(tiles.data(), tiles.size());
    as_member(member, [&] {
      kernel_at(member.kernel)(
          {all.first(member.input_count), all.subspan(member.input_count), member.arguments});
    });
  }
}

const KernelEntry<TaskSeries, run_series> entry;

}  // namespace
}  // namespace tegula
