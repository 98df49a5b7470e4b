#include <cmath>

#include <tegula/tegula.hpp>

#include "job/interpreter.hpp"
#include "job/text.hpp"
#include "ops/function_table.hpp"
#include "tests/support/checks.hpp"

// Every example of the function table, evaluated in several ways that must agree.

namespace tegula::job {
namespace {

constexpr const char* operands = R"(
x = uniform([5, 7], seed=1)
y = uniform([5, 7], seed=2)
v = uniform([7], seed=3)
t = uniform([3, 4, 5], seed=4)
k = astype(uniform([5, 7], seed=5) * 5, "int64")
)";

/// One tensor or plain value of an example's result.
struct Part {
  std::string example;
  std::string description;
  DType dtype = DType::object;
  std::vector<std::byte> bytes{};
  std::vector<double> elements{};
};

void add_parts(const std::string& example, const Dynamic& value, std::vector<Part>& parts) {
  if (const auto* sequence = value.as<Sequence>()) {
    for (const Dynamic& item : sequence->items) add_parts(example, item, parts);
  } else if (const auto* tensor = value.as<Tensor>()) {
    parts.push_back({example, describe(value), tensor->dtype(), tensor->to_bytes(),
                     astype(*tensor, DType::float64).to_vector<double>()});
  } else {
    parts.push_back({example, text_of(value)});
  }
}

std::vector<Part> evaluate_examples(const Options& options) {
  const Session session(options);
  std::vector<Part> parts;
  for (const Function& function : all_functions()) {
    for (const std::string& example : function.examples) {
      add_parts(example, run(operands + ("out = " + example), "example", {.result = "out"}), parts);
    }
  }
  return parts;
}

/// Tiling changes the order of a sum, so its last digits may differ.
bool agree_within_rounding(const Part& a, const Part& b) {
  const double tolerance = !is_floating(a.dtype)       ? 0
                           : a.dtype == DType::float64 ? 1e-12
                           : a.dtype == DType::float32 ? 1e-5
                                                       : 1e-2;
  return std::equal(a.elements.begin(), a.elements.end(), b.elements.begin(), b.elements.end(),
                    [tolerance](double p, double q) {
                      return p == q || (std::isnan(p) && std::isnan(q)) ||
                             std::fabs(p - q) <= tolerance * (1 + std::fmin(fabs(p), fabs(q)));
                    });
}

bool have_equal_bits(const Part& a, const Part& b) { return a.bytes == b.bytes; }

void expect_agreement(const Options& reference, const std::vector<Options>& others,
                      bool (*agree)(const Part&, const Part&)) {
  const std::vector<Part> expected = evaluate_examples(reference);
  ASSERT_GT(expected.size(), 100);
  for (std::size_t way = 0; way < others.size(); ++way) {
    const std::vector<Part> parts = evaluate_examples(others[way]);
    ASSERT_EQ(parts.size(), expected.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      EXPECT_EQ(parts[i].description, expected[i].description) << parts[i].example;
      EXPECT_TRUE(agree(parts[i], expected[i])) << parts[i].example << ", with options " << way;
    }
  }
}

TEST(EveryExample, GivesTheSameValuesTiledAsUntiled) {
  expect_agreement({.tile = 1000}, {{.tile = 1}, {.tile = 2}, {.tile = 3}}, agree_within_rounding);
}

TEST(EveryExample, HasTheSameBitsOnAnyNumberOfRanksAndThreads) {
  expect_agreement({.threads = 1, .tile = 2, .local_ranks = 1},
                   {{.threads = 3, .tile = 2, .local_ranks = 1},
                    {.threads = 2, .tile = 2, .local_ranks = 2},
                    {.threads = 1, .tile = 2, .local_ranks = 5}},
                   have_equal_bits);
}

TEST(EveryExample, HasTheSameBitsWithoutFusion) {
  expect_agreement({.tile = 3}, {{.tile = 3, .disable_passes = "fusion"}}, have_equal_bits);
}

}  // namespace
}  // namespace tegula::job
