#include <fmt/core.h>

#include <cmath>
#include <cstdlib>
#include <set>

#include <tegula/tegula.hpp>

#include "job/interpreter.hpp"
#include "job/text.hpp"
#include "kernels/float_bits.hpp"
#include "ops/function_table.hpp"
#include "ops/sharding.hpp"
#include "tests/support/checks.hpp"

// Expressions of the job language, on a GPU and on the CPU. OpenCL runs small tiles with general
// kernels, so only the large cases here cost a compilation each.

namespace tegula::job {
namespace {

using Expressions = std::vector<std::string>;
using ::testing::IsEmpty;
using ::testing::IsSubsetOf;

std::string kind_under_test() {
  const char* named = std::getenv("TEGULA_TEST_DEVICE");
  return named == nullptr ? "opencl" : named;
}

/// One tensor or plain value of an expression's result.
struct Part {
  std::string expression;
  std::string description;
  DType dtype = DType::object;
  std::vector<std::byte> bytes{};
};

struct Outcome {
  std::vector<Part> parts;
  std::set<std::string> fallbacks;
  Index device_tasks = 0;
};

void add_parts(const std::string& expression, const Dynamic& value, std::vector<Part>& parts) {
  if (const auto* sequence = value.as<Sequence>()) {
    for (const Dynamic& item : sequence->items) add_parts(expression, item, parts);
  } else if (const auto* tensor = value.as<Tensor>()) {
    parts.push_back({expression, describe(value), tensor->dtype(), tensor->to_bytes()});
  } else {
    parts.push_back({expression, text_of(value)});
  }
}

/// Turns what a job gave into what is compared.
using Sequel = Dynamic (*)(const Dynamic&);

struct Trial {
  std::string operands;
  Expressions expressions;
  Options options{};
  Sequel sequel = nullptr;
  /// If not 0, ops are chosen as in a training step.
  Index shards = 0;

  Outcome on(const std::string& device) const {
    Options placed = options;
    placed.device = device;
    Session session(placed);
    const Sharding sharding(shards);
    Outcome outcome;
    for (const std::string& expression : expressions) {
      const Dynamic value = run(operands + "\nout = " + expression, "example", {.result = "out"});
      add_parts(expression, sequel == nullptr ? value : sequel(value), outcome.parts);
    }
    const Stats stats = session.finish();
    for (const auto& fallback : stats.cpu_fallbacks) outcome.fallbacks.insert(fallback.first);
    for (const RankStats& rank : stats.per_rank) outcome.device_tasks += rank.device_tasks;
    return outcome;
  }
};

double element_of(const Part& part, std::size_t i) {
  const auto size = static_cast<std::size_t>(size_of(part.dtype));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &part.bytes[i * size], size);
  return float_value(bits, part.dtype);
}

enum class Match { bits, rounding };

/// Empty if there is none. A NaN matches any other, and nothing else.
std::string first_difference(const Part& found, const Part& wanted, Match match) {
  if (found.description != wanted.description) return found.description;
  if (!is_floating(found.dtype)) return found.bytes == wanted.bytes ? "" : "other whole numbers";
  const double tolerance = found.dtype == DType::float64   ? 1e-11
                           : found.dtype == DType::float32 ? 5e-5
                                                           : 1e-2;
  for (std::size_t i = 0; i * size_of(found.dtype) < found.bytes.size(); ++i) {
    const double p = element_of(found, i);
    const double q = element_of(wanted, i);
    if (std::isnan(p) && std::isnan(q)) continue;
    if (p == q && (match == Match::rounding || std::signbit(p) == std::signbit(q))) continue;
    const double size = std::fmin(std::fabs(p), std::fabs(q));
    if (match == Match::rounding && std::fabs(p - q) <= tolerance * (1 + size)) continue;
    return fmt::format("element {} is {} and not {}", i, p, q);
  }
  return "";
}

void expect_agreement(const Outcome& found, const Outcome& wanted, Match match) {
  EXPECT_GT(found.device_tasks, 0);
  ASSERT_EQ(found.parts.size(), wanted.parts.size());
  for (std::size_t i = 0; i < found.parts.size(); ++i) {
    EXPECT_EQ(first_difference(found.parts[i], wanted.parts[i], match), "")
        << found.parts[i].expression << ", of " << wanted.parts[i].description;
  }
}

/// Gives the kernels that ran on the CPU instead.
std::set<std::string> compare_with_cpu(const Trial& trial, Match match) {
  const Outcome found = trial.on(kind_under_test());
  expect_agreement(found, trial.on("cpu"), match);
  return found.fallbacks;
}

constexpr const char* table_operands = R"(
x = track(uniform([5, 7], seed=1))
y = track(uniform([5, 7], seed=2))
v = track(uniform([7], seed=3))
t = track(uniform([3, 4, 5], seed=4))
k = astype(uniform([5, 7], seed=5) * 5, "int64"))";

