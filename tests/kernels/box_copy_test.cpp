#include "kernels/cpu/box_copy.hpp"

#include <algorithm>
#include <numeric>

#include "base/axes.hpp"
#include "tests/support/host_model.hpp"

namespace tegula::testing {
namespace {

TEST(BoxCopy, MatchesAnElementByElementCopyForAnyStridesAndSize) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Sweep random(seed);
    Shape lengths = random.shape();
    if (lengths.size() == 2) lengths = {random.between(1, 140), random.between(1, 140)};
    const Index size = Shape{1, 2, 3, 4, 8, 16}[seed % 6];
    const Shape dense = strides_of(lengths);
    Shape strides;
    Index origin = 0;
    for (const Index length : lengths) {
      strides.push_back(random.between(0, 1) == 0 ? random.between(-1, 1) : random.between(-9, 9));
      origin += length * std::abs(strides.back());
    }
    std::vector<std::byte> source((2 * origin + 1) * size);
    for (std::byte& byte : source) byte = static_cast<std::byte>(random.between(0, 255));

    const Model offsets(lengths, [&](const Position& at) {
      return std::inner_product(at.begin(), at.end(), strides.begin(), origin) * size;
    });
    std::vector<std::byte> expected;
    for (const Index offset : offsets.elements) {
      expected.insert(expected.end(), source.begin() + offset, source.begin() + offset + size);
    }
    std::vector<std::byte> target(expected.size());
    copy_box(target.data(), dense, source.data() + origin * size, strides, lengths, size);
    ASSERT_EQ(target, expected) << to_string(lengths) << " by " << to_string(strides);
  }
}

}  // namespace
}  // namespace tegula::testing
