#include "worker/device_series.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/sizes.hpp"
#include "kernels/host_copy.hpp"
#include "kernels/overlap.hpp"
#include "worker/device_pool.hpp"

namespace tegula {
namespace {

/// Copying a larger tile would cost more than the launches that a replay saves.
constexpr Index most_copied_bytes = 16 * mebibyte;
constexpr std::size_t most_captures = 32;

}  // namespace

DeviceSeries::DeviceSeries(Device& device, Words series, std::vector<Index> sizes,
                           std::size_t input_count)
    : device_(device),
      series_(std::move(series)),
      input_count_(input_count),
      may_capture_(device.can_capture()) {
  const auto whole = unpack<TaskSeries>(series_);
  for (WordSpan rest = whole.members; !rest.empty();) {
    const auto task = take<SeriesMember>(rest);
    const DeviceKernel* kernel = device_kernel(device, task.kernel, task.arguments);
    members_.push_back({task, kernel, status_size_,
                        kernel->scratch == nullptr ? 0 : kernel->scratch(device, task.arguments)});
    if (kernel->explain != nullptr) status_size_ += status_words;
  }
  place_scratch();
  place_tiles(whole.arena_bytes, sizes);
  sizes.push_back(static_cast<Index>(status_size_ * sizeof(Word)));
  for (const Index bytes : sizes) {
    Port& port = ports_.emplace_back(Port{bytes});
    if (!may_capture_ || bytes > most_copied_bytes) continue;
    port.fixed_place = take_place(bytes);
  }
}

Index DeviceSeries::take_place(Index bytes) {
  return std::exchange(scratch_bytes_, scratch_bytes_ + device_size(bytes));
}

void DeviceSeries::place_scratch() {
  Index most_shared = 0;
  for (const Member& member : members_) {
    if (!gets_own_place(member.scratch_bytes))
      most_shared = std::max(most_shared, member.scratch_bytes);
  }
  take_place(most_shared);
  for (Member& member : members_) {
    if (member.scratch_bytes > 0 && gets_own_place(member.scratch_bytes)) {
      member.scratch_place = take_place(member.scratch_bytes);
    }
  }
}

void DeviceSeries::place_tiles(Index arena_bytes, std::span<const Index> port_sizes) {
  const Index arena = take_place(arena_bytes);
  for (const Index bytes : port_sizes) places_.push_back({std::ssize(places_), bytes, true});
  std::unordered_map<Index, std::size_t> newest_at;
  for (Member& member : members_) {
    const SeriesMember& task = member.task;
    for (std::size_t i = 0; i < task.tiles.size(); i += 2) {
      const Index at = task.tiles[i];
      const Index bytes = task.tiles[i + 1];
      std::size_t place = bytes < 0 ? static_cast<std::size_t>(at) : newest_at[at];
      if (member.tiles.size() >= task.input_count) {
        if (bytes >= 0) {
          place = places_.size();
          places_.push_back({arena + at, bytes, false, true});
        }
        if (task.kernel == kernel_for<Duplicate>()) place = unite(member.tiles.front(), place);
        if (bytes >= 0) newest_at[at] = place;
      }
      member.tiles.push_back(place);
    }
  }
  for (Place& place : places_) {
    if (place.is_in_arena && gets_own_place(place.bytes))
      place = {take_place(place.bytes), place.bytes};
  }
  std::erase_if(members_, [](const Member& member) {
    return member.task.kernel == kernel_for<Duplicate>() &&
           member.tiles.front() == member.tiles.back();
  });
}

std::size_t DeviceSeries::unite(std::size_t original, std::size_t duplicate) {
  Place& own = places_[original];
  if (places_[duplicate].is_port) {
    if (own.is_port) return duplicate;
    own = places_[duplicate];
  } else {
    places_.pop_back();
    // The arena has given its place to another tile by the time that the duplicate is read.
    if (own.is_in_arena) own = {take_place(own.bytes), own.bytes};
  }
  return original;
}

void DeviceSeries::enqueue_members(const Addresses& addresses) const {
  std::byte* scratch = addresses.back();
  std::byte* status = addresses[ports_.size() - 1];
  std::vector<TileBytes> tiles;
  for (const Member& member : members_) {
    const SeriesMember& task = member.task;
    tiles.clear();
    for (const std::size_t tile : member.tiles) {
      const Place& place = places_[tile];
      tiles.push_back(
          {place.is_port ? addresses[static_cast<std::size_t>(place.at)] : scratch + place.at,
           place.bytes});
    }
    const std::span<const TileBytes> all(tiles);
    const bool has_status = member.kernel->explain != nullptr;
    as_member(task, [&] {
      enqueue_task(*member.kernel,
                   {{all.first(task.input_count), all.subspan(task.input_count), task.arguments},
                    device_,
                    scratch + member.scratch_place,
                    has_status ? status + member.first_status * sizeof(Word) : nullptr,
                    task.kernel},
                   member.scratch_bytes);
    });
  }
}

void DeviceSeries::note_moves(const Addresses& addresses) {
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    Port& port = ports_[i];
    const std::byte* before = std::exchange(port.last_address, addresses[i]);
    if (port.moves || !port.fixed_place || before == nullptr || before == addresses[i]) continue;
    port.moves = true;
    forget_captures();
  }
}

void DeviceSeries::enqueue_or_replay(const Addresses& addresses) {
  const auto known = captures_.find(addresses);
  if (known == captures_.end()) {
    if (captures_.size() == most_captures) forget_captures();
    enqueue_members(addresses);
    captures_.emplace(addresses, std::nullopt);
    return;
  }
  std::optional<CapturedWork>& captured = known->second;
  if (!captured) captured = device_.capture([&] { enqueue_members(addresses); });
  if (captured) {
    device_.replay(*captured);
  } else {
    may_capture_ = false;
    enqueue_members(addresses);
  }
}

void DeviceSeries::enqueue(std::span<const TileBytes> tiles, std::byte* scratch,
                           std::byte* status) {
  Addresses addresses;
  addresses.reserve(tiles.size() + 2);
  for (const TileBytes& tile : tiles) addresses.push_back(tile.data);
  addresses.insert(addresses.end(), {status, scratch});
  if (!may_capture_) {
    enqueue_members(addresses);
    return;
  }
  note_moves(addresses);
  std::vector<DeviceCopy> in;
  std::vector<DeviceCopy> out;
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    const Port& port = ports_[i];
    if (!port.moves) continue;
    std::byte* own = std::exchange(addresses[i], scratch + *port.fixed_place);
    if (port.bytes == 0) continue;
    if (i < input_count_ || i == tiles.size()) in.push_back({addresses[i], own, port.bytes});
    if (i >= input_count_) out.push_back({own, addresses[i], port.bytes});
  }
  if (!in.empty()) device_.copy_each(in);
  enqueue_or_replay(addresses);
  if (!out.empty()) device_.copy_each(out);
}

void DeviceSeries::explain(WordSpan status) const {
  for (const Member& member : members_) {
    if (member.kernel->explain == nullptr || status[member.first_status] == 0) continue;
    as_member(member.task, [&] {
      member.kernel->explain(member.task.arguments,
                             status.subspan(member.first_status, status_words));
    });
  }
}

void DeviceSeries::forget_captures() noexcept {
  for (const auto& [addresses, captured] : captures_) {
    if (captured) device_.forget(*captured);
  }
  captures_.clear();
}

}  // namespace tegula
