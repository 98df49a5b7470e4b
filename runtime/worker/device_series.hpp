#pragma once

#include <map>
#include <optional>
#include <vector>

#include "kernels/device.hpp"
#include "kernels/task_series.hpp"

namespace tegula {

/// A series of a plan on a device, for as long as the plan is installed.
///
/// Where the device can capture work, a series that comes twice at the same addresses is replayed
/// from then on. Its arena is in the workspace, which stays put. A small input or output that is
/// seen to move gets a fixed place there too, and is copied in or out around the replay.
class DeviceSeries {
 public:
  /// Inner tiles and scratch up to this size get places of their own in a series that may be
  /// captured. Members that shared a place could not run side by side.
  static constexpr Index most_unshared_bytes = Index{2} << 20;

  /// `series` is a packed `TaskSeries`, all of whose members the device has kernels for. `sizes`
  /// are those of its inputs and then its outputs.
  DeviceSeries(Device& device, Words series, std::vector<Index> sizes, std::size_t input_count);
  DeviceSeries(const DeviceSeries&) = delete;
  DeviceSeries& operator=(const DeviceSeries&) = delete;
  ~DeviceSeries() { forget_captures(); }

  Index scratch_bytes() const { return scratch_bytes_; }
  /// The status words of all its members.
  std::size_t status_size() const { return status_size_; }

  void enqueue(std::span<const TileBytes> tiles, std::byte* scratch, std::byte* status);
  /// Throws for the first member that has failed.
  void explain(WordSpan status) const;

 private:
  /// Where a tile lies: at an offset in the scratch, or at one of the ports.
  struct Place {
    Index at = 0;
    Index bytes = 0;
    bool is_port = false;
    /// Other tiles lie there before and after it.
    bool is_in_arena = false;
  };
  struct Member {
    SeriesMember task;
    const DeviceKernel* kernel;
    std::size_t first_status;
    Index scratch_bytes;
    /// The shared one comes first, since a library may want the start of a buffer.
    Index scratch_place = 0;
    /// Of its inputs and then its outputs, as positions in `places_`.
    std::vector<std::size_t> tiles{};
  };
  /// An input, an output, or last of all the status.
  struct Port {
    Index bytes = 0;
    /// Its offset in the scratch; none if it is too large to copy.
    std::optional<Index> fixed_place{};
    std::byte* last_address = nullptr;
    bool moves = false;
  };
  /// Of each port, and then of the scratch.
  using Addresses = std::vector<std::byte*>;

  Index take_place(Index bytes);
  bool gets_own_place(Index bytes) const { return may_capture_ && bytes <= most_unshared_bytes; }
  void place_scratch();
  void place_tiles(Index arena_bytes, std::span<const Index> port_sizes);
  /// Has a duplicate lie where its original does, if it can. Gives the duplicate's place.
  std::size_t unite(std::size_t original, std::size_t duplicate);
  void enqueue_members(const Addresses& addresses) const;
  void note_moves(const Addresses& addresses);
  void enqueue_or_replay(const Addresses& addresses);
  void forget_captures() noexcept;

  Device& device_;
  Words series_;
  std::vector<Member> members_;
  std::vector<Place> places_;
  std::vector<Port> ports_;
  std::size_t input_count_;
  Index scratch_bytes_ = 0;
  std::size_t status_size_ = 0;
  bool may_capture_;
  /// None for addresses that it has come at only once.
  std::map<Addresses, std::optional<CapturedWork>> captures_;
};

}  // namespace tegula