/// `pattern` holds `{}` for each example of the function table.
Expressions table_examples(const std::string& pattern) {
  Expressions all;
  for (const Function& function : all_functions()) {
    for (const std::string& example : function.examples) {
      all.push_back(fmt::format(fmt::runtime(pattern), example));
    }
  }
  return all;
}

/// Factorisations of panels and of small matrices, most of which CUDA has, and the band problem.
const std::set<std::string> may_fall_back{"choose_pivots", "factor_cholesky", "factor_panel",
                                          "each_matrix",   "chase_bulges",    "band_values",
                                          "divide_band",   "band_vectors",    "solve_band"};

TEST(EveryExample, AgreesWithTheCpuAndStaysOnTheDevice) {
  for (const Index tile : {1000, 3}) {
    const Trial trial{table_operands, table_examples("{}"), {.tile = tile}};
    ASSERT_GT(trial.expressions.size(), 100);
    EXPECT_THAT(compare_with_cpu(trial, Match::rounding), IsSubsetOf(may_fall_back));
  }
}

/// Of a list whose first item is a result, and whose others are its tracked operands.
Dynamic gradients_of_first(const Dynamic& list) {
  const auto& items = list.as<Sequence>()->items;
  const auto* result = items[0].as<Tensor>();
  if (result == nullptr || result->dtype() != DType::float64) return items[1];
  std::vector<Tensor> operands;
  Tensor loss = sum(square(*result + 1));
  for (const Dynamic& item : std::span(items).subspan(1)) {
    operands.push_back(*item.as<Tensor>());
    loss += 0 * sum(operands.back());
  }
  std::vector<Tensor> flat;
  try {
    for (const Tensor& gradient : grad(loss, operands)) flat.push_back(reshape(gradient, {-1}));
  } catch (const Error& error) {
    return std::string(error.what());
  }
  return concat(flat);
}

TEST(EveryExample, HasTheGradientsOfTheCpu) {
  const Trial trial{
      table_operands, table_examples("[{}, x, y, v, t]"), {.tile = 4}, gradients_of_first};
  EXPECT_THAT(compare_with_cpu(trial, Match::rounding), IsSubsetOf(may_fall_back));
}

const Expressions integer_types{"int8",  "int16",  "int32",  "int64",
                                "uint8", "uint16", "uint32", "uint64"};
const Expressions floating_types{"float16", "bfloat16", "float32", "float64"};

/// Among them ties, subnormals, the ends of each range, and one that two roundings would miss.
constexpr const char* awkward_numbers = R"(
reals = array([0.0, -0.0, 1, -1, 0.5, -2.5, 3, 7.25, -64, 0.1, 255.5, 65520, 3e-8, 1e-40, 5e-324,
               2147483648, -2147483649, 1e19, -1e19, 3.5e38, 1e308, 1.00048828125001,
               1.00390625000001, float("inf"), -float("inf"), float("nan")])
wholes = array([0, 1, -1, 2, -3, 7, 8, 31, 32, 63, 64, 127, -128, 32767, -32768, 2147483647,
                -2147483648, 9223372036854775807, -9223372036854775807 - 1]))";

/// Each of `formulas` for all pairs `a` and `b` of `numbers`, in each of `types`.
Expressions for_all_pairs(const Expressions& formulas, const std::string& numbers,
                          const Expressions& types) {
  Expressions all;
  for (const std::string& type : types) {
    const std::string b = fmt::format("astype({}, '{}')", numbers, type);
    for (const std::string& formula : formulas) {
      all.push_back(
          fmt::format(fmt::runtime(formula), fmt::arg("a", b + "[:, None]"), fmt::arg("b", b)));
    }
  }
  return all;
}

TEST(AwkwardNumbers, GiveTheBitsOfTheCpuWhereTheResultIsDefinedExactly) {
  Expressions of_any{"{a} + {b}", "{a} - {b}",  "{a} * {b}",  "{a} // {b}",        "{a} % {b}",
                     "{a} < {b}", "{a} <= {b}", "{a} == {b}", "maximum({a}, {b})", "-{b}",
                     "abs({b})",  "{a} != {b}", "sign({b})",  "minimum({a}, {b})"};
  for (const Expressions& types : {integer_types, floating_types, {"bool"}}) {
    for (const std::string& type : types) of_any.push_back("astype({b}, '" + type + "')");
  }
  const Expressions of_integers{"{a} << {b}", "{a} >> {b}", "{a} & {b}",
                                "{a} | {b}",  "{a} ^ {b}",  "{a} ** {b}"};
  const Expressions of_floats{"{a} / {b}",          "sqrt({b})",           "round({b})",
                              "floor({b})",         "ceil({b})",           "trunc({b})",
                              "copysign({a}, {b})", "nextafter({a}, {b})", "{a} * {b} + {b}"};
  Trial trial{awkward_numbers, {}};
  for (const Expressions& some : {for_all_pairs(of_any, "wholes", integer_types),
                                  for_all_pairs(of_integers, "wholes", integer_types),
                                  for_all_pairs(of_any, "reals", floating_types),
                                  for_all_pairs(of_floats, "reals", floating_types)}) {
    trial.expressions.insert(trial.expressions.end(), some.begin(), some.end());
  }
  EXPECT_THAT(compare_with_cpu(trial, Match::bits), IsEmpty());
}

