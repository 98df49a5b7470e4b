#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tegula {

using Rank = std::int32_t;
constexpr Rank no_rank = -1;
constexpr Rank manager_rank = 0;

/// The kind of processor that holds a value and computes it.
enum class DeviceKind : std::uint8_t { cpu, cuda, opencl };
/// As `--device` spells it.
std::string_view name_of(DeviceKind kind);
/// The inverse of `name_of`. Throws for an unknown name.
DeviceKind device_named(std::string_view name);

/// A value of the graph.
enum class ValueId : std::uint64_t {};
/// One copy of a tile, on one rank. Never reused.
enum class CopyId : std::uint64_t {};
/// A task's place in the one global order, in which producers come before their readers.
enum class TaskNumber : std::uint64_t {};
/// Positions in the kernel table and the op table, which are alike on every rank.
enum class KernelId : std::uint16_t {};
enum class OpId : std::uint16_t {};

/// Which call of a job made a value; 0 outside jobs.
using Origin = std::uint32_t;

template <class Id>
constexpr Id advanced(Id id, std::int64_t steps) {
  return static_cast<Id>(static_cast<std::uint64_t>(id) + static_cast<std::uint64_t>(steps));
}

template <class Id>
constexpr Id successor(Id id) {
  return advanced(id, 1);
}

/// Ids often come in runs or step by a power of two, which would crowd an open hash table.
struct SpreadHash {
  template <class Id>
  std::size_t operator()(Id id) const {
    return (static_cast<std::uint64_t>(id) * 0x9E3779B97F4A7C15U) >> 32U;
  }
};

}  // namespace tegula
