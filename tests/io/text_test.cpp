#include <fmt/core.h>

#include <cmath>
#include <random>
#include <tegula/reductions.hpp>

#include "tests/io/samples.hpp"

namespace tegula::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::NanSensitiveDoubleEq;
using ::testing::Pointwise;
using namespace std::string_literals;

using Csv = WithFiles<2>;
using LargeText = WithFiles<3000>;
using Market = WithFiles<2>;
using SavedText = WithFiles<2>;

const double missing = std::nan("");

/// Of ASCII text.
std::string utf16(const std::string& text, bool big_endian) {
  std::string wide = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : text) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

struct Table {
  std::string text;
  Index columns;
  std::vector<double> elements;
  LoadOptions options{};
};

TEST_F(Csv, OneTableIsReadHoweverItWasSaved) {
  const std::vector<std::string> files{
      "1.5,2\n-3,40\n",
      "\uFEFF1.5,2\r\n-3,4e1",
      "a,b\r1.5,2\r-3,+40\r",
      "\"a\",\"b, \"\"c\"\"\nd\"\n\"1.5\", \"2\" \n-3,40\n",
      "Report\n\na,b\n1.5,2\n\n  \n,\n-3,40\n\n",
      "Report,\n,\na,b\n1.5,2\n-3,40\n",
      "Sales, 2024\n\na,b\n1.5,2\n-3,40\n",
      "# first run\n# a,b\n1.5,2\n-3,40\n",
      "sep=;\na;b\n1,5;2\n-3;40\n",
      "a;b\n1.5;2\n-3;40\n",
      "a\tb\n1,5\t2\n\u22123\t40\n",
      "a,b\n\"1,5\",2\n-3,40\n",
      "1.5 , 2\n -3,\t40 \n",
      "  a    b\n  1.5  2\n -3   40\n",
      "1,5 2\n-3 40\n",
      "a|b\n1.5|2\n-3|40\n",
      "a,b,\n1.5,2,\n-3,40,\n",
      "a,b\n1.5,2,\n-3,40,\n",
      ",,\n,a,b\n,1.5,2\n,-3,40\n",
      utf16("a\tb\r\n1.5\t2\r\n-3\t40\r\n", false),
      utf16("1.5,2\n-3,40", true),
      gzipped("a,b\n1.5,2\n-3,40\n"),
  };
  for (const std::string& file : files) {
    SCOPED_TRACE(file);
    const Tensor x = loaded("a.csv", file);
    EXPECT_THAT(x.shape(), ElementsAre(2, 2));
    EXPECT_THAT(x.to_vector<double>(), ElementsAre(1.5, 2, -3, 40));
  }
}

TEST_F(Csv, GapsOptionsAndOddShapesAreRead) {
  const std::vector<Table> tables{
      {"1,,3\n,nan,-inf\n", 3, {1, missing, 3, missing, missing, -HUGE_VAL}},
      {"x\n1\n\"\"\n2\n", 1, {1, missing, 2}},
      {"a,b,c\n", 3, {}},
      {"a;b\n1.234,5;-2\u00a0000\n", 2, {1234.5, -2000}},
      {"a;b\n1.234;2\n", 2, {1234, 2}, {.decimal = ','}},
      {"a;b\n1.234;2\n", 2, {1.234, 2}, {.decimal = '.'}},
      {"x\n1,5\n2,25\n", 1, {1.5, 2.25}, {.decimal = ','}},
      {"x\n1,5\n", 2, {1, 5}, {.delimiter = ','}},
      {"2020,2021\n1,2\n", 2, {1, 2}, {.header = true}},
      {"a,b\nm,kg\n1,2\n", 2, {1, 2}, {.skip = 2}},
      {"1:2\n", 2, {1, 2}, {.delimiter = ':'}},
      {"who,a,2020\n\"Doe,\nJ\",1,2\nRoe R,3,4\n", 2, {2, 1, 4, 3}, {.columns{"2020", "a"}}},
      {"Doe,1,2\nRoe,3,4\n", 2, {2, 1, 4, 3}, {.columns{-1, 1}}},
  };
  for (const Table& table : tables) {
    SCOPED_TRACE(table.text);
    const Tensor x = loaded("a.csv", table.text, table.options);
    EXPECT_EQ(x.shape(1), table.columns);
    EXPECT_THAT(x.to_vector<double>(), Pointwise(NanSensitiveDoubleEq(), table.elements));
  }
}

