#include <cmath>

#include "base/grid.hpp"
#include "tests/support/host_model.hpp"
#include "tests/support/numbers.hpp"

// Expected values are NumPy 2's, or PyTorch's for the activations, unless the header defines them.

namespace tegula::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum DType;

constexpr std::array all_types{boolean, int8,   int16,   int32,    int64,   uint8,  uint16,
                               uint32,  uint64, float16, bfloat16, float32, float64};

class Elementwise : public ::testing::Test {
  Session session_{{.threads = 1, .tile = 3, .local_ranks = 2}};
};

Index stretched(const Model& model, const Position& position) {
  Position own(position.end() - std::ssize(model.shape), position.end());
  for (std::size_t axis = 0; axis < own.size(); ++axis) own[axis] %= model.shape[axis];
  return model(own);
}

/// Checks an expression of three operands, of which one has `shape` and the others stretch to it.
void expect_broadcast(Sweep& choose, const Shape& shape) {
  std::vector<Model> models;
  const Index whole = choose.between(0, 2);
  for (Index i = 0; i < 3; ++i) {
    Shape own(shape.begin() + (i == whole ? 0 : choose.between(0, std::ssize(shape))), shape.end());
    for (Index& length : own) length = i != whole && choose.between(0, 1) == 0 ? 1 : length;
    models.push_back(numbered(own, 7 * i));
  }
  const auto expected = [&models](const Position& at) {
    return stretched(models[0], at) * stretched(models[1], at) - 3 * stretched(models[2], at);
  };
  const auto make = [&](const Model& model) {
    return element_count(shape) < 1000 ? choose.tensor(model)
                                       : from_vector(model.elements, model.shape);
  };
  Tensor product = make(models[0]) * make(models[1]);
  Tensor difference = std::move(product) - 3 * make(models[2]);
  expect_model(std::move(difference), Model(shape, expected));
}

TEST(Broadcasting, StretchesAnyAxesWhateverTheTiles) {
  sweep(40, [](Sweep& choose) { expect_broadcast(choose, choose.shape()); });
}

TEST(Broadcasting, HoldsAcrossTheStripsOfALargeTile) {
  const Session session({.threads = 1});
  Sweep choose(1);
  for (const Shape& shape : {Shape{700, 3}, {3, 1100}, {5, 512}, {7, 13, 31}, {2, 3, 600}}) {
    for (int round = 0; round < 8; ++round) expect_broadcast(choose, shape);
  }
}

TEST(Broadcasting, ChoosesTilesThatAreNeitherHugeNorTiny) {
  const Session session({.threads = 1});
  const Tensor column = ones({20000, 1});
  EXPECT_LE(element_count((column * ones({20000})).tile_shape()), most_tile_elements);
  EXPECT_GE(element_count((retile(column, {1, 1}) * ones({50})).tile_shape()), 100000);
  EXPECT_THAT((retile(ones({8, 6}), {2, 3}) + retile(ones({6}), {4})).tile_shape(),
              ElementsAre(2, 3));
}

TEST_F(Elementwise, AMismatchNamesTheOpAndBothShapesAndKeepsTheTarget) {
  Tensor x = ones({3, 41});
  EXPECT_THAT(error_of([&x] {
                x += ones({57, 2});
              }),
              AllOf(HasSubstr("add"), HasSubstr("(3, 41)"), HasSubstr("(57, 2)")));
  EXPECT_THAT(x.shape(), ElementsAre(3, 41));
}

TEST_F(Elementwise, AnAssignmentLeavesOtherHandlesAlone) {
  Tensor x = row({1, 2, 3, 4}, int64);
  const Tensor before = x;
  (((((x += 5) -= 1) *= 3) %= 10) <<= 2) >>= 1;
  (((x |= 1) &= 13) ^= 2) /= 2;
  expect_numbers(x, {5.5, 1.5, 1.5, 5.5});
  expect_numbers(before, {1, 2, 3, 4});
}

TEST_F(Elementwise, TypesMeetAsInNumPy2) {
  const auto of = [](DType dtype) { return row({1}, dtype); };
  const std::vector<std::pair<Tensor, DType>> cases{{of(uint8) + 1, uint8},
                                                    {of(uint8) + 1.0, float64},
                                                    {of(float32) * 2.5, float32},
                                                    {of(boolean) + 1, int64},
                                                    {of(boolean) + true, boolean},
                                                    {of(int8) + of(uint8), int16},
                                                    {of(int64) + of(uint64), float64},
                                                    {of(float16) + of(int16), float32},
                                                    {of(int8) / of(int8), float64},
                                                    {of(uint8) / 1000, float64},
                                                    {sqrt(of(uint8)), float16},
                                                    {exp(of(int16)), float32},
                                                    {hypot(of(int8), of(uint8)), float16},
                                                    {floor(of(int32)), int32},
                                                    {of(float32) < 1, boolean},
                                                    {pow(of(boolean), of(boolean)), int8},
                                                    {where(of(int8), 1, of(float32)), float32},
                                                    {add(1, 2.0), float64},
                                                    {pow(of(int32), 0.5), float64}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(name_of(cases[i].first.dtype()), name_of(cases[i].second)) << "case " << i;
  }
  EXPECT_EQ(result_type({of(int8), 300, of(uint8)}), int16);
  EXPECT_TRUE(can_cast(uint8, int16) && !can_cast(int16, uint64) && !can_cast(float32, int64));
  EXPECT_TRUE(isdtype(uint8, "integral") && isdtype(boolean, "bool") &&
              !isdtype(boolean, "numeric"));
}

