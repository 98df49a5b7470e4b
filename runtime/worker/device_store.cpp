#include "worker/device_store.hpp"

#include <utility>

#include "base/fail.hpp"

namespace tegula {

DeviceStore::DeviceStore(RankDevice own, const Policies* policies)
    : own_(std::move(own)),
      pool_(*own_.device, own_.budget),
      idle_(&TileCopy::device_idle_position, policies) {}

DeviceStore::~DeviceStore() {
  for (const Workspace& workspace : workspaces_) pool_.release(workspace.data, workspace.bytes);
}

void DeviceStore::enter(TileCopy& copy, DevicePlace place) {
  if (unused_.empty()) unused_.push_back(&records_.emplace_back());
  copy.device.record = unused_.back();
  copy.device.place = place;
  ++copy.device.pins;
  unused_.pop_back();
  *copy.device.record = {};
}

void DeviceStore::charge(TileCopy& copy, Index bytes) {
  charged_ += bytes - std::exchange(copy.device->charged, bytes);
}

bool DeviceStore::allocate(TileCopy& copy) {
  reserve(copy);
  copy.device->data = pool_.allocate(copy.buffer.size);
  return copy.device->data != nullptr;
}

void DeviceStore::hand_over(TileCopy& input, TileCopy& heir) {
  heir.device->data = std::exchange(input.device->data, nullptr);
  charge(input, 0);
  reserve(heir);
}

void DeviceStore::drop_bytes(TileCopy& copy) {
  pool_.release(std::exchange(copy.device->data, nullptr), copy.device->charged);
  charge(copy, 0);
}

void DeviceStore::drop(TileCopy& copy) {
  drop_bytes(copy);
  idle_.set(copy, false);
  unused_.push_back(std::exchange(copy.device, {}).record);
}

void DeviceStore::update(TileCopy& copy) {
  if (copy.device.pins == 0 && copy.device->failure != Cause::none) return drop(copy);
  idle_.set(copy, copy.device.pins == 0 && copy.device->data != nullptr);
}

Index DeviceStore::growth_for(Index scratch) const {
  const Index size = workspaces_.empty() ? 0 : workspaces_.back().bytes;
  return scratch > size ? device_size(scratch) : 0;
}

Workspace* DeviceStore::reserve_workspace(Index scratch) {
  if (scratch == 0) return nullptr;
  if (const Index bytes = growth_for(scratch); bytes > 0) {
    drop_idle_workspace();
    workspaces_.push_back({bytes});
    charged_ += bytes;
  }
  ++workspaces_.back().users;
  return &workspaces_.back();
}

bool DeviceStore::allocate(Workspace& workspace) {
  if (workspace.data == nullptr) workspace.data = pool_.allocate(workspace.bytes);
  return workspace.data != nullptr;
}

void DeviceStore::release(Workspace& workspace) {
  --workspace.users;
  drop_idle_workspaces(&workspaces_.back());
}

void DeviceStore::drop_idle_workspace() { drop_idle_workspaces(nullptr); }

void DeviceStore::drop_idle_workspaces(const Workspace* spared) {
  workspaces_.remove_if([this, spared](const Workspace& workspace) {
    if (workspace.users > 0 || &workspace == spared) return false;
    pool_.release(workspace.data, workspace.bytes);
    charged_ -= workspace.bytes;
    return true;
  });
}

void DeviceStore::check_invariants(Index tile_bytes) const {
  for (const Workspace& workspace : workspaces_) tile_bytes += workspace.bytes;
  ensure(tile_bytes == charged_, "the bytes on the device add up");
  ensure(charged_ <= own_.budget, "the device's budget is kept");
}

}  // namespace tegula