TEST_F(Csv, DtypeKeepsEveryDigitOrRefuses) {
  EXPECT_THAT(
      loaded("a.csv", "9007199254740993,-3.0,1e3", {.dtype = DType::int64}).to_vector<Index>(),
      ElementsAre(9007199254740993, -3, 1000));
  EXPECT_THAT(loaded("b.csv", "True,0", {.dtype = DType::boolean}).to_vector<bool>(),
              ElementsAre(true, false));
  EXPECT_THAT(loaded("d.csv", "-127,127\n-128,0", {.dtype = DType::int8}).to_vector<std::int8_t>(),
              ElementsAre(-127, 127, -128, 0));
  EXPECT_THAT(refusal("d.csv", "128", {.dtype = DType::int8}), HasSubstr("does not fit int8"));
  // Rounding through float64 would give 1.
  EXPECT_EQ(
      loaded("c.csv", "1.00000005960464477539062501", {.dtype = DType::float32}).item<float>(),
      std::nextafter(1.0F, 2.0F));
  for (const char* text : {"1,256", "1,-1", "1,2.5"}) {
    EXPECT_THAT(refusal("a.csv", text, {.dtype = DType::uint8}),
                AllOf(HasSubstr("a.csv:1:3"), HasSubstr("does not fit uint8")));
  }
  EXPECT_THAT(refusal("a.csv", "1,,2", {.dtype = DType::int8}), HasSubstr("int8 has no NaN"));
}

TEST_F(Csv, WhatIsWrongOrAmbiguousIsRefusedByLineAndColumn) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1,2,3\n4,5,6\n7,8\n9,10,11\n", "a.csv:3:4: the row is short"},
      {"1,2\n3,4\n5,6,7\n", "a.csv:3:5: '7' in column 3 lies outside"},
      {"a,b\r\n1,2\r\n\r\n3,n/a\r\n", "a.csv:4:3: 'n/a' in column 2 is not a number"},
      {"1,x\n3,4\n", "a.csv:1:3: 'x'"},
      {"a,b\nfoo,bar\n3,4\n", "a.csv:2:1: 'foo'"},
      {"a,b\n1,2\n3,4 5\n", "a.csv:3:3: '4 5'"},
      {"a;b\n1.234;2\n", "a.csv:2:1: '1.234' is ambiguous"},
      {"a,b\n2,\"1,234\"\n", "a.csv:2:4: '1,234' is ambiguous"},
      {"a;b\n1,5;2.250\n", "a.csv:2:5: '2.250' in column 2 is not a number with the decimal"},
      {"x\n1,5\n2,25\n", "a.csv:2:1: this is ambiguous"},
      {"1 2\n3,4\n5,6\n", "a.csv:1:1: this row lacks the delimiter ','"},
      {"a,b\n1,2,3\n", "a.csv:1:1: the header has 2 names"},
      {"1,2\n\"3,4\n5,6\n", "a.csv:2:1: a quote"},
      {"\n \n", "a.csv: holds no rows"},
      {"1\0,\0002\0"s, "a.csv: is neither text"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal("a.csv", text), HasSubstr(message));
  EXPECT_THAT(refusal("a.csv", "a,b\n1,2\n", {.header = false}), HasSubstr("a.csv:1:1: 'a'"));
  EXPECT_THAT(refusal("a.csv", "width,b\n1,2\n", {.columns{"widht"}}), HasSubstr("mean 'width'"));
  EXPECT_THAT(refusal("a.csv", "a,a\n1,2\n", {.columns{"a"}}), HasSubstr("several columns 'a'"));
  EXPECT_THAT(refusal("a.csv", "1,2\n", {.columns{2}}), HasSubstr("no column 2"));
  EXPECT_THAT(refusal("a.csv", std::string(17 << 20, '1')), HasSubstr("longer than 16"));
}