TEST(AwkwardNumbers, AreReducedAsOnTheCpu) {
  const Trial trial{
      awkward_numbers,
      {"[max(reals), argmax(reals), argmin(reals[:-1]), min(wholes), sum(wholes)]",
       "[argmax(zeros([9])), argmax(full([9], -float('inf'))), var(reals)]",
       "[sum(zeros([0, 3]), axis=0), prod(zeros([3, 0]), axis=1), sum(reals[:0])]",
       "[norm(reals[:21]), norm(reals[:24]), norm(reals), norm(reals[:2])]",
       "var(1e9 + arange(3.0))", "[all(zeros([0, 2]), axis=0), norm(zeros([2, 0]), axis=1)]",
       "zeros([3, 0]) @ zeros([0, 2])", "wholes[:, None] @ wholes[None, :]"},
      {.tile = 8}};
  EXPECT_THAT(compare_with_cpu(trial, Match::rounding), IsEmpty());
}

TEST(AwkwardNumbers, AreSortedAsOnTheCpu) {
  Trial trial{awkward_numbers, {}, {.tile = 7}};
  for (const auto& [numbers, types] :
       {std::pair{"reals", floating_types}, {"wholes", integer_types}}) {
    const Expressions some = for_all_pairs(
        {"[sort({b}), sort({b}, descending=True), argsort({b}), argsort({b}, descending=True)]",
         "[searchsorted(sort({b}), {b}), searchsorted(sort({b}), {b}, side='right')]"},
        numbers, types);
    trial.expressions.insert(trial.expressions.end(), some.begin(), some.end());
  }
  EXPECT_THAT(compare_with_cpu(trial, Match::bits), IsEmpty());
}

constexpr const char* large_operands = R"(
a = keep(uniform([300, 404], seed=1, dtype="float32"))
b = keep(uniform([300, 404], seed=2, dtype="float32"))
c = track(uniform([5, 61, 67], seed=3))
picks = astype(uniform([9000], seed=4) * 10 - 5, "int64"))";

TEST(LargeTiles, GiveTheBitsOfTheCpuWhereTheOrderIsTheSame) {
  const Trial trial{
      large_operands,
      {"a", "(a * b + a[0]) / 3 - b[:, :1]", "c * c[:, :1] + c[0, :, :1]",
       "astype(a, 'bfloat16') * astype(b, 'float16') + 2", "permute_dims(c, [0, 2, 1])",
       "a[1:, 4:-8]", "flip(a)", "reshape(retile(a, [128, 150]), [404, 300])",
       "argmax(round(a * 50), axis=0)", "dropout(a, 0.5, picks[:3])",
       "[sort(c, axis=1), argsort(picks), argsort(retile(a, [128, 404]), axis=0)]",
       "grad(sum(take(c, picks, axis=0)[:, :2] * picks[:, None, None] / 7), c)"},
      {.tile = 10000}};
  EXPECT_THAT(compare_with_cpu(trial, Match::bits), IsEmpty());
}

TEST(LargeTiles, AgreeWithTheCpuWithinRounding) {
  const Trial trial{
      large_operands,
      {"sum(exp(a * b - 1) / (b + 2))", "var(reshape(c, [-1, 5]), axis=0)", "sum(c, axis=[0, 2])",
       "normal([301, 7], seed=5)", "cumulative_sum(reshape(c, [5, -1]), axis=1)", "a @ b.T + 1",
       "a.T @ a", "grad(sum(layer_norm(c, 67, c[0, 0], c[0, 1]) * c), c)",
       "grad(sum(cross_entropy(c[0], picks[:61] + 5)), c)"},
      {.tile = 10000}};
  EXPECT_THAT(compare_with_cpu(trial, Match::rounding), IsEmpty());
}

