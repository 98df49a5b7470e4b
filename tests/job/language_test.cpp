#include <rapidcheck.h>

#include <tegula/tegula.hpp>

#include "graph/node.hpp"
#include "job/interpreter.hpp"
#include "job/parser.hpp"
#include "job/text.hpp"
#include "ops/function_table.hpp"
#include "tests/support/checks.hpp"

// Results on plain values are compared with Python's own in tests/launcher/language_test.py.

namespace tegula::job {
namespace {

using testing::error_of;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::weak_ptr<Node> watched;
int calls_made = 0;

void list_probes(FunctionList& list) {
  list.add("watched()", "A value whose life `is_held` reports.", {}, [] {
    ++calls_made;
    Tensor value = from_vector<double>({1, 2, 3}, {3});
    watched = TensorAccess::node(value);
    return value;
  });
  list.add("is_held(*values)", "Whether anything holds the watched value.", {},
           [](const Dynamic& /*values*/) -> Dynamic {
             synchronize();
             return !watched.expired();
           });
}

const Family probes{"Probes for tests", list_probes};

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

class Job : public ::testing::Test {
 protected:
  /// The `repr` of what the job leaves in `out`.
  static std::string out_of(const std::string& text, const Params& params = {}) {
    return text_of(run(text, "a.tg", {params, "out"}), Quoting::quoted);
  }
  static std::string error_in(const std::string& text, const Params& params = {}) {
    return error_of([&] { run(text, "a.tg", {params}); });
  }
  static void expect_errors(const std::vector<std::pair<std::string, std::string>>& cases) {
    for (const auto& [text, message] : cases)
      EXPECT_THAT(error_in(text), HasSubstr(message)) << text;
  }

