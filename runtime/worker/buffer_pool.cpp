#include "worker/buffer_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include <tegula/error.hpp>

#include "base/axes.hpp"

namespace tegula {
namespace {

constexpr Index huge_page_bytes = 2 * mebibyte;

void unmap(std::byte* start, Index bytes) {
  if (bytes > 0) munmap(start, static_cast<std::size_t>(bytes));
}

/// Starts a large mapping on a huge page, which saves most of its page faults and TLB misses.
std::byte* map_pages(Index bytes) {
  const Index slack = bytes >= huge_page_bytes ? huge_page_bytes : 0;
  void* mapped = mmap(nullptr, static_cast<std::size_t>(bytes + slack), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* start = static_cast<std::byte*>(mapped);
  if (slack == 0) return start;
  const auto address = reinterpret_cast<Index>(start);
  const Index lead = round_up(address, huge_page_bytes) - address;
  unmap(start, lead);
  unmap(start + lead + bytes, slack - lead);
  madvise(start + lead, static_cast<std::size_t>(bytes), MADV_HUGEPAGE);
  return start + lead;
}

/// The newest of that size, or null.
std::byte* take_kept(std::deque<TileBytes>& kept, Index& kept_bytes, Index size) {
  const auto fits = [size](const TileBytes& buffer) { return buffer.size == size; };
  const auto newest = std::find_if(kept.rbegin(), kept.rend(), fits);
  if (newest == kept.rend()) return nullptr;
  std::byte* data = newest->data;
  kept_bytes -= size;
  kept.erase(std::next(newest).base());
  return data;
}

/// Never zero, so that an empty tile too has an address.
std::size_t heap_size(Index bytes) { return static_cast<std::size_t>(std::max<Index>(bytes, 16)); }

}  // namespace

BufferPool::BufferPool(Index budget, std::shared_ptr<Allocator> custom)
    : budget_(budget), custom_(std::move(custom)) {}

BufferPool::~BufferPool() {
  for (const TileBytes& buffer : kept_) unmap(buffer.data, buffer.size);
  for (const TileBytes& buffer : kept_pinned_) device_->free_pinned(buffer.data);
}

bool BufferPool::is_paged(Index bytes) const { return !custom_ && bytes >= least_paged_bytes; }

TileBytes BufferPool::allocate(Index bytes) {
  in_use_ += bytes;
  void* memory = nullptr;
  if (is_paged(bytes)) {
    const Index size = round_up(bytes, page_bytes);
    memory = take_kept(kept_, kept_bytes_, size);
    trim();
    if (memory == nullptr) memory = map_pages(size);
  } else {
    trim();
    memory = custom_ ? custom_->allocate(heap_size(bytes)) : std::malloc(heap_size(bytes));
  }
  if (memory == nullptr) in_use_ -= bytes;
  peak_ = std::max(peak_, in_use_);
  return {static_cast<std::byte*>(memory), bytes};
}

TileBytes BufferPool::allocate_pinned(Index bytes) {
  if (custom_ || bytes < mebibyte) return allocate(bytes);
  std::byte* memory = take_kept(kept_pinned_, kept_pinned_bytes_, bytes);
  in_use_ += bytes;
  trim();
  try {
    if (memory == nullptr) memory = device_->allocate_pinned(bytes);
  } catch (const Error&) {
    // Plain memory serves too, and a device that has failed says so at the copy.
  }
  if (memory == nullptr) {
    in_use_ -= bytes;
    return allocate(bytes);
  }
  peak_ = std::max(peak_, in_use_);
  pinned_.insert(memory);
  return {memory, bytes};
}

void BufferPool::release(TileBytes buffer) {
  if (buffer.data == nullptr) return;
  in_use_ -= buffer.size;
  if (!pinned_.empty() && pinned_.erase(buffer.data) > 0) {
    kept_pinned_.push_back(buffer);
    kept_pinned_bytes_ += buffer.size;
  } else if (is_paged(buffer.size)) {
    kept_.push_back({buffer.data, round_up(buffer.size, page_bytes)});
    kept_bytes_ += kept_.back().size;
    trim();
  } else if (custom_) {
    custom_->deallocate(buffer.data, heap_size(buffer.size));
  } else {
    std::free(buffer.data);
  }
}

void BufferPool::add_scratch(Index bytes) {
  in_use_ += bytes;
  peak_ = std::max(peak_, in_use_);
  trim();
}

void BufferPool::trim() {
  constexpr std::size_t most_kept = 1024;
  const Index room = std::min(budget_ - in_use_ - kept_pinned_bytes_, most_kept_bytes);
  while (!kept_.empty() && (kept_bytes_ > room || kept_.size() > most_kept)) {
    unmap(kept_.front().data, kept_.front().size);
    kept_bytes_ -= kept_.front().size;
    kept_.pop_front();
  }
  while (kept_pinned_bytes_ > std::max<Index>(0, budget_ - in_use_)) {
    device_->free_pinned(kept_pinned_.front().data);
    kept_pinned_bytes_ -= kept_pinned_.front().size;
    kept_pinned_.pop_front();
  }
}

}  // namespace tegula
