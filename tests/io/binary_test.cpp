#include <sys/resource.h>

#include <tegula/creation.hpp>
#include <tegula/manipulation.hpp>

#include "io/paths.hpp"
#include "tests/io/samples.hpp"

namespace tegula::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;

using Binary = WithFiles<2>;
using LargeBinary = WithFiles<200>;
using Saving = WithFiles<2>;
using Shards = WithFiles<2>;

std::string counting_npy(const std::string& shape, std::size_t count) {
  return npy("<f8", shape, bytes_of(counting<double>(count)));
}

std::string safetensors(const std::string& header, const std::string& data) {
  return bytes_of(std::vector{header.size()}) + header + data;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

TEST_F(Binary, NpyIsReadInRaggedTiles) {
  const Tensor x = loaded("a.npy", counting_npy("(2, 3, 5)", 30));
  EXPECT_THAT(x.shape(), ElementsAre(2, 3, 5));
  EXPECT_EQ(x.to_vector<double>(), counting<double>(30));
}

TEST_F(Binary, NpyMayHaveNoAxesOrNoElements) {
  EXPECT_EQ(loaded("a.npy", npy("<i4", "()", "\7\0\0\0"s)).item<std::int32_t>(), 7);
  EXPECT_THAT(loaded("b.npy", npy("<f4", "(0, 3)", "")).shape(), ElementsAre(0, 3));
}

TEST_F(Binary, NpyMayBeBigEndianAndInFortranOrder) {
  const Tensor x = loaded("a.npy", npy(">i2", "(2L, 3L)", "\0\1\0\2\0\3\0\4\0\5\1\0"s, "True"));
  EXPECT_THAT(x.to_vector<std::int16_t>(), ElementsAre(1, 3, 5, 2, 4, 256));
}

TEST_F(Binary, AnyTrueByteBecomesOne) {
  EXPECT_THAT(loaded("a.npy", npy("|b1", "(2,)", "\0\7"s)).to_bytes(),
              ElementsAre(std::byte{0}, std::byte{1}));
}

TEST_F(Binary, DtypeConverts) {
  const Tensor x = loaded("a.npy", counting_npy("(3,)", 3), {.dtype = DType::int8});
  EXPECT_THAT(x.to_vector<std::int8_t>(), ElementsAre(0, 1, 2));
}

TEST_F(Binary, IdxIsReadPlainGzippedOrInSeveralMembers) {
  const std::string idx = "\0\0\x0b\2\0\0\0\3\0\0\0\1\0\1\0\2\xff\xfe"s;
  for (const std::string& file :
       {idx, gzipped(idx), gzipped(idx.substr(0, 13)) + gzipped("") + gzipped(idx.substr(13))}) {
    const Tensor x = loaded("images", file);
    EXPECT_THAT(x.shape(), ElementsAre(3, 1));
    EXPECT_THAT(x.to_vector<std::int16_t>(), ElementsAre(1, 2, -2));
  }
}

TEST_F(Binary, SafetensorsAreChosenByName) {
  const std::string file = safetensors(
      R"({"__metadata__":{"a":"b"},"w":{"dtype":"U8","shape":[3],"data_offsets":[1,4]},)"
      R"("bias":{"dtype":"U8","shape":[],"data_offsets":[0,1]}})",
      "\1\2\3\4");
  EXPECT_THAT(loaded("a.safetensors", file, {.name = "w"}).to_vector<std::uint8_t>(),
              ElementsAre(2, 3, 4));
  EXPECT_THAT(refusal("a.safetensors", file), HasSubstr("choose one with name=: 'w', 'bias'"));
  EXPECT_THAT(refusal("a.safetensors", file, {.name = "bais"}), HasSubstr("mean 'bias'"));
}

TEST_F(Binary, EveryTruncationIsRefusedByLoadItself) {
  const std::string whole_npy = counting_npy("(2, 2)", 4);
  const std::vector<std::pair<std::string, std::string>> files{
      {"a.npy", whole_npy},
      {"a.npy.gz", gzipped(whole_npy)},
      {"a.safetensors",
       safetensors(R"({"x":{"dtype":"I16","shape":[2],"data_offsets":[0,4]}})", "abcd")}};
  for (const auto& [name, whole] : files) {
    for (std::size_t size = 2; size < whole.size(); ++size) {
      EXPECT_THAT(refusal(name, whole.substr(0, size)),
                  AllOf(HasSubstr(name), HasSubstr("truncated")))
          << size;
    }
  }
}

TEST_F(Binary, HeadersThatLieAreRefused) {
  const std::string huge = counting_npy("(1000000, 1000000)", 1);
  EXPECT_THAT(refusal("a.npy", huge), HasSubstr("8000000000000 bytes, but it holds 8"));
  EXPECT_THAT(refusal("a.gz", gzipped(huge)), HasSubstr("8000000000000 bytes, but it holds 8"));
  EXPECT_THAT(refusal("a.npy", counting_npy("(4294967296, 4294967296, 0)", 0)),
              HasSubstr("impossible shape"));
  EXPECT_THAT(refusal("a.npy", counting_npy("(-1,)", 1)), HasSubstr("impossible shape"));
  EXPECT_THAT(refusal("a.npy", "\x93NUMPY\2\0\xff\xff\xff\x7f"s), HasSubstr("the limit is 1 MiB"));
  EXPECT_THAT(refusal("a.safetensors", safetensors(std::string(100000, '['), "")),
              HasSubstr("too deep"));
  EXPECT_THAT(refusal("a.safetensors",
                      safetensors(R"({"x":{"dtype":"U8","shape":[9],"data_offsets":[0,1]}})", "a")),
              HasSubstr("data_offsets"));
}

TEST_F(Binary, WhatIsNoArrayOfNumbersIsNamed) {
  EXPECT_THAT(refusal("a.npy", npy("|O", "(1,)", "x")), HasSubstr("pickled objects"));
  EXPECT_THAT(refusal("a.npy", npy("<c16", "(0,)", "")), HasSubstr("complex"));
  EXPECT_THAT(refusal("a.npy", "1,2\n"), HasSubstr("not an .npy file"));
  EXPECT_THAT(refusal("a.npy", ""), HasSubstr("a.npy: is empty"));
  EXPECT_THAT(refusal("a.npy", counting_npy("()", 1), {.header = true}), HasSubstr("not CSV"));
  EXPECT_THAT(error_of([&] { load(folder.path()); }), HasSubstr("is a folder"));
  EXPECT_THAT(error_of([] { load("absent.npy"); }), HasSubstr("absent.npy: no such file"));
}

TEST_F(LargeBinary, AStreamGivesTheSameTilesAsThePlainFile) {
  const std::string plain = npy("<i4", "(700, 450)", bytes_of(counting<std::int32_t>(315000)));
  const Tensor x = loaded("a.npy.gz", gzipped(plain));
  EXPECT_EQ(x.tile_shape(), loaded("a.npy", plain).tile_shape());
  // The flip asks for the last strip first.
  EXPECT_EQ(flip(x).to_vector<std::int32_t>().front(), 314999);
  EXPECT_EQ(x.to_vector<std::int32_t>(), counting<std::int32_t>(315000));
}

TEST_F(LargeBinary, AWrongChecksumIsFound) {
  std::string file = gzipped(counting_npy("(500, 200)", 100000));
  file[file.size() - 6] ^= 1;
  EXPECT_THAT(error_of([&] { loaded("a.gz", file).to_bytes(); }), HasSubstr("checksum is wrong"));
}

TEST_F(Saving, NpyHasNumPysOwnBytes) {
  save(folder / "a.npy", from_vector(counting<double>(15), {3, 5}));
  synchronize();
  std::string header =
      "\x93NUMPY\1\0v\0{'descr': '<f8', 'fortran_order': False, 'shape': (3, 5), }"s;
  header.resize(127, ' ');
  EXPECT_EQ(contents_of(folder / "a.npy"), header + "\n" + bytes_of(counting<double>(15)));
  EXPECT_THAT(names_in(folder.path()), ElementsAre("a.npy"));
}

TEST_F(Saving, LoadSeesTheLastEarlierSave) {
  for (int i = 0; i < 3; ++i) save(folder / "a.safetensors", full({3, 3}, i));
  EXPECT_EQ(load(folder / "a.safetensors").to_vector<Index>(), std::vector<Index>(9, 2));
}

TEST_F(Saving, ALoadedValueOutlivesItsFile) {
  const std::string path = folder.write("a.npy", counting_npy("(3, 3)", 9));
  Tensor old = load(path);
  save(path, zeros({3, 3}));
  Tensor newer = load(path);
  save(path, ones({2}));
  synchronize();
  EXPECT_EQ(old.to_vector<double>(), counting<double>(9));
  EXPECT_EQ(newer.to_vector<double>(), std::vector<double>(9, 0));
  EXPECT_THAT(load(path).to_vector<double>(), ElementsAre(1, 1));
  old = newer = {};
  session.finish();
  EXPECT_THAT(names_in(folder.path()), ElementsAre("a.npy"));
}

TEST_F(Saving, AFileMayBeReplacedByItsOwnTranspose) {
  const std::string path = folder.write("a.npy", counting_npy("(2, 3)", 6));
  save(path, transpose(load(path)));
  EXPECT_THAT(load(path).to_vector<double>(), ElementsAre(0, 3, 1, 4, 2, 5));
}

TEST_F(Saving, AChangeFromOutsideIsAnErrorAndTheSaveThatNeedsItLeavesNoTrace) {
  const std::string kept = folder.write("kept.npy", "as before");
  const Tensor x = loaded("a.npy", counting_npy("(3, 3)", 9));
  fs::last_write_time(folder / "a.npy", fs::file_time_type::clock::now() + std::chrono::hours(1));
  EXPECT_THAT(error_of([&] {
                save(kept, x);
                synchronize();
              }),
              HasSubstr("a.npy: the file was changed"));
  session.finish();
  EXPECT_EQ(contents_of(kept), "as before");
  EXPECT_EQ(names_in(folder.path()).size(), 2);
}

TEST_F(Saving, GoesThroughALinkAndKeepsPermissions) {
  constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("real.npy", "old"), owner_only);
  fs::create_symlink("real.npy", folder / "link.npy");
  save(folder / "link.npy", ones({}));
  EXPECT_EQ(load(folder / "real.npy").item<double>(), 1);
  EXPECT_TRUE(fs::is_symlink(folder / "link.npy"));
  EXPECT_EQ(fs::status(folder / "real.npy").permissions(), owner_only);
}

