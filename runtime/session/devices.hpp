#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <tegula/options.hpp>

#include "kernels/device_backend.hpp"
#include "transport/transport.hpp"
#include "worker/device_store.hpp"

namespace tegula {

/// What a rank tells all others about devices, before any is opened.
struct DeviceWish {
  std::string_view kind;
  bool tf32 = false;
  /// `CUDA_VISIBLE_DEVICES`. Ranks on one host that agree in it see the same GPUs.
  std::string_view visible;

  auto fields() { return std::tie(kind, tf32, visible); }
};
/// It points into `options` and the environment.
DeviceWish wish_of(const Options& options);

/// A rank's place among those that see the same GPUs, which are dealt out to them in turn.
struct DeviceSeat {
  Index position_among(Index gpus) const { return place % gpus; }
  /// How many ranks use its GPU.
  Index sharers(Index gpus) const {
    return ranks / gpus + (position_among(gpus) < ranks % gpus ? 1 : 0);
  }

  Index place = 0;
  Index ranks = 1;
};

/// A rank's budget on a GPU with so many free bytes.
Index device_budget(Index free_bytes, Index sharers, std::optional<Index> option);

/// The devices of a session's ranks.
class SessionDevices {
 public:
  SessionDevices() = default;
  /// Collective. Opens the kind that rank 0 wishes for; if any rank cannot, every rank throws.
  /// `hosts` and `wishes` are by rank.
  SessionDevices(World& world, const std::vector<std::string_view>& hosts,
                 const std::vector<DeviceWish>& wishes, std::optional<Index> memory_option);

  DeviceKind kind() const { return kind_; }
  bool tf32() const { return settings_.tf32; }
  /// Of all ranks together.
  Index total_budget() const { return total_budget_; }
  /// Names two ranks whose GPUs are of different models; empty if there are none.
  const std::string& unlikeness() const { return unlikeness_; }
  /// Null if the session's device is the CPU, or the rank is of another process.
  const RankDevice* opened_at(Rank rank) const;
  /// For the rank's worker. In a session on the CPU, a GPU is opened when a tensor is put on it.
  std::function<RankDevice(DeviceKind)> opener_for(Rank rank) const;

 private:
  DeviceKind kind_ = DeviceKind::cpu;
  DeviceSettings settings_;
  std::optional<Index> memory_option_;
  std::map<Rank, DeviceSeat> seats_;
  std::map<Rank, RankDevice> opened_;
  Index total_budget_ = 0;
  std::string unlikeness_;
};

}  // namespace tegula
