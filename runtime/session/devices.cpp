#include "session/devices.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/sizes.hpp"

namespace tegula {
namespace {

bool has_gpu(DeviceKind kind) {
  try {
    devices_of(kind);
    const DeviceBackend& backend = backend_for(kind);
    return backend.has_gpus == nullptr || backend.has_gpus();
  } catch (const Error&) {
    return false;
  }
}

/// The best kind that every rank has.
DeviceKind choose_kind(World& world) {
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::opencl}) {
    const std::vector<Words> answers = world.all_gather(packed(has_gpu(kind)));
    const auto is_yes = [](const Words& answer) { return unpack<bool>(answer); };
    if (std::all_of(answers.begin(), answers.end(), is_yes)) return kind;
  }
  return DeviceKind::cpu;
}

struct Opening {
  std::string_view error;
  Index budget = 0;
  std::string_view name;

  auto fields() { return std::tie(error, budget, name); }
};

}  // namespace

DeviceWish wish_of(const Options& options) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return {options.device ? std::string_view(*options.device) : "cpu", options.tf32.value_or(false),
          visible != nullptr ? visible : ""};
}

Index device_budget(Index free_bytes, Index sharers, std::optional<Index> option) {
  if (option) return std::min(*option, free_bytes);
  // The rest is for the driver's rounding, the libraries' own memory and compiled kernels.
  const Index share = free_bytes / sharers;
  return std::max(share / 2, share / 10 * 9 - 512 * mebibyte);
}

SessionDevices::SessionDevices(World& world, const std::vector<std::string_view>& hosts,
                               const std::vector<DeviceWish>& wishes,
                               std::optional<Index> memory_option)
    : settings_{wishes[0].tf32}, memory_option_(memory_option) {
  for (const Rank rank : world.own_ranks()) {
    const auto own = static_cast<std::size_t>(rank);
    DeviceSeat& seat = seats_[rank] = {0, 0};
    for (std::size_t other = 0; other < hosts.size(); ++other) {
      if (hosts[other] != hosts[own] || wishes[other].visible != wishes[own].visible) continue;
      if (other < own) ++seat.place;
      ++seat.ranks;
    }
  }
  kind_ = wishes[0].kind == "auto" ? choose_kind(world) : device_named(wishes[0].kind);
  if (kind_ == DeviceKind::cpu) return;

  std::string error;
  std::string name;
  Index budget = 0;
  try {
    for (const Rank rank : world.own_ranks()) {
      const RankDevice own = opener_for(rank)(kind_);
      opened_[rank] = own;
      budget = own.budget;
      name = own.device->name();
    }
  } catch (const Error& refusal) {
    error = refusal.what();
  }
  // This also keeps ranks from taking memory before their neighbours have seen what is free.
  const std::vector<Words> answers = world.all_gather(packed(Opening{error, budget, name}));
  for (std::size_t rank = 0; rank < answers.size(); ++rank) {
    const auto opening = unpack<Opening>(answers[rank]);
    total_budget_ += opening.budget;
    if (opening.name != name && unlikeness_.empty()) {
      unlikeness_ = fmt::format("rank {} uses {} but rank {} uses {}", world.own_ranks().back(),
                                name, rank, opening.name);
    }
    if (opening.error.empty()) continue;
    refuse("device: {}{}", opening.error,
           rank > 0 ? fmt::format(" (on rank {}, on {})", rank, hosts[rank]) : "");
  }
}

const RankDevice* SessionDevices::opened_at(Rank rank) const {
  const auto found = opened_.find(rank);
  return found == opened_.end() ? nullptr : &found->second;
}

std::function<RankDevice(DeviceKind)> SessionDevices::opener_for(Rank rank) const {
  if (const RankDevice* opened = opened_at(rank)) {
    return [own = *opened](DeviceKind /*kind*/) { return own; };
  }
  return [seat = seats_.at(rank), settings = settings_, option = memory_option_](DeviceKind kind) {
    const auto gpus = std::ssize(devices_of(kind));
    std::shared_ptr<Device> device = backend_for(kind).open(seat.position_among(gpus), settings);
    const Index budget = device_budget(device->memory(), seat.sharers(gpus), option);
    return RankDevice{std::move(device), budget};
  };
}

}  // namespace tegula