TEST_F(Elementwise, RefusesWhatNumPyRefuses) {
  EXPECT_THAT(error_of([] { row({1}, uint8) + 256; }), HasSubstr("256 does not fit uint8"));
  EXPECT_THAT(error_of([] { row({1}, uint64) * -1; }), HasSubstr("-1 does not fit uint64"));
  EXPECT_THAT(error_of([] { -row({1}, boolean); }), HasSubstr("negative: bool"));
  EXPECT_THAT(error_of([] { row({1}) & 1; }), HasSubstr("bitwise_and"));
  EXPECT_THAT(error_of([] { pow(row({2}, int32), -1); }), HasSubstr("negative power"));
  EXPECT_THAT(error_of([] { isdtype(int8, "whole"); }), HasSubstr("'whole'"));
}

TEST_F(Elementwise, EveryTypeConvertsToEveryOther) {
  for (const DType from : all_types) {
    for (const DType to : all_types) {
      SCOPED_TRACE(std::string(name_of(from)) + " to " + std::string(name_of(to)));
      const double top = from == boolean || to == boolean ? 1 : 127;
      expect_numbers(astype(row({0, 1, 127, 0}, from), to), {0, 1, top, 0});
    }
  }
}

TEST_F(Elementwise, EveryNumericTypeDoesArithmetic) {
  for (const DType dtype : std::span(all_types).subspan(1)) {
    SCOPED_TRACE(name_of(dtype));
    const Tensor a = row({7, 2, 0, 9}, dtype);
    const Tensor b = row({2, 3, 5, 1}, dtype);
    expect_numbers(a * b + abs(a) - sign(a), {20, 7, 0, 17});
    expect_numbers(floor_divide(a, b) * 10 + a % b, {31, 2, 0, 90});
    expect_numbers(pow(a, b) + pow(b, 2), {53, 17, 25, 10});
    expect_numbers(where(a > b, maximum(a, 8), -(-minimum(a, b))), {8, 2, 0, 9});
    expect_numbers(((a >= 7) ^ (b <= 2)) | ((a == 0) & (b != 1)) | isnan(a), {0, 0, 1, 0});
    expect_numbers(clip(relu(a), {.min = b, .max = 8}), {7, 3, 5, 8});
  }
}

TEST_F(Elementwise, FloatsBecomeIntegersWithinTheRange) {
  const Tensor x = row({-1.9, 2.9, 1e30, -infinite, not_a_number});
  expect_numbers(astype(x, uint8), {0, 2, 255, 0, 0});
  expect_numbers(astype(x, int16), {-1, 2, 32767, -32768, 0});
  expect_numbers(astype(astype(x, float32), uint32), {0, 2, UINT32_MAX, 0, 0});
  EXPECT_THAT(astype(x, int64).to_vector<Index>(), ElementsAre(-1, 2, INT64_MAX, INT64_MIN, 0));
  expect_numbers(astype(x, boolean), {1, 1, 1, 1, 1});
}

TEST_F(Elementwise, EachOpRoundsToItsOwnType) {
  expect_numbers((row({200, 3}, uint8) + 100) / 2, {22, 51.5});
  expect_numbers(abs(row({-128}, int8)), {-128});
  expect_numbers(row({2048}, float16) + 1 + 1, {2048});
  expect_numbers(row({256}, bfloat16) + 1 + 1, {256});
  expect_numbers(row({60000}, float16) * 2 / 2, {infinite});
  // Rounding to float32 first would make this a tie, and then 1.
  expect_numbers(row({1 + 0x1p-11 + 0x1p-40}, float16), {1 + 0x1p-10});
  expect_numbers(nextafter(row({1, 0, -1}, float16), 2), {1 + 0x1p-10, 0x1p-24, -1 + 0x1p-11});
}

TEST_F(Elementwise, DivisionRoundsDownAndIsDefinedEverywhere) {
  const Tensor a = row({7, -7, 7, 5, INT32_MIN}, int32);
  const Tensor b = row({-2, 2, 0, 5, -1}, int32);
  expect_numbers(floor_divide(a, b), {-4, -4, 0, 1, INT32_MIN});
  expect_numbers(a % b, {-1, 1, 0, 0, 0});
  const Tensor x = row({1, -5.5, 1, -1, infinite});
  const Tensor y = row({0.1, 2, 0, infinite, 2});
  expect_numbers(floor_divide(x, y), {9, -3, infinite, -1, not_a_number});
  expect_numbers(x % y, {0.09999999999999995, 0.5, not_a_number, infinite, not_a_number});
  expect_numbers(pow(row({2, -1, 1, 0}, int64), row({-1, -3, -2, -1}, int64)), {0, -1, 1, 0});
}