TEST(Factorisations, LeaveOnlyTheirPanelsToTheCpu) {
  const Trial trial{R"(
a = uniform([330, 330], seed=1) - 0.5
b = uniform([330, 5], seed=2)
s = a @ a.T + 30 * eye(330)
shuffled = flip(s, axis=0)
few = reshape(s[:30, :10], [3, 10, 10]) + 9 * eye(10))",
                    {"cholesky(s)", "solve(shuffled, b)", "lu(shuffled)", "slogdet(shuffled)",
                     "solve_triangular(s, b, upper=True)", "abs(qr(s[:, :70])[0])",
                     "(eigh(s)[1] * eigh(s)[0]) @ eigh(s)[1].T / 30", "lstsq(s[:, :70], b)",
                     "solve_triangular(few, few, upper=False)"},
                    {.tile = 150}};
  std::set<std::string> allowed = may_fall_back;
  allowed.erase("each_matrix");
  EXPECT_THAT(compare_with_cpu(trial, Match::rounding), IsSubsetOf(allowed));
}

TEST(Convolutions, AndTheirGradientsAgreeWithTheCpuHoweverTheyAreCut) {
  Trial trial{R"(
x = track(uniform([3, 20, 9, 7], seed=1) - 0.5)
w = track(uniform([11, 20, 3, 3], seed=2) - 0.5)
g = track(uniform([18, 10, 2, 3], seed=3) - 0.5)
d = track(uniform([20, 1, 3, 3], seed=4) - 0.5)
b = uniform([11], seed=5))",
              {}};
  for (const auto& [weight, rest] : {std::pair{"w", "b, padding=1"},
                                     {"w", "stride=[2, 3], padding=[4, 0]"},
                                     {"g", "stride=2, padding=1, dilation=[3, 2], groups=2"},
                                     {"d", "groups=20"}}) {
    const std::string call = fmt::format("conv2d(x, {}, {})", weight, rest);
    trial.expressions.push_back(
        fmt::format("[{0}, grad(sum(square({0})), [x, {1}])]", call, weight));
  }
  for (const Index tile : {1000, 6}) {
    trial.options.tile = tile;
    EXPECT_THAT(compare_with_cpu(trial, Match::rounding), IsEmpty());
  }
}

TEST(ProductsOfSixteenBits, AddUpInFloat32AndRoundOnce) {
  // Sums of small whole numbers are exact in float32, but not in the operands' types.
  const Expressions products{"{a} @ {b}[None, :5]", "{b} @ {b}", "{a}.T @ {a} + 1",
                             "{a} @ {a}.T @ ({a} % 2)"};
  for (const Index tile : {1000, 100}) {
    const Trial trial{"n = arange(150) % 17",
                      for_all_pairs(products, "n", {"float16", "bfloat16"}),
                      {.tile = tile}};
    EXPECT_THAT(compare_with_cpu(trial, Match::bits), IsEmpty());
  }
}

TEST(ATrainingStep, MultipliesSlabsAndAttendsToInterleavedHeadsAsOnTheCpu) {
  const Trial trial{.operands = R"(
x = retile(uniform([14, 130], seed=1), [5, 130])
w = retile(uniform([130, 127], seed=2), [33, 127])
z = track(uniform([2, 6, 3, 4], seed=3))
swap = [0, 2, 1, 3]
q, k, v = permute_dims(z, swap), permute_dims(1 - z, swap), permute_dims(z * z, swap)
attended = scaled_dot_product_attention(q, k, v, is_causal=True))",
                    .expressions = {"x @ w", "(x @ w) @ w.T", "x.T @ (x @ w)", "attended",
                                    "grad(sum(attended * q), z)"},
                    .shards = 3};
  EXPECT_THAT(compare_with_cpu(trial, Match::rounding), IsEmpty());
}

TEST(Bits, DependOnNeitherFusionNorRanks) {
  Trial trial{large_operands, {"sum(exp(a * b - 1) / (b + 2))"}, {.tile = 200}};
  const Outcome fused = trial.on(kind_under_test());
  trial.options.disable_passes = "fusion";
  trial.options.local_ranks = 3;
  expect_agreement(trial.on(kind_under_test()), fused, Match::bits);
}

TEST(BadData, GivesTheErrorOfTheCpu) {
  for (const char* expression :
       {"take(v, array([1, 9]))", "cross_entropy(x, array([0, 1, -2, 3, 4]))",
        "embedding(array([2, 5]), x)", "sparse_affine(array([[0, 8, -1, 9]]), x)",
        "grad(sum(sparse_affine(array([[0, -1, 9], [1, -4, 2]]), x)), x)",
        "solve_triangular(diag(abs(arange(300.0) - 270) * (arange(300.0) - 299)), ones([300]))",
        "solve_triangular(stack([eye(3), 1 - eye(3)]), ones([2, 3, 1]))",
        "grad(sum(take_along_axis(v, array([1, -8]))), v)"}) {
    const Trial trial{table_operands, {expression}, {.quiet = true}};
    EXPECT_EQ(testing::error_of([&] { trial.on(kind_under_test()); }),
              testing::error_of([&] { trial.on("cpu"); }));
  }
}

}  // namespace
}  // namespace tegula::job
