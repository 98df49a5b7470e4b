#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include <tegula/shape.hpp>

// Replaceable decisions. None of them can change a result's bits.

namespace tegula {

/// A task that is about to be placed.
struct PlacementQuery {
  std::string_view op;
  Shape tile;         ///< The position of the tile that it works towards.
  Shape tile_counts;  ///< Tiles along each axis of that value.
  int ranks;
  int proposed_rank;  ///< Tegula's own choice.
};

/// A tile in memory that no task is about to read.
struct EvictionCandidate {
  Index bytes;
  /// How many tasks ahead it is next read, if a task that reads it is known.
  std::optional<Index> next_use;
  /// How many tasks ago it was last used.
  Index idle_for;
  /// It is on disk already, so evicting it writes nothing.
  bool on_disk;
};

/// Gives tiles their memory. Calls for one rank never overlap.
class Allocator {
 public:
  virtual ~Allocator() = default;
  /// At least 16-byte aligned. Null if there is no memory.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void deallocate(void* memory, std::size_t bytes) noexcept = 0;
};

/// What is left empty keeps Tegula's own. Give it in `Options::policies` on every rank. A policy
/// runs inside the runtime, so it must not use tensors.
struct Policies {
  /// The rank for a task that is not bound to one.
  std::function<int(const PlacementQuery&)> placement{};
  /// The tile with the highest score is spilled first. Must not throw.
  std::function<double(const EvictionCandidate&)> eviction{};
  std::shared_ptr<Allocator> allocator{};
};

}  // namespace tegula