TEST_F(Csv, AWideTableIsCutLikeAnyOther) {
  std::string text;
  for (int i = 0; i < 120; ++i) text += fmt::format("{}{}", i, i % 40 == 39 ? '\n' : ',');
  const Tensor x = loaded("a.csv", text);
  EXPECT_THAT(x.tile_shape(), ElementsAre(2, 2));
  EXPECT_EQ(x.to_vector<double>(), counting<double>(120));
}

TEST(WideCsv, StreamsWhereABandOfSquareTilesWouldNotFit) {
  const TemporaryFolder folder;
  std::string row = "1";
  for (int i = 1; i < 10000; ++i) row += ",1";
  std::string text;
  for (int i = 0; i < 1024; ++i) text += row + "\n";
  const Session session({.threads = 1, .memory = 48 << 20, .spill_dir = "none"});
  for (const std::string& file : {text, gzipped(text)}) {
    const Tensor total = sum(load(folder.write("a.csv", file)));
    EXPECT_EQ(total.item<double>(), 1024 * 10000);
  }
}

/// Rows of two counting numbers and a note of two lines.
std::string long_table(int rows) {
  std::string text = "a,b,note\r\n";
  for (int i = 0; i < rows; ++i) text += fmt::format("{},{},\"x\n,\"\"\"\r\n", 2 * i, 2 * i + 1);
  return text;
}

TEST_F(LargeText, NumbersAreRoundedAsTheCLibraryRoundsThem) {
  std::mt19937_64 random(1);
  const auto digits = [&random](std::size_t most) {
    return fmt::format("{:020}{:020}", random(), random()).substr(18, 1 + random() % most);
  };
  std::string text;
  std::vector<double> doubles;
  std::vector<float> floats;
  for (int i = 0; i < 100000; ++i) {
    std::string cell = (random() % 2 == 0 ? "-" : "") + digits(i % 3 == 0 ? 21 : 3);
    if (random() % 4 != 0) cell += "." + digits(21);
    if (random() % 4 == 0) cell += fmt::format("e{:+}", static_cast<int>(random() % 700) - 350);
    text += cell + (i % 2 == 0 ? "," : "\n");
    doubles.push_back(std::strtod(cell.c_str(), nullptr));
    floats.push_back(std::strtof(cell.c_str(), nullptr));
  }
  EXPECT_TRUE(bytes_of(loaded("a.csv", text).to_bytes()) == bytes_of(doubles));
  EXPECT_TRUE(bytes_of(loaded("b.csv", text, {.dtype = DType::float32}).to_bytes()) ==
              bytes_of(floats));
}

TEST_F(LargeText, TilesStartInTheMiddleOfTheFile) {
  const std::string text = long_table(40000);
  for (const std::string& file : {text, gzipped(text), gzipped(utf16(text, false))}) {
    EXPECT_EQ(loaded("a.csv", file, {.columns{"a", "b"}}).to_vector<double>(),
              counting<double>(80000));
  }
}

TEST_F(LargeText, AFarErrorHasItsLine) {
  const std::string text = long_table(40000) + "1,oops,\n";
  for (const std::string& file : {text, gzipped(text)}) {
    const Tensor x = loaded("a.csv", file, {.columns{0, 1}});
    EXPECT_THAT(error_of([&] { x.to_bytes(); }), HasSubstr("a.csv:80002:3: 'oops'"));
  }
}

TEST_F(LargeText, ATriangleGoesOnAcrossStrips) {
  constexpr Index side = 800;
  std::string text = "%%MatrixMarket matrix array integer symmetric\n800 800\n";
  std::vector<Index> expected(side * side);
  for (Index column = 0; column < side; ++column) {
    for (Index row = column; row < side; ++row) {
      text += fmt::format("{}\n", row * side + column);
      expected[row * side + column] = expected[column * side + row] = row * side + column;
    }
  }
  EXPECT_EQ(loaded("a.mtx", text).to_vector<Index>(), expected);
}

