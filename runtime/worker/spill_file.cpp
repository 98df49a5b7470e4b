#include "worker/spill_file.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "worker/buffer_pool.hpp"

#ifdef __x86_64__
#include <xxh_x86dispatch.h>
#endif

namespace tegula {
namespace {

Index length_on_disk(const SpillSlot& slot) {
  return slot.is_paged ? round_up(slot.bytes, page_bytes) : slot.bytes;
}

std::uint64_t checksum_of(const std::byte* data, Index bytes) {
  return XXH3_64bits(data, static_cast<std::size_t>(bytes));
}

int open_nameless(const std::string& folder, bool direct) {
  int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) {
    // NFS and some other file systems have no O_TMPFILE.
    std::string name = folder + "/tegula-spill-XXXXXX";
    descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor < 0) fail("cannot spill to {}: {}", folder, describe_errno(errno));
    unlink(name.c_str());
  }
  // Where this is refused, the page cache serves.
  if (direct) fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_DIRECT);
  return descriptor;
}

/// Repeats `pread` or `pwrite` until all is moved. Returns 0 or an `errno`.
int move_all(auto call, int descriptor, std::byte* data, const SpillSlot& slot) {
  for (Index done = 0; done < length_on_disk(slot);) {
    const Index moved =
        call(descriptor, data + done, static_cast<std::size_t>(length_on_disk(slot) - done),
             slot.offset + done);
    if (moved == 0) return EIO;
    if (moved > 0) {
      done += moved;
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace

SpillFile::~SpillFile() {
  for (const int descriptor : {direct_.descriptor, buffered_.descriptor}) {
    if (descriptor >= 0) close(descriptor);
  }
}

SpillSlot SpillFile::reserve(Index bytes, bool is_paged) {
  const std::lock_guard lock(mutex_);
  Space& space = space_for(is_paged);
  if (space.descriptor < 0) space.descriptor = open_nameless(folder_, is_paged);
  SpillSlot slot{space.end, bytes, 0, is_paged};
  const Index length = length_on_disk(slot);
  const auto gap = std::find_if(space.gaps.begin(), space.gaps.end(),
                                [length](const auto& other) { return other.second >= length; });
  if (gap == space.gaps.end()) {
    space.end += length;
    return slot;
  }
  slot.offset = gap->first;
  if (gap->second > length) space.gaps.emplace(gap->first + length, gap->second - length);
  space.gaps.erase(gap);
  return slot;
}

SpillSlot SpillFile::write(TileBytes tile, bool is_paged) {
  SpillSlot slot = reserve(tile.size, is_paged);
  slot.checksum = checksum_of(tile.data, tile.size);
  if (const int error = move_all(pwrite, space_for(is_paged).descriptor, tile.data, slot)) {
    discard(slot);
    fail("cannot spill to {}: {}", folder_, describe_errno(error));
  }
  return slot;
}

void SpillFile::read(const SpillSlot& slot, std::byte* target) {
  if (const int error = move_all(pread, space_for(slot.is_paged).descriptor, target, slot)) {
    fail("cannot read a spilled tile back from {}: {}", folder_, describe_errno(error));
  }
  if (checksum_of(target, slot.bytes) != slot.checksum) {
    fail("a tile spilled to {} came back damaged; check that disk, or choose another --spill-dir",
         folder_);
  }
}

void SpillFile::discard(const SpillSlot& slot) {
  const std::lock_guard lock(mutex_);
  auto& gaps = space_for(slot.is_paged).gaps;
  const auto gap = gaps.emplace(slot.offset, length_on_disk(slot)).first;
  const auto join_next = [&gaps](auto first) {
    const auto next = std::next(first);
    if (next == gaps.end() || first->first + first->second != next->first) return;
    first->second += next->second;
    gaps.erase(next);
  };
  join_next(gap);
  if (gap != gaps.begin()) join_next(std::prev(gap));
}

}  // namespace tegula
