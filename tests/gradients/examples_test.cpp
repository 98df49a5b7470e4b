#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

#include <tegula/gradients.hpp>
#include <tegula/tegula.hpp>

#include "graph/call.hpp"
#include "graph/history.hpp"
#include "job/interpreter.hpp"
#include "ops/function_table.hpp"
#include "tests/support/numbers.hpp"

// Every example of the function table: its gradients against finite differences, and its recorded
// calls against their replay.

namespace tegula {
namespace {

using testing::numbers_in;
using Numbers = std::vector<double>;

/// Evaluates an example `step` along a fixed direction from the usual operands. The result lists
/// the example's value, the tracked operands, and their directions.
Dynamic evaluate(const std::string& example, double step) {
  const std::string text = fmt::format(R"(
dx, dy = uniform([5, 7], seed=11, low=-1), uniform([5, 7], seed=12, low=-1)
dv, dt = uniform([7], seed=13, low=-1), uniform([3, 4, 5], seed=14, low=-1)
x = track(uniform([5, 7], seed=1) + {0} * dx)
y = track(uniform([5, 7], seed=2) + {0} * dy)
v = track(uniform([7], seed=3) + {0} * dv)
t = track(uniform([3, 4, 5], seed=4) + {0} * dt)
k = astype(uniform([5, 7], seed=5) * 5, "int64")
out = [{1}, [x, y, v, t], [dx, dy, dv, dt]]
)",
                                       step, example);
  return job::run(text, "example", {.result = "out"});
}

std::vector<Tensor> tensors_in(const Dynamic& value) {
  if (const auto* tensor = value.as<Tensor>()) return {*tensor};
  std::vector<Tensor> all;
  if (const auto* sequence = value.as<Sequence>()) {
    for (const Dynamic& item : sequence->items) {
      for (Tensor& tensor : tensors_in(item)) all.push_back(std::move(tensor));
    }
  }
  return all;
}

/// A number that depends on each floating element of an example's value, and not linearly.
struct Point {
  Point(const std::string& example, double step) : loss(zeros({})) {
    const Dynamic out = evaluate(example, step);
    const auto& items = out.as<Sequence>()->items;
    operands = tensors_in(items[1]);
    directions = tensors_in(items[2]);
    for (const Tensor& operand : operands) loss += 0 * sum(operand);
    std::uint64_t seed = 20;
    for (const Tensor& part : tensors_in(items[0])) {
      if (!is_floating(part.dtype())) continue;
      narrowest = std::min(narrowest.value_or(DType::float64), part.dtype());
      const Tensor wide = astype(part, DType::float64);
      loss += sum(square(wide + normal(part.shape(), {.seed = ++seed})));
    }
  }

  Tensor loss;
  std::vector<Tensor> operands;
  std::vector<Tensor> directions;
  std::optional<DType> narrowest;
};

Tensor flat(std::vector<Tensor> parts) { return concat(std::move(parts), {std::nullopt}); }

void expect_slopes(const Numbers& got, const Numbers& ahead, const Numbers& behind, double step,
                   double tolerance, double scale) {
  for (const double slope : got) scale = std::max(scale, std::abs(slope));
  for (std::size_t i = 0; i < got.size(); ++i) {
    ASSERT_NEAR(got[i], (ahead[i] - behind[i]) / (2 * step), tolerance * scale) << "element " << i;
  }
}

void check_gradients(const std::string& example) {
  const Point here(example, 0);
  if (!here.narrowest) return;
  const bool is_wide = here.narrowest == DType::float64;
  const double step = is_wide ? 1e-6 : here.narrowest == DType::float32 ? 1e-3 : 5e-2;
  const double tolerance = is_wide ? 1e-6 : 5 * step;
  const Point ahead(example, step);
  const Point behind(example, -step);
  const Tensor terms = flat(grad(here.loss, here.operands)) * flat(here.directions);
  const double scale = 1 + sum(abs(terms)).item<double>();
  expect_slopes(numbers_in(sum(terms)), numbers_in(ahead.loss), numbers_in(behind.loss), step,
                tolerance, scale + 1e-2 * here.loss.item<double>());
  SCOPED_TRACE("second order");
  const auto gradient_at = [](const Point& point) {
    return numbers_in(flat(value_and_grad(point.loss, point.operands).gradients));
  };
  expect_slopes(numbers_in(flat(grad(sum(terms), here.operands))), gradient_at(ahead),
                gradient_at(behind), step, 10 * tolerance, 1);
}

/// Whether the function that an error of `grad` names has declared that it has no gradient.
bool is_declared(std::string_view message) {
  const std::size_t start = message.find(": ") + 2;
  const Gradient* gradient =
      find_gradient(message.substr(start, message.find(" has no gradient") - start));
  return gradient != nullptr && gradient->rule == nullptr;
}

void check_all_gradients(const Options& options) {
  const Session session(options);
  for (const Function& function : all_functions()) {
    // These two are meant to differ from the slope.
    if (function.name == "track" || function.name == "stop_gradient") continue;
    for (const std::string& example : function.examples) {
      SCOPED_TRACE(example);
      try {
        check_gradients(example);
      } catch (const Error& error) {
        EXPECT_TRUE(is_declared(error.what())) << error.what();
      }
    }
  }
}

TEST(EveryGradient, MatchesFiniteDifferencesInOneTile) { check_all_gradients({.threads = 1}); }

TEST(EveryGradient, MatchesFiniteDifferencesInRaggedTiles) {
  check_all_gradients({.threads = 1, .tile = 3});
}

TEST(EveryGradient, MatchesFiniteDifferencesInTilesOfOneElement) {
  check_all_gradients({.threads = 1, .tile = 1});
}

std::map<std::string, std::vector<std::byte>> gradient_bits(const Options& options) {
  const Session session(options);
  std::map<std::string, std::vector<std::byte>> bits;
  for (const Function& function : all_functions()) {
    if (function.examples.empty()) continue;
    const Point point(function.examples.back(), 0);
    try {
      bits[function.name] = flat(grad(point.loss, point.operands)).to_bytes();
    } catch (const Error& error) {
      EXPECT_TRUE(is_declared(error.what())) << error.what();
    }
  }
  return bits;
}

TEST(EveryGradient, HasTheSameBitsOnThreeRanksWithoutFusion) {
  const auto alone = gradient_bits({.threads = 1, .tile = 3});
  const auto spread =
      gradient_bits({.threads = 1, .tile = 3, .local_ranks = 3, .disable_passes = "fusion"});
  ASSERT_GT(alone.size(), 100);
  for (const auto& [name, bytes] : alone) EXPECT_TRUE(spread.at(name) == bytes) << name;
}

/// Makes each call again through the function table, on the results of the earlier replays.
class Replayer final : public CallListener {
 public:
  void heard(std::string_view name, std::vector<Dynamic> arguments,
             const Dynamic& result) override {
    names.emplace_back(name);
    const Function* function = find_function(name);
    ASSERT_NE(function, nullptr) << name;
    ASSERT_EQ(arguments.size(), function->parameters.size()) << name;
    for (Dynamic& argument : arguments) substitute(argument);
    const Listening silence(nullptr);
    const std::vector<Tensor> first = tensors_in(result);
    const std::vector<Tensor> again = tensors_in(function->call(std::move(arguments)));
    ASSERT_EQ(first.size(), again.size()) << name;
    for (std::size_t i = 0; i < first.size(); ++i) {
      pairs_.insert({key_of(first[i]), {names.back(), first[i], again[i]}});
    }
  }

