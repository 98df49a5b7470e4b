#pragma once

#include <array>
#include <cstdint>

#include <tegula/shape.hpp>

namespace tegula::launcher::train {

/// One epoch's order of the samples. It takes no memory and can start anywhere, so a seed and a
/// step are all that a checkpoint needs of it. To change it is to change what checkpoints mean.
class Shuffle {
 public:
  Shuffle(Index samples, Index seed, Index epoch);

  /// The sample at `position`. Each comes up once.
  Index operator[](Index position) const;

 private:
  std::uint64_t samples_;
  unsigned half_bits_;
  std::array<std::uint64_t, 8> keys_{};
};

}  // namespace tegula::launcher::train