  Session session_{{.threads = 1, .tile = 2}};
};

TEST_F(Job, AnErrorShowsItsPlaceItsLineAndACaret) {
  EXPECT_EQ(error_in("n = 0\nif True:\n\tnaïve = 1 // n  # why\n"),
            "a.tg:3:12: division by zero\n"
            "    naïve = 1 // n  # why\n"
            "              ^");
  EXPECT_THAT(error_in("c = ones([3, 2])\ncov = c @ c"), StartsWith("a.tg:2:9: matmul: "));
  EXPECT_THAT(error_in("print(f'{1} {absent}')"), StartsWith("a.tg:1:14: 'absent' is not"));
  EXPECT_LT(error_in("x = [" + repeated("1, ", 9000) + "?" + repeated(", 1", 9000)).size(), 400);
}

TEST_F(Job, AKernelsFailureIsShownWhereTheValueWasMade) {
  const std::string start = "i = array([7])\nbad = take(arange(3), i)\n";
  EXPECT_THAT(error_in(start + "print(bad + 1)"), StartsWith("a.tg:2:7: "));
  const testing::TemporaryFolder folder;
  EXPECT_THAT(error_in(start + "save(param('path'), bad)", {{"path", folder / "x.npy"}}),
              StartsWith("a.tg:2:7: "));
}

TEST_F(Job, BadSyntaxIsExplained) {
  expect_errors({{"x = (1,\n2", "1:5: '(' is never closed"},
                 {"x = [1)", "1:7: ')' does not close '['"},
                 {"x = 'a\nb'", "1:5: this string is never closed"},
                 {"x = 1 2", "1:7: expected the end of the line, not '2'"},
                 {"x = 012", "cannot start with 0"},
                 {"x = 1e", "'1e' is not a number"},
                 {"x = 9223372036854775808", "64 bits"},
                 {"x = “a”", "U+201C"},
                 {"x = 'C:\\Users'", "write \\\\ for a backslash"},
                 {"x = f'{1'", "expected '}'"},
                 {"if 1:\nx = 1", "2:1: expected an indented block"},
                 {"x = 1\n  y = 2", "2:3: this line is indented too far"},
                 {"if 1:\n    x = 1\n  y = 2", "matches no outer block"},
                 {"if 1:\n    x = 1\n\ty = 2", "mixes tabs and spaces"},
                 {"if x = 1: pass", "write =="},
                 {"break", "outside any loop"},
                 {"import numpy", "a job has no 'import'"},
                 {"def f(): pass", "a job has no 'def'"},
                 {"x = [i for i in range(3)]", "no comprehensions"},
                 {"x = [1]; x[0] = 2", "never change in place"},
                 {"x = sum(axis=0, 1)", "cannot follow"}});
}

TEST_F(Job, NamesAndCallsAreCheckedBeforeAnyWorkStarts) {
  calls_made = 0;
  const std::string work = "x = watched()\nif False: ";
  expect_errors({{work + "unifrom([2])", "no function 'unifrom'; did you mean 'uniform'?"},
                 {work + "total = 1; print(totl)", "did you mean 'total'?"},
                 {work + "y = y + 1", "'y' is not defined"},
                 {work + "y = 1\nelse: print(y)", "'y' is not defined"},
                 {work + "sum(x, axes=0)", "did you mean 'axis'?"},
                 {work + "reshape(x)", "'shape' is missing"},
                 {work + "len(x, x)", "too many"},
                 {work + "x.shap", "did you mean 'shape'?"},
                 {work + "x.sum()", "call sum(...)"},
                 {work + "astype(x, float32)", "write \"float32\""},
                 {work + "y = sqrt", "can only call"},
                 {work + "max = 1; max(1, 2)", "'max' is a variable here"},
                 {work + "param('n')", "--set n=VALUE"}});
  EXPECT_THAT(error_in(work + "param('steps', 1)", {{"stpes", "2"}}),
              HasSubstr("no param 'stpes'; did you mean 'steps'?"));
  EXPECT_EQ(calls_made, 0);
}

TEST_F(Job, WhatPythonWouldRefuseOrMakeHugeIsAnError) {
  expect_errors({{"2 ** 63", "overflows"},
                 {"9223372036854775807 + 1", "overflows"},
                 {"1 << 63", "overflows"},
                 {"-(-9223372036854775807 - 1)", "overflows"},
                 {"(-9223372036854775807 - 1) // -1", "overflows"},
                 {"int(1e19)", "overflows"},
                 {"int(nan)", "not a whole number"},
                 {"1.0 % 0", "division by zero"},
                 {"(-8) ** 0.5", "no real power"},
                 {"[1] + (2,)", "'+' does not apply to a list and a tuple"},
                 {"[1, 2][2]", "index 2 is out of range"},
                 {"a, b = 1, 2, 3", "3 values cannot be given to 2 names"},
                 {"range(2.5)", "needs a whole number"},
                 {"f'{1.5:d}'", "does not apply"},
                 {"[0] * 10 ** 12", "use a tensor"},
                 {"a = []\nwhile True: a = [a]", "may nest 200 levels"},
                 {"if ones([2]): pass", "use any() or all()"},
                 {"if False: y = 1\nprint(y)", "2:7: 'y' has no value yet"},
                 {"assert 1 > 2, f'{3} left'", "1:1: assertion failed: 3 left"}});
}

TEST_F(Job, NestingPastTheLimitIsRefused) {
  EXPECT_EQ(out_of("out = 0" + repeated(" + 1", 199)), "199");
  EXPECT_EQ(out_of("out = " + repeated("(", 199) + "1" + repeated(")", 199)), "1");
  constexpr int deep = 50'000;
  std::string blocks;
  for (int i = 0; i < 300; ++i) blocks += repeated(" ", i) + "while 0:\n";
  for (const std::string& text :
       {"0" + repeated("+1", 200), repeated("(", deep) + repeated(")", deep),
        repeated("[", deep) + repeated("]", deep), repeated("-", deep) + "1",
        repeated("not ", deep) + "1", repeated("2**", deep) + "1", "e" + repeated(".T", deep),
        repeated("1 or ", deep) + "1", repeated("1 if 1 else ", deep) + "1",
        "f'" + repeated("{1:", deep) + "'", blocks}) {
    EXPECT_THAT(error_in(text), HasSubstr("more than 200 levels")) << text.substr(0, 20);
  }
}

TEST_F(Job, DeepLoopNestsAreCheckedWithoutDoublingTheWorkPerLevel) {
  std::string text = "out = 0\n";
  for (int i = 0; i < 150; ++i) text += repeated(" ", i) + "for i in range(1):\n";
  EXPECT_EQ(out_of(text + repeated(" ", 150) + "out += 1"), "1");
}

TEST_F(Job, ReadsFilesAsEditorsSaveThem) {
  EXPECT_EQ(out_of("\xEF\xBB\xBFif True:\r\n\tout = '''a\r\nb''' \\\r\n  'c'\r\n \r\n"),
            "'a\\nbc'");
  EXPECT_EQ(out_of("out = 1\rout += 1  # caf\xE9"), "2");
  EXPECT_THAT(error_in(std::string("\xFF\xFEx\0", 4)), HasSubstr("UTF-16"));
  EXPECT_THAT(error_in(std::string("x\0=\0", 4)), HasSubstr("zero bytes"));
}

TEST_F(Job, AParamsDefaultSaysHowItsTextIsRead) {
  const auto value = [](const std::string& fallback, const std::string& text) {
    return out_of("out = param('p'" + fallback + ")", {{"p", text}});
  };
  EXPECT_EQ(value("", "-12"), "-12");
  EXPECT_EQ(value("", "[2, (1e3, -inf), None]"), "[2, (1000.0, -inf), None]");
  EXPECT_EQ(value("", "data/a b.npy"), "'data/a b.npy'");
  EXPECT_EQ(value("", "2024-10-11"), "'2024-10-11'");
  EXPECT_EQ(value("", "'12'"), "'12'");
  EXPECT_EQ(value(", 'a'", "12"), "'12'");
  EXPECT_EQ(value(", 0.5", "2"), "2.0");
  EXPECT_EQ(value(", default=True", "false"), "False");
  EXPECT_EQ(out_of("n = 2; out = param(default=n * 3, name='p'), param('q', None)"), "(6, None)");
  EXPECT_THAT(error_in("param('p', 0.5)", {{"p", "1,5"}}), HasSubstr("must be a number"));
}

TEST_F(Job, TensorsServeWherePlainValuesDo) {
  const std::string x = "x = reshape(arange(24), [2, 3, 4]); out = ";
  EXPECT_EQ(out_of(x + "x.shape, x.T.shape, x.mT.shape, x.ndim, x.size, x.dtype, len(x)"),
            "((2, 3, 4), (4, 3, 2), (2, 4, 3), 3, 24, 'int64', 2)");
  EXPECT_EQ(out_of(x + "x[1, newaxis, ::2, -1], linalg.matmul(x[0, 0], x[0, 0])"),
            "([[15 23]], 14)");
  EXPECT_EQ(out_of(x + "max(x), max(min(x), 5), sum([x, x])[0, 0], round(mean(x) / 7, 2)"),
            "(23, 5, [0 2 4 6], 1.64)");
  EXPECT_EQ(out_of(x + "f'{mean(x):.2f}', int(sum(x)), 0 < max(x) < 23, range(x[0, 0, 2])"),
            "('11.50', 276, False, [0, 1])");
  EXPECT_EQ(out_of(x + "[]\nfor a, b, c in x: out += [sum(c - a)]"), "[32, 32]");
}

TEST_F(Job, AValueIsLetGoAtItsLastUse) {
  for (const char* rest : {
           "out = is_held()",
           "s = sum(o); out = is_held(s)",
           "out = is_held(sum(o))",
           "n = o.shape[0]; out = is_held()",
           "s = True or sum(o); out = is_held()",
           "s = sum(o) if False else 0; out = is_held()",
           "if False: print(o)\nout = is_held()",
           "if False: print(o)\nelse: out = is_held()",
           "for i in range(2): s = sum(o)\nout = is_held()",
           "for i in range(2):\n if i == 0: break\n print(o)\nout = is_held()",
           "for i in range(2):\n if i == 0: out = is_held(); break\n print(o)",
           "for i in range(1):\n out = is_held()\n o = 1\nstr(o)",
           "while True:\n o = is_held(sum(o)); out = o; break",
           "for a in [o]:\n s = sum(a); out = is_held()",
       }) {
    EXPECT_EQ(out_of(std::string("o = watched()\n") + rest), "False") << rest;
  }
  EXPECT_EQ(out_of("o = watched()\nout = is_held()\nsum(o)"), "True");
  EXPECT_EQ(out_of("o = watched()\nfor i in range(2): s = sum(o); out = is_held()"), "True");
}

TEST(Parser, ReturnsOrRefusesWhateverTheTokens) {
  const std::vector<std::string> pieces{"x", "1",   "1.",   "e",    "'",    "\"",   "f'",   "{",
                                        "}", "(",   ")",    "[",    "]",    ",",    ":",    "=",
                                        "+", "**",  "!",    ".",    "\\",   "\n",   " ",    "\t",
                                        "#", "if ", "else", "for ", " in ", "not ", "\xC3", "\xA9"};
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (const std::size_t pick : *rc::gen::arbitrary<std::vector<std::size_t>>()) {
      text += pieces[pick % pieces.size()];
    }
    try {
      parse(text, "a.tg");
    } catch (const Error& error) {
      RC_ASSERT(error.kind() == ErrorKind::bad_input);
    }
  }));
}

TEST_F(Job, PrintWritesEachNumberInItsOwnType) {
  ::testing::internal::CaptureStdout();
  print("a", std::string("b"), 'c', 1, 0.1F, 2.0, true, Shape{3}, from_vector<float>({0.1F}, {}),
        arange(3));
  print();
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "a b c 1 0.1 2.0 True (3,) 0.1 [0 1 2]\n\n");
  std::ostringstream stream;
  stream << full({}, 0.1, {.dtype = DType::bfloat16});
  EXPECT_EQ(stream.str(), "0.1");
}

TEST(Print, FetchesOnlyTheCornersOfALargeTensor) {
  Session session({.threads = 1, .tile = 10});
  EXPECT_THAT(to_string(ones({10'000, 10'000}) * 2), StartsWith("[[2. 2. 2. ... 2. 2. 2.]\n"));
  EXPECT_LT(session.finish().tasks, 100);  // It has a million tiles.
}

}  // namespace
}  // namespace tegula::job
