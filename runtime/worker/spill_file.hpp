#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "kernels/kernel.hpp"

namespace tegula {

/// Where a tile lies on disk.
struct SpillSlot {
  Index offset = 0;
  Index bytes = 0;
  std::uint64_t checksum = 0;
  bool is_paged = false;
};

/// Holds spilled tiles in files that have no name, so nobody else can open them and they vanish
/// with the process, however it ends. Any thread may call it.
class SpillFile {
 public:
  explicit SpillFile(std::string folder) : folder_(std::move(folder)) {}
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  /// A tile that `is_paged` goes past the page cache, where the file system allows.
  SpillSlot write(TileBytes tile, bool is_paged);
  /// Throws if the bytes are not those that were written.
  void read(const SpillSlot& slot, std::byte* target);
  void discard(const SpillSlot& slot);

 private:
  struct Space {
    int descriptor = -1;
    Index end = 0;
    /// Lengths by offset. No two touch.
    std::map<Index, Index> gaps;
  };

  Space& space_for(bool is_paged) { return is_paged ? direct_ : buffered_; }
  SpillSlot reserve(Index bytes, bool is_paged);

  std::string folder_;
  std::mutex mutex_;
  Space direct_;
  Space buffered_;
};

}  // namespace tegula