TEST_F(Saving, WhatCannotBeWrittenIsRefusedAtOnce) {
  const auto saving = [&](const std::string& name, const Tensor& x) {
    return error_of([&] { save(folder / name, x); });
  };
  EXPECT_THAT(saving("no/a.npy", ones({1})), AllOf(HasSubstr("no/a.npy"), HasSubstr("no such")));
  EXPECT_THAT(saving("a.bin", ones({1})), HasSubstr("end the name in .npy"));
  EXPECT_THAT(saving("a.csv", ones({1, 2, 3})), HasSubstr("(1, 2, 3)"));
  EXPECT_THAT(saving("a.npy", ones({1}, {DType::bfloat16})), HasSubstr("no bfloat16"));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(NaturalOrder, ComparesRunsOfDigitsAsNumbers) {
  std::vector<std::string> names{"b", "a10", "a2x10", "a02x9",
                                 "a", "a1",  "a01",   "a99999999999999999999"};
  std::sort(names.begin(), names.end(), io::naturally_before);
  EXPECT_THAT(names,
              ElementsAre("a", "a01", "a1", "a02x9", "a2x10", "a10", "a99999999999999999999", "b"));
}

TEST_F(Shards, MoreThanCanBeOpenAreJoinedInNaturalOrder) {
  constexpr int count = 1500;
  for (int i = 0; i < count; ++i) {
    folder.write("part" + std::to_string(i) + ".npy", npy("<i4", "(1,)", bytes_of(std::vector{i})));
  }
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit tight{100, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &tight), 0);
  EXPECT_EQ(load(folder / "part*.npy").to_vector<int>(), counting<int>(count));
  setrlimit(RLIMIT_NOFILE, &usual);
}