TEST_F(Elementwise, ShiftsPastTheWidthMoveEveryBitOut) {
  for (const DType dtype : {int8, int32, int64}) {
    const Tensor by = row({1, 64, -1}, dtype);
    expect_numbers(row({-5}, dtype) << by, {-10, 0, 0});
    expect_numbers(row({-5}, dtype) >> by, {-3, -1, -1});
  }
  expect_numbers(row({200}, uint64) >> row({3, 64}, uint64), {25, 0});
  expect_numbers(~row({0, 5}, uint8), {255, 250});
  expect_numbers(~row({0, 1}, boolean), {1, 0});
}

TEST_F(Elementwise, IntegersCompareExactlyWhateverTheirTypes) {
  const Tensor natural = from_vector<std::uint64_t>({1ULL << 63U, INT64_MAX, UINT64_MAX}, {3});
  const Tensor whole = from_vector<Index>({INT64_MAX, INT64_MAX, -1}, {3});
  expect_numbers(natural > whole, {1, 0, 1});
  expect_numbers(whole == natural, {0, 1, 0});
  expect_numbers(row({0, 255}, uint8) < 300, {1, 1});
  expect_numbers(row({0, 255}, uint8) == -1, {0, 0});
  expect_numbers(clip(row({0, 255}, uint8), {.min = -5, .max = 300}), {0, 255});
}

TEST_F(Elementwise, NaNAndInfinitiesBehaveAsInNumPy) {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const Tensor x = row({-infinite, -0.0, not_a_number, 2, infinite}, dtype);
    expect_numbers(relu(x), {0, 0, not_a_number, 2, infinite});
    expect_numbers(minimum(1, x), {-infinite, 0, not_a_number, 1, 1});
    expect_numbers(clip(x, {-1, 1}), {-1, 0, not_a_number, 1, 1});
    expect_numbers(sign(x), {-1, 0, not_a_number, 1, 1});
    expect_numbers(isnan(x) + 2 * isinf(x) + 4 * isfinite(x), {2, 4, 1, 4, 2});
    expect_numbers(signbit(x) & (x == x), {1, 1, 0, 0, 0});
    expect_numbers(logical_not(x), {0, 1, 0, 0, 0});
    expect_numbers(exp(x), {0, 1, not_a_number, 7.389, infinite}, 0.01);
    expect_numbers(logaddexp(x, x), {-infinite, 0.693, not_a_number, 2.693, infinite}, 0.01);
    expect_numbers(sigmoid(x), {0, 0.5, not_a_number, 0.881, 1}, 0.01);
  }
}

TEST_F(Elementwise, EachNameReachesItsOwnFunction) {
  const std::vector<std::pair<Tensor (*)(Tensor), double (*)(double)>> pairs{
      {sqrt, std::sqrt},   {exp, std::exp},     {expm1, std::expm1}, {log, std::log},
      {log1p, std::log1p}, {log2, std::log2},   {log10, std::log10}, {sin, std::sin},
      {cos, std::cos},     {tan, std::tan},     {asin, std::asin},   {acos, std::acos},
      {atan, std::atan},   {sinh, std::sinh},   {cosh, std::cosh},   {tanh, std::tanh},
      {asinh, std::asinh}, {acosh, std::acosh}, {atanh, std::atanh}, {floor, std::floor},
      {ceil, std::ceil},   {trunc, std::trunc}, {round, std::rint}};
  for (const auto& [ours, theirs] : pairs) {
    expect_numbers(ours(row({-0.7, 0.3, 2.5})), {theirs(-0.7), theirs(0.3), theirs(2.5)}, 1e-15);
  }
  expect_numbers(atan2(row({1, -1}), -1), {2.356194490192345, -2.356194490192345}, 1e-15);
  expect_numbers(hypot(row({3e300}), 4e300), {5e300}, 1e-15);
  expect_numbers(copysign(square(row({3})), -0.0) * reciprocal(row({2})), {-4.5});
  expect_numbers(logaddexp(row({1000, -3}), 999), {1000.3132616875182, 999}, 1e-15);
  expect_numbers(gelu(row({1, -10})), {0.8413447460685429, -7.619853024160527e-23}, 1e-13);
  const Tensor a = row({0, 0, 2, 2});
  const Tensor b = row({0, 3, 0, 3});
  expect_numbers(logical_and(a, b) + 2 * logical_or(a, b) + 4 * logical_xor(a, b), {0, 6, 6, 3});
}

TEST_F(Elementwise, ErfKeepsItsDigitsNearZero) {
  std::vector<double> points{0, 0x1p-100, 0x1p-30, 0x1p100, infinite, -infinite, not_a_number};
  for (int i = -40; i <= 40; ++i) points.push_back(i * std::abs(i) / 256.0);
  points.push_back(0.5 - 0x1p-20);
  std::vector<double> expected = points;
  for (double& point : expected) point = std::erf(point);
  expect_numbers(erf(row(points)), expected, 1e-15);
  expect_numbers(erf(row(points, float32)), expected, 4e-7);
}

}  // namespace
}  // namespace tegula::testing
