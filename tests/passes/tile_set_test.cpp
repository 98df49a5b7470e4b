#include "passes/tile_set.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace tegula {
namespace {

TEST(TileSets, HoldWhatWasInsertedInAnyOrder) {
  std::mt19937 random(1);
  TileSet tiles;
  std::set<Index> expected;
  for (int i = 0; i < 3000; ++i) {
    const Index tile = i == 7 ? Index{1} << 50 : static_cast<Index>(random() % 300);
    ASSERT_EQ(tiles.contains(tile), expected.contains(tile));
    ASSERT_EQ(tiles.insert(tile), expected.insert(tile).second);
  }
  EXPECT_EQ(tiles.size(), 301);
}

}  // namespace
}  // namespace tegula
