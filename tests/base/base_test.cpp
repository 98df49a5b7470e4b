#include <cmath>

#include "base/grid.hpp"
#include "base/half.hpp"
#include "base/settings.hpp"
#include "base/sizes.hpp"
#include "tests/support/checks.hpp"

namespace tegula {
namespace {

using testing::error_of;
using ::testing::HasSubstr;

TEST(Sizes, ArePowersOf1024) {
  EXPECT_EQ(parse_size("256MiB"), 268435456);
  EXPECT_EQ(parse_size("4G"), 4294967296);
  EXPECT_EQ(parse_size("1.5 kb"), 1536);
  EXPECT_EQ(parse_size("4096"), 4096);
  for (const char* bad : {"", "G", "-1G", "0", "4X", "4GG", "nan", "1e30", "1,5G"}) {
    EXPECT_EQ(parse_size(bad), std::nullopt) << bad;
  }
}

TEST(Grids, HaveARaggedLastTileAndOneTileForAnEmptyAxis) {
  const Grid grid({5, 7}, {2, 4});
  EXPECT_EQ(grid.counts(), (Shape{3, 2}));
  EXPECT_EQ(grid.starts_of(5), (Coords{4, 4}));
  EXPECT_EQ(grid.lengths_of(5), (Coords{1, 3}));
  EXPECT_EQ(Grid({0, 7}, {2, 4}).tile_count(), 2);
  EXPECT_THAT(error_of([] { element_count({1 << 30, 1 << 30, 0}); }), HasSubstr("too many"));
}

TEST(Grids, AreChosenEvenAndOfAboutAMillionElements) {
  EXPECT_EQ(choose_tile({4096, 4096}, std::nullopt), (Shape{1024, 1024}));
  EXPECT_EQ(choose_tile({3001, 2999}, std::nullopt), (Shape{752, 752}));
  EXPECT_EQ(choose_tile({2097152, 2}, std::nullopt), (Shape{524288, 2}));
  EXPECT_EQ(choose_tile({64, 512, 512}, std::nullopt), (Shape{4, 512, 512}));
  EXPECT_EQ(choose_tile({3, 9, 9}, 4), (Shape{3, 4, 4}));
}

TEST(Halves, RoundToEvenAndSurviveARoundTrip) {
  EXPECT_EQ(float16_from(1 + 0x1p-11), 0x3C00);
  EXPECT_EQ(float16_from(1 + 0x1p-11 + 0x1p-40), 0x3C01);
  EXPECT_EQ(float16_from(65520), 0x7C00);
  EXPECT_EQ(float16_from(-0x1p-24), 0x8001);
  EXPECT_EQ(bfloat16_from(3.140625), 0x4049);
  for (std::uint16_t bits = 0; bits <= 0x7C00; ++bits) {
    ASSERT_EQ(float16_from(float_from_float16(bits)), bits);
    ASSERT_EQ(bfloat16_from(float_from_bfloat16(bits)), bits);
  }
  EXPECT_TRUE(std::isnan(float_from_float16(float16_from(NAN))));
}

TEST(Options, ComeFromTheProgramThenTheEnvironmentThenTheConfigFile) {
  const testing::TemporaryFolder folder;
  const std::string config = folder.write("a.toml", "tile = 1\nthreads = 1\nmemory = '2G'\n");
  setenv("TEGULA_TILE", "2", 1);
  setenv("TEGULA_THREADS", "2", 1);
  const Options options = complete_options({.tile = 3, .config = config});
  unsetenv("TEGULA_TILE");
  unsetenv("TEGULA_THREADS");
  EXPECT_EQ(options.tile, 3);
  EXPECT_EQ(options.threads, 2);
  EXPECT_EQ(options.memory, 2 * gibibyte);
}

TEST(Options, ThatAreWrongAreNamedWithTheirLine) {
  const testing::TemporaryFolder folder;
  const auto error_for = [&](const std::string& text) {
    return error_of([&] { complete_options({.config = folder.write("a.toml", text)}); });
  };
  EXPECT_THAT(error_for("\nthreds = 2"),
              HasSubstr("a.toml:2: threds: there is no such option; did"));
  EXPECT_THAT(error_for("memory = 'lots'"), HasSubstr("a.toml:1: memory: 'lots' is not a size"));
  EXPECT_THAT(error_for("tile = 0"), HasSubstr("from 1 to"));
  EXPECT_THAT(error_for("tile = = 2"), HasSubstr("a.toml:1:8"));
}

}  // namespace
}  // namespace tegula