TEST_F(Market, EachKindOfMatrixIsFilledIn) {
  const std::vector<Table> tables{
      {"array real general\n2 3\n1\n2\n3\n4\n5\n6\n", 3, {1, 3, 5, 2, 4, 6}},
      {"array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n", 3, {1, 2, 3, 2, 4, 5, 3, 5, 6}},
      {"array real skew-symmetric\n3 3\n1\n2\n3\n", 3, {0, -1, -2, 1, 0, -3, 2, 3, 0}},
      {"array real skew-symmetric\n1 1\n", 1, {0}},
      {"coordinate real symmetric\n% note\n\n2 2 2\n1 1 4\n2 1 -1\n", 2, {4, -1, -1, 0}},
      {"Coordinate REAL General\r\n1 3 3\r\n 1 3\t1.0D+01\r\n1 1 2\r\n1 3 1\r\n", 3, {2, 0, 11}},
      {"coordinate pattern symmetric\n3 3 1\n3 1\n", 3, {0, 0, 1, 0, 0, 0, 1, 0, 0}},
      {"coordinate real general\n1 2 0\n", 2, {0, 0}},
  };
  for (const Table& table : tables) {
    SCOPED_TRACE(table.text);
    const std::string text = "%%MatrixMarket matrix " + table.text;
    for (const std::string& file : {text, gzipped(text)}) {
      const Tensor x = loaded("matrix", file);
      EXPECT_EQ(x.shape(1), table.columns);
      EXPECT_EQ(x.to_vector<double>(), table.elements);
    }
  }
}

TEST_F(Market, FaultsAreRefusedByLineAndColumn) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"coordinate complex general\n1 1 0\n", "a.mtx:1:34: expected one of 'real'"},
      {"coordinate real general\n2 2 1\n1 3 5\n", "a.mtx:3:3: expected a column from 1 to 2"},
      {"coordinate real general\n2 2 1\n1 1\n", "a.mtx:3:4: expected a number"},
      {"coordinate real general\n2 2 999999999999\n1 1 1\n", "claims 999999999999 entries"},
      {"array real general\n1 1\n1\n2\n", "a.mtx:4:1: the header claims 1 entries"},
      {"array integer general\n1 1\n1.5\n", "a.mtx:3:1: expected an integer"},
      {"array real symmetric\n1 2\n1\n", "must be square"},
      {"coordinate real general\n100000000 100000000 1\n1 1 1\n", "80000000000000000 bytes"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(refusal("a.mtx", "%%MatrixMarket matrix " + text), HasSubstr(message));
  }
}

TEST_F(SavedText, HasTheShortestExactDigits) {
  const Tensor x =
      from_vector<double>({0.1, -2.2250738585072014e-308, 3, -missing, -0.0, 1e22}, {2, 3});
  save(folder / "a.csv", x);
  save(folder / "a.mtx", x);
  save(folder / "a.tsv", from_vector<std::int8_t>({-128, 1, 2, 3, 4, 5}, {3, 2}));
  save(folder / "b.csv", from_vector<float>({0.1F, 1, 2}, {3}));
  synchronize();
  EXPECT_EQ(contents_of(folder / "a.csv"), "0.1,-2.2250738585072014e-308,3\nnan,-0,1e+22\n");
  EXPECT_EQ(contents_of(folder / "a.mtx"),
            "%%MatrixMarket matrix array real general\n2 3\n"
            "0.1\nnan\n-2.2250738585072014e-308\n-0\n3\n1e+22\n");
  EXPECT_EQ(contents_of(folder / "a.tsv"), "-128\t1\n2\t3\n4\t5\n");
  EXPECT_EQ(contents_of(folder / "b.csv"), "0.10000000149011612\n1\n2\n");
}

}  // namespace
}  // namespace tegula::testing
