#include "kernels/cpu/cascade.hpp"

#include <bit>

#include "base/axes.hpp"

namespace tegula {
namespace {

constexpr Index leaf_rows = 16;
constexpr std::size_t cache_line = 64;
constexpr Index line_words = cache_line / sizeof(Word);

}  // namespace

Cascade::Cascade(Reducer reducer, Merger merger, Index most_rows, Index most_lanes,
                 std::vector<Word>& room)
    : planes_(plane_count(reducer)),
      merger_(merger),
      plane_words_(round_up(most_lanes, line_words) + line_words) {
  const std::size_t depth = std::bit_width(static_cast<std::size_t>(most_rows / leaf_rows)) + 1;
  const std::size_t words = depth * planes_ * static_cast<std::size_t>(plane_words_) + line_words;
  if (room.size() < words) room.resize(words);
  room_ =
      room.data() + (-reinterpret_cast<std::uintptr_t>(room.data()) % cache_line) / sizeof(Word);
}

void Cascade::merge_top() {
  const Level top = levels_.back();
  levels_.pop_back();
  Level& below = levels_.back();
  merger_(below.partials, below.partials, top.partials, lanes_);
  below.partials.count += top.partials.count;
  below.rows += top.rows;
}

void Cascade::start_row(Index lanes) {
  lanes_ = lanes;
  if (levels_.empty() || levels_.back().rows == leaf_rows) {
    while (levels_.size() > 1 && levels_.back().rows == levels_[levels_.size() - 2].rows) {
      merge_top();
    }
    Partials fresh;
    for (std::size_t plane = 0; plane < most_planes; ++plane) {
      const auto position = static_cast<Index>(levels_.size() * planes_ + plane % planes_);
      fresh.planes[plane] = reinterpret_cast<std::byte*>(room_ + position * plane_words_);
    }
    levels_.push_back({fresh, 0, 0});
  }
  Level& top = levels_.back();
  ++top.rows;
  top.count_before_row = top.partials.count;
}

void Cascade::add(Index first_lane, const Partials& piece, Index lanes) {
  Level& top = levels_.back();
  Partials target = top.partials.from(first_lane);
  target.count = top.count_before_row;
  top.partials.count = top.count_before_row + piece.count;
  if (top.rows > 1) return merger_(target, target, piece, lanes);
  for (std::size_t plane = 0; plane < planes_; ++plane) {
    std::memcpy(target.planes[plane], piece.planes[plane],
                static_cast<std::size_t>(lanes) * sizeof(Word));
  }
}

Partials Cascade::finish() {
  while (levels_.size() > 1) merge_top();
  const Partials all = levels_.back().partials;
  levels_.clear();
  return all;
}

}  // namespace tegula
