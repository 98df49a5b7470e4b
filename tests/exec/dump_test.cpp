#include <fmt/format.h>

#include <tegula/executable.hpp>
#include <tegula/tegula.hpp>

#include "job/interpreter.hpp"
#include "job/parser.hpp"
#include "job/writer.hpp"
#include "ops/function_table.hpp"
#include "tests/support/checks.hpp"

// Every example of the function table, compiled and dumped, against its plain evaluation.

namespace tegula {
namespace {

using Bits = std::vector<std::vector<std::byte>>;

constexpr const char* operands = R"(
x = uniform([{0}, 7], seed=1)
y = uniform([{0}, 7], seed=2)
v = uniform([7], seed=3)
t = uniform([3, 4, 5], seed=4)
k = astype(uniform([{0}, 7], seed=5) * 5, "int64")
)";

constexpr const char* feeds = R"(
x = feed("x", [{0}, 7])
y = feed("y", [{0}, 7])
v = feed("v", [7])
t = feed("t", [3, 4, 5])
k = feed("k", [{0}, 7], dtype="int64")
)";

Dynamic evaluate(const std::string& expression, Index rows) {
  return job::run(fmt::format(operands, rows) + "out = " + expression, "example",
                  {.result = "out"});
}

std::vector<Tensor> inputs(Index rows) {
  return from_dynamic<std::vector<Tensor>>(evaluate("[x, y, v, t, k]", rows), {});
}

Bits bits_of(const std::vector<Tensor>& tensors) {
  Bits bits;
  bits.reserve(tensors.size());
  for (const Tensor& x : tensors) bits.push_back(x.to_bytes());
  return bits;
}

/// The tensors in an example's value, and the lines that make targets of them.
struct Results {
  Results(const std::string& example, Index rows) : lines("out = " + example + "\n") {
    add(evaluate(example, rows), "out");
  }

  void add(const Dynamic& value, const std::string& name) {
    if (const auto* tensor = value.as<Tensor>()) {
      tensors.push_back(*tensor);
      lines += fmt::format("target('{0}', {0})\n", name);
    } else if (const auto* sequence = value.as<Sequence>()) {
      for (std::size_t i = 0; i < sequence->items.size(); ++i) {
        add(sequence->items[i], fmt::format("{}[{}]", name, i));
      }
    }
  }

  std::vector<Tensor> tensors;
  std::string lines;
};

void for_each_example(const std::function<void(const std::string&, const Results&)>& check) {
  int checked = 0;
  for (const Function& function : all_functions()) {
    for (const std::string& example : function.examples) {
      SCOPED_TRACE(example);
      const Results expected(example, 5);
      if (expected.tensors.empty()) continue;
      EXPECT_NO_THROW(check(example, expected));
      ++checked;
    }
  }
  EXPECT_GT(checked, 100);
}

/// As a C++ function would, it makes the calls one by one.
Executable traced(const std::string& text, const CompileOptions& options = {}) {
  return compile([&] { job::run(text, "example"); }, options);
}

TEST(EveryExample, HasTheSameBitsCompiledAndDumpedOnOneToFourRanks) {
  std::map<std::string, Bits> on_one_rank;
  for (const Index ranks : {1, 2, 3, 4}) {
    const Session session({.threads = 1, .tile = 3, .local_ranks = ranks});
    const std::vector<Tensor> values = inputs(5);
    for_each_example([&](const std::string& example, const Results& expected) {
      const Bits& bits = on_one_rank.emplace(example, bits_of(expected.tensors)).first->second;
      const std::string text = fmt::format(feeds, 5) + expected.lines;
      const Executable first = ranks % 2 == 0 ? compile_job(text) : traced(text);
      EXPECT_EQ(bits_of(first.run(values)), bits);
      const std::string dump = first.dump();
      EXPECT_EQ(bits_of(compile_job(dump).run(values)), bits) << dump;
    });
  }
}

TEST(EveryExample, IsRightAtAnotherLengthIfItCompilesWithAFreeDimension) {
  const Session session({.threads = 1, .tile = 4});
  constexpr Index rows = 9;
  const std::vector<Tensor> values = inputs(rows);
  const CompileOptions options{.example_shapes = {{"x", {5, 7}}, {"y", {5, 7}}, {"k", {5, 7}}}};
  int compiled = 0;
  for_each_example([&](const std::string& example, const Results& /*at_five*/) {
    std::optional<Results> expected;
    std::optional<Executable> executable;
    try {
      expected.emplace(example, rows);
      executable = traced(fmt::format(feeds, -1) + expected->lines, options);
    } catch (const Error&) {
      return;
    }
    EXPECT_EQ(bits_of(executable->run(values)), bits_of(expected->tensors)) << executable->dump();
    ++compiled;
  });
  EXPECT_GT(compiled, 100);
}

TEST(Writer, GivesBackTextThatIsInItsOwnStyle) {
  const std::string text = R"job(a = b = -2 ** -3 - (1 - 2) * (-4) ** (5 ** 6) ** 7 // 1e+100
(a, [b, c]) = (1, (2.0,), [], ())
a //= ~(b | c) & 3 << 1
if not (a or b) and 1 < c <= 2:
    pass
elif (a < b) is not None:
    assert a not in b, "q\"\\\x0a"
else:
    while (a if b else c) if (b if c else a) else a if b else c:
        for (i, j) in zip(a, b):
            continue
        break
print(f"{{{a['k']!r:>{b}}}}", (a @ b).T[1:, ::-1, ..., None][0,][(1, 2), :3], end="")
)job";
  EXPECT_EQ(job::write_block(job::parse(text, "job").body), text);
}

}  // namespace
}  // namespace tegula
