#include "worker/device_series.hpp"

#include <algorithm>
#include <utility>

#include "base/sizes.hpp"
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
  Index most_scratch = 0;
  for (WordSpan rest = whole.members; !rest.empty();) {
    const auto task = take<SeriesMember>(rest);
    const DeviceKernel* kernel = device_kernel(device, task.kernel, task.arguments);
    members_.push_back({task, kernel, status_size_});
    if (kernel->explain != nullptr) status_size_ += status_words;
    if (kernel->scratch != nullptr) {
      most_scratch = std::max(most_scratch, kernel->scratch(device, task.arguments));
    }
  }
  arena_start_ = device_size(most_scratch);
  scratch_bytes_ = arena_start_ + device_size(whole.arena_bytes);
  sizes.push_back(static_cast<Index>(status_size_ * sizeof(Word)));
  for (const Index bytes : sizes) {
    Port& port = ports_.emplace_back(Port{bytes});
    if (!may_capture_ || bytes > most_copied_bytes) continue;
    port.fixed_place = std::exchange(scratch_bytes_, scratch_bytes_ + device_size(bytes));
  }
}

void DeviceSeries::enqueue_members(const Addresses& addresses) const {
  std::byte* scratch = addresses.back();
  std::byte* status = addresses[ports_.size() - 1];
  std::vector<TileBytes> tiles;
  for (const Member& member : members_) {
    const SeriesMember& task = member.task;
    tiles.clear();
    for (std::size_t i = 0; i < task.tiles.size(); i += 2) {
      const auto place = static_cast<std::size_t>(task.tiles[i]);
      tiles.push_back(task.tiles[i + 1] >= 0
                          ? TileBytes{scratch + arena_start_ + place, task.tiles[i + 1]}
                          : TileBytes{addresses[place], ports_[place].bytes});
    }
    const std::span<const TileBytes> all(tiles);
    const bool has_status = member.kernel->explain != nullptr;
    as_member(task, [&] {
      member.kernel->enqueue(
          {{all.first(task.input_count), all.subspan(task.input_count), task.arguments},
           device_,
           scratch,
           has_status ? status + member.first_status * sizeof(Word) : nullptr,
           task.kernel});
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