TEST_F(Shards, AListKeepsItsOrderAndMayMixFormats) {
  const Tensor x = load_all({folder.write("b.csv", "7,8\n"), folder.write("e.csv", "p,q\n"),
                             folder.write("a[1].npy", counting_npy("(2, 2)", 4))});
  EXPECT_THAT(x.to_vector<double>(), ElementsAre(7, 8, 0, 1, 2, 3));
}

TEST_F(Shards, OneThatDoesNotFitIsNamed) {
  const auto joining = [&] { return error_of([&] { load(folder / "s?"); }); };
  EXPECT_THAT(joining(), HasSubstr("s?: no such file"));
  folder.write("s1", "a,b\n1,2\n");
  folder.write("s2", counting_npy("(1, 3)", 3));
  EXPECT_THAT(joining(), HasSubstr("s2: its shape (1, 3) cannot be joined"));
  folder.write("s2", npy("|u1", "(1, 2)", "ab"));
  EXPECT_THAT(joining(), HasSubstr("s2: holds uint8"));
  folder.write("s2", "b,a\n4,3\n");
  EXPECT_THAT(joining(), HasSubstr("s2: has the columns 'b', 'a'"));
  EXPECT_THAT(load(folder / "s?", {.columns{"a", "b"}}).to_vector<double>(),
              ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace tegula::testing
