#pragma once

#include <chrono>
#include <cstdint>

#include <tegula/shape.hpp>

#include "base/ids.hpp"

namespace tegula::watching {

/// A length of time, or a moment on one rank's steady clock.
using Nanoseconds = std::int64_t;
using Moment = std::chrono::steady_clock::time_point;

inline Nanoseconds nanoseconds_at(Moment moment) {
  return std::chrono::nanoseconds(moment.time_since_epoch()).count();
}
inline Nanoseconds nanoseconds_now() { return nanoseconds_at(std::chrono::steady_clock::now()); }
inline double in_seconds(Nanoseconds time) { return static_cast<double>(time) / 1e9; }
inline double in_microseconds(Nanoseconds time) { return static_cast<double>(time) / 1e3; }

/// In place of a thread, for a task that ran on a GPU.
constexpr int on_device = -1;

enum class EventKind : std::uint8_t {
  task,
  send,
  receive,
  message,  ///< To another worker: small tiles, and the handshakes for large ones.
  spill,
  restore,
  manager,
  memory,
};

/// An op and the job line that called it, by its place in `Recording::sites`.
using SiteId = std::uint32_t;

/// Something that one rank did. Events travel to rank 0 as their bytes.
struct Event {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  /// The task, or the one for which a tile travels.
  TaskNumber number{};
  /// Flops for a task, and otherwise bytes.
  Index amount = 0;
  /// The thread of a task, or the other rank of a transfer.
  std::int32_t place = 0;
  /// Rank 0 fills this in for tasks.
  SiteId site = 0;
  KernelId kernel{};
  EventKind kind = EventKind::task;
  bool failed = false;
};

}  // namespace tegula::watching
