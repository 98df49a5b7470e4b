#pragma once

#include <deque>
#include <list>
#include <memory>
#include <vector>

#include "worker/device_pool.hpp"
#include "worker/idle_tiles.hpp"

namespace tegula {

/// A device, and how much of its memory one rank may use.
struct RankDevice {
  std::shared_ptr<Device> device;
  Index budget = 0;
};

/// The tiles and the scratch on a rank's device, and the books of its budget.
class DeviceStore {
 public:
  DeviceStore(RankDevice own, const Policies* policies);
  DeviceStore(const DeviceStore&) = delete;
  DeviceStore& operator=(const DeviceStore&) = delete;
  ~DeviceStore();

  Device& device() const { return *own_.device; }
  Index budget() const { return own_.budget; }
  /// Bytes that are spoken for.
  Index charged() const { return charged_; }
  Index peak_bytes() const { return pool_.peak_bytes(); }
  const IdleTiles& idle() const { return idle_; }

  /// Begins a tile's stay on the device, and pins it.
  void enter(TileCopy& copy, DevicePlace place);
  /// Speaks for a tile's bytes, which `allocate` then takes. False if the device has no room.
  void reserve(TileCopy& copy) { charge(copy, device_size(copy.buffer.size)); }
  bool allocate(TileCopy& copy);
  /// Gives `heir` the bytes of `input`.
  void hand_over(TileCopy& input, TileCopy& heir);
  void drop_bytes(TileCopy& copy);
  /// Ends the tile's stay on the device.
  void drop(TileCopy& copy);
  /// Call when a copy's pins or place have changed.
  void update(TileCopy& copy);

  /// What a job with so much scratch adds to `charged`.
  Index growth_for(Index scratch) const;
  Workspace* reserve_workspace(Index scratch);
  bool allocate(Workspace& workspace);
  void release(Workspace& workspace);
  /// The workspace stays between jobs, so that its address does, unless room is short.
  void drop_idle_workspace();

  /// `tile_bytes` is what all tiles are charged.
  void check_invariants(Index tile_bytes) const;

 private:
  void charge(TileCopy& copy, Index bytes);
  void drop_idle_workspaces(const Workspace* spared);

  RankDevice own_;
  DevicePool pool_;
  IdleTiles idle_;
  std::deque<DeviceCopyRecord> records_;
  std::vector<DeviceCopyRecord*> unused_;
  /// The last serves new jobs. Smaller ones stay until their users have finished.
  std::list<Workspace> workspaces_;
  Index charged_ = 0;
};

}  // namespace tegula
