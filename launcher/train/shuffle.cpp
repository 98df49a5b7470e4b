#include "launcher/train/shuffle.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/split_mix.hpp"

namespace tegula::launcher::train {

Shuffle::Shuffle(Index samples, Index seed, Index epoch)
    : samples_(static_cast<std::uint64_t>(samples)),
      half_bits_(std::max(3U, static_cast<unsigned>(std::bit_width(samples_ - 1) + 1) / 2)) {
  std::uint64_t state =
      split_mix(static_cast<std::uint64_t>(seed)) + static_cast<std::uint64_t>(epoch);
  for (std::uint64_t& key : keys_) key = state = split_mix(state);
}

// A Feistel network permutes a range of 4ⁿ numbers, and is applied until the result is a sample.
Index Shuffle::operator[](Index position) const {
  const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
  auto number = static_cast<std::uint64_t>(position);
  do {
    std::uint64_t left = number >> half_bits_;
    std::uint64_t right = number & mask;
    for (const std::uint64_t key : keys_) {
      left = std::exchange(right, left ^ (split_mix(right ^ key) & mask));
    }
    number = (left << half_bits_) | right;
  } while (number >= samples_);
  return static_cast<Index>(number);
}

}  // namespace tegula::launcher::train