  void made(const Tensor& value) override {
    names.emplace_back("a node");
    pairs_.insert({key_of(value), {names.back(), value, value}});
  }

  void expect_same_bits() const {
    for (const auto& [key, pair] : pairs_) {
      EXPECT_EQ(pair.first.dtype(), pair.again.dtype()) << pair.name;
      EXPECT_TRUE(grid_of(pair.first) == grid_of(pair.again)) << pair.name;
      EXPECT_TRUE(pair.first.to_bytes() == pair.again.to_bytes()) << pair.name;
    }
  }

  std::vector<std::string> names;

 private:
  struct Pair {
    std::string name;
    Tensor first;
    Tensor again;
  };

  void substitute(Dynamic& value) {
    if (auto* sequence = value.as<Sequence>()) {
      for (Dynamic& item : sequence->items) substitute(item);
    } else if (auto* tensor = value.as<Tensor>()) {
      const auto known = pairs_.find(key_of(*tensor));
      ASSERT_NE(known, pairs_.end()) << names.back() << " takes a tensor that nobody heard of";
      *tensor = known->second.again;
    }
  }

  std::map<HandleKey, Pair> pairs_;
};

std::vector<std::string> replay(const std::function<void()>& program) {
  Replayer replayer;
  {
    const Listening listening(&replayer);
    program();
  }
  replayer.expect_same_bits();
  return replayer.names;
}

TEST(EveryCall, IsHeardAndReplaysToTheSameBits) {
  const Session session({.threads = 1, .tile = 4});
  for (const Function& function : all_functions()) {
    for (const std::string& example : function.examples) {
      SCOPED_TRACE(example);
      replay([&example] {
        // Each tensor of the value must be one that was heard of.
        for (const Tensor& part : tensors_in(evaluate(example, 0))) asarray(part);
      });
    }
  }
}

TEST(Listener, HearsOnlyOutermostCallsAndNodesOutsideThem) {
  const Session session({.threads = 1, .tile = 2});
  const auto names = replay([] {
    const Tensor plain = from_vector(Numbers{1, 2, 3}, {3});
    const Tensor x = track(plain);
    const Tensor loss = sum(softmax(x * plain) * stop_gradient(x));
    grad(sum(square(grad(loss, x))), std::vector{x});
    value_and_grad(loss, x);
  });
  EXPECT_THAT(names, ::testing::IsSupersetOf({"a node", "track", "softmax", "grad", "grad_at"}));
  EXPECT_EQ(names.size(), 13);
}

TEST(Listener, ReplaysWhatOnlyCppCanWrite) {
  const Session session({.threads = 1, .tile = 2});
  replay([] {
    Tensor x = uniform({4, 5}) + normal({5}, {.seed = UINT64_MAX});
    x /= slice(keep(x), {{.step = -1}, {.stop = 1}}).T().T();
    mean(x, {.axis = {0, 1}, .dtype = DType::float32});
    sum(x, {.axis = std::vector<Index>()});
    tensordot(x, x, {1}, {1});
    const Tensor large = full({2}, UINT64_MAX) - (UINT64_MAX - 1);
    const Tensor smaller = array({{1, 2}, {3, 4}}, {DType::int8}) < large;
    const Tensor placed = distribute(pin(arange(3), 0), {});
    x.fill(2);
  });
}

TEST(Listener, GoesOnAfterARefusedCallAndHearsNothingOfThePasses) {
  const Session session({.threads = 1});
  const auto names = replay([] {
    const Tensor wide = ones({2, 30});
    EXPECT_THROW(matmul(wide, wide), Error);
    for (int i = 0; i < 200; ++i) matmul(matmul(wide.T(), wide), wide.T());
  });
  EXPECT_EQ(names.size(), 1 + 4 * 200);
}

}  // namespace
}  // namespace tegula
