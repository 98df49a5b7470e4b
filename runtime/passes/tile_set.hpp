#pragma once

#include <cstdint>
#include <map>

#include <tegula/shape.hpp>

namespace tegula {

/// A set of tile numbers that takes next to no room while they come roughly in order, however many
/// tiles the value has.
class TileSet {
 public:
  Index size() const { return size_; }

  bool contains(Index tile) const {
    const Index word = tile / bits;
    if (word <= first_word_) return word < first_word_ || (first_bits_ & bit_of(tile)) != 0;
    const auto found = later_.find(word);
    return found != later_.end() && (found->second & bit_of(tile)) != 0;
  }

  /// False if it was there already.
  bool insert(Index tile) {
    if (contains(tile)) return false;
    ++size_;
    (tile / bits == first_word_ ? first_bits_ : later_[tile / bits]) |= bit_of(tile);
    while (first_bits_ == ~std::uint64_t{0}) {
      const auto next = later_.extract(++first_word_);
      first_bits_ = next ? next.mapped() : 0;
    }
    return true;
  }

 private:
  static constexpr Index bits = 64;
  static std::uint64_t bit_of(Index tile) { return std::uint64_t{1} << (tile % bits); }

  /// Every word before this one is full.
  Index first_word_ = 0;
  std::uint64_t first_bits_ = 0;
  std::map<Index, std::uint64_t> later_;
  Index size_ = 0;
};

}  // namespace tegula
