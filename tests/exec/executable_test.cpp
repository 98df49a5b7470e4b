#include <atomic>
#include <cmath>

#include <tegula/checkpoint.hpp>
#include <tegula/command_buffer.hpp>
#include <tegula/executable.hpp>
#include <tegula/gradients.hpp>
#include <tegula/tegula.hpp>

#include "exec/package.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faulty_op.hpp"

namespace tegula {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using Tensors = std::vector<Tensor>;

std::vector<double> elements(const Tensor& x) { return x.to_vector<double>(); }

Tensor indices(const std::vector<Index>& values) {
  return from_vector(values, {std::ssize(values)});
}

class Executables : public ::testing::Test {
 protected:
  static void SetUpTestSuite() { testing::register_test_ops(); }

  /// Adds the picked elements of [10, 20, 30] to "total", and fails for an index out of range.
  static Executable accumulator() {
    return compile_job(R"(
total = variable("total", zeros([]))
steps = variable("steps", 0)
picked = take(array([10.0, 20.0, 30.0]), feed("i", [-1], "int64"))
update("total", total + sum(picked))
update("steps", steps + 1)
target("before", total)
)");
  }

  static Executable doubler() { return compile_job(R"(target("y", 2 * feed("x", [-1])))"); }

  Session session{{.threads = 1, .tile = 2, .local_ranks = 2}};
  testing::TemporaryFolder folder;
};

TEST_F(Executables, ListTheirFeedsAndTargetsInOrder) {
  const Executable executable = compile([] {
    const Tensor z = feed("z", {-1, 3}, DType::float32);
    const Tensor a = feed("a", {3}, DType::float32);
    target("sum", z + a);
    target("any", any(z > 0));
  });
  EXPECT_THAT(executable.feeds(),
              ElementsAre(Port{"z", {-1, 3}, DType::float32}, Port{"a", {3}, DType::float32}));
  EXPECT_THAT(executable.targets(),
              ElementsAre(Port{"sum", {-1, 3}, DType::float32}, Port{"any", {}, DType::boolean}));
  const auto types = executable.output_types({{{0, 3}, DType::float32}, {{3}, DType::float32}});
  EXPECT_THAT(types.at(0).shape, ElementsAre(0, 3));
}

TEST_F(Executables, RefuseInputsThatDoNotFitByName) {
  const Executable executable = doubler();
  EXPECT_THAT(error_of([&] { executable.run({}); }), HasSubstr("feeds [x], but 0"));
  EXPECT_THAT(error_of([&] {
                executable.run({ones({2, 2})});
              }),
              HasSubstr("'x' takes float64 (-1,), not float64 (2, 2)"));
  EXPECT_THAT(error_of([&] { executable.run({indices({1})}); }), HasSubstr("not int64 (1,)"));
}

TEST_F(Executables, KeepTheMostRecentlyUsedSpecialisations) {
  Executable executable = doubler();
  executable.set_options({.cache_size = 2});
  executable.specialize({{{3}, DType::float64}});
  for (const Index length : {4, 3, 5}) executable.run({ones({length})});
  const auto cached = executable.specializations();
  ASSERT_EQ(cached.size(), 2);
  EXPECT_THAT(cached[0][0].shape, ElementsAre(5));
  EXPECT_THAT(cached[1][0].shape, ElementsAre(3));
}

TEST_F(Executables, TakeOptionsForOneCallWithoutKeepingThem) {
  Executable executable = doubler();
  executable.set_options({.optimization = 1});
  ::testing::internal::CaptureStderr();
  executable.run({ones({3})});
  executable.run({ones({3})}, {.options{.optimization = 0, .verbosity = 1}});
  EXPECT_EQ(::testing::internal::GetCapturedStderr(),
            "job: specialised for [float64 (3,)] at level 0\n");
  EXPECT_EQ(executable.options().optimization, 1);
  EXPECT_EQ(executable.options().verbosity, 0);
  EXPECT_THAT(error_of([&] { executable.set_options({.optimization = 3}); }), HasSubstr("0 to 2"));
  EXPECT_THAT(error_of([&] { executable.set_options({.device = "tpu"}); }), HasSubstr("'tpu'"));
}

TEST_F(Executables, FillTheResultsThatTheCallerGives) {
  const Executable executable = doubler();
  Tensors results{zeros({2})};
  const Tensor copy = results[0];
  executable.run({array({1.0, 4.0})}, {.results = results});
  EXPECT_THAT(elements(results[0]), ElementsAre(2, 8));
  EXPECT_THAT(elements(copy), ElementsAre(0, 0));
  EXPECT_THAT(error_of([&] { executable.run({ones({3})}, {.results = results}); }),
              HasSubstr("'y' is float64 (3,), but the result given for it is float64 (2,)"));
}

TEST_F(Executables, ReturnBeforeAnAsynchronousRunEndsAndThenCallTheHandler) {
  const Executable executable = doubler();
  std::atomic<int> calls = 0;
  const auto count = [&](const Error* error) { calls += error == nullptr ? 1 : 100; };
  const RunFuture future =
      executable.run_async({testing::behind_gate(ones({2}))}, {.on_completion = count});
  const Tensors unsynchronised =
      executable.run({ones({2})}, {.options{.synchronize_results = false}});
  EXPECT_FALSE(future.ready());
  EXPECT_EQ(calls, 0);
  testing::open_gate();
  EXPECT_THAT(elements(future.get()[0]), ElementsAre(2, 2));
  EXPECT_TRUE(future.ready());
  EXPECT_EQ(calls, 1);
  EXPECT_THAT(elements(unsynchronised[0]), ElementsAre(2, 2));
}

TEST_F(Executables, ThrowFromGetWhatAHandlerThrew) {
  const auto handler = [](const Error*) { throw std::logic_error("oops"); };
  EXPECT_THROW(doubler().run_async({ones({2})}, {.on_completion = handler}).get(),
               std::logic_error);
}

TEST_F(Executables, MapOldStateToNew) {
  const Executable executable = accumulator();
  EXPECT_THAT(executable.updates(), ElementsAre("total", "steps"));
  EXPECT_EQ(executable.run({indices({0, 2})})[0].item<double>(), 0);
  for (int i = 0; i < 200; ++i) executable.run_async({indices({1})});
  EXPECT_EQ(executable.variable("total").value().item<double>(), 4040);
  executable.variable("total").assign(full({}, 1.0));
  EXPECT_EQ(executable.run({indices({0})})[0].item<double>(), 1);
  EXPECT_EQ(executable.variable("steps").value().item<Index>(), 202);
}

TEST_F(Executables, LeaveTheVariablesAsTheyWereWhenARunFails) {
  const Executable executable = accumulator();
  executable.run({indices({0})});
  EXPECT_THAT(error_of([&] { executable.run({indices({7})}); }), HasSubstr("job:4:"));
  std::string heard;
  const RunFuture future = executable.run_async(
      {indices({9})}, {.on_completion = [&](const Error* e) { heard = e ? e->what() : ""; }});
  EXPECT_THAT(error_of([&] { future.get(); }), HasSubstr("9"));
  EXPECT_THAT(heard, HasSubstr("job:4:"));
  EXPECT_EQ(executable.run({indices({1})})[0].item<double>(), 10);
  EXPECT_EQ(executable.variable("steps").value().item<Index>(), 2);
}

TEST_F(Executables, KeepTheLastGoodStateWhenRunsAreQueuedBehindAFailure) {
  for (const int level : {0, 1, 2}) {
    const Executable executable = accumulator();
    const RunOptions options{.options{.optimization = level}};
    double total = 0;
    for (int round = 0; round < 20; ++round) {
      executable.run_async({indices({0})}, options);
      const RunFuture bad = executable.run_async({indices({3})}, options);
      const RunFuture behind = executable.run_async({indices({1})}, options);
      EXPECT_THROW(bad.get(), Error);
      // It fails too, unless the failure was known by the time that it started.
      try {
        behind.get();
        total += 20;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("index 3"));
      }
      ASSERT_EQ(executable.variable("total").value().item<double>(), total += 10);
    }
  }
}

TEST_F(Executables, ShareVariablesFromOutside) {
  const Variable w("w", array({1.0, 2.0, 3.0}));
  const Executable scale = compile([&] { update(w, w.value() * feed("by", {})); });
  const Executable total = compile([&] { target("sum", sum(w.value())); });
  scale.run({full({}, 10.0)});
  EXPECT_EQ(total.run({})[0].item<double>(), 60);
  EXPECT_THAT(error_of([&] { w.assign(ones({2})); }), HasSubstr("holds float64 (3,), not"));
  const Variable other("w", ones({3}));
  EXPECT_THAT(error_of([&] { compile([&] { target("y", w.value() + other.value()); }); }),
              HasSubstr("two variables have the name 'w'"));
}

TEST_F(Executables, ChainInACommandBufferAndStartAtTheCommit) {
  const Executable twice = doubler();
  const Executable counter = accumulator();
  CommandBuffer buffer;
  const auto first = buffer.encode(twice, {array({1.0, 2.0, 3.0})});
  buffer.encode(counter, {indices({0})});
  const auto before = buffer.encode(counter, {indices({1})});
  buffer.encode(twice, buffer.encode(twice, first));
  EXPECT_THAT(error_of([&] { first[0].tensor(); }), HasSubstr("not been committed"));
  EXPECT_THAT(error_of([&] { CommandBuffer().encode(twice, first); }), HasSubstr("another buffer"));
  EXPECT_EQ(counter.variable("total").value().item<double>(), 0);

  int calls = 0;
  EXPECT_THAT(elements(buffer.commit([&](const Error*) { ++calls; }).get()[0]),
              ElementsAre(8, 16, 24));
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(before[0].tensor().item<double>(), 10);
  EXPECT_EQ(counter.variable("total").value().item<double>(), 30);
}

TEST_F(Executables, ChangeNoVariableIfOneRunOfABufferFails) {
  const Executable good = accumulator();
  const Executable bad = accumulator();
  CommandBuffer buffer;
  buffer.encode(good, {indices({0})});
  buffer.encode(bad, {indices({5})});
  buffer.encode(good, {indices({0})});
  EXPECT_THAT(error_of([&] { buffer.commit().get(); }), HasSubstr("5"));
  EXPECT_EQ(good.variable("steps").value().item<Index>(), 0);
}

TEST_F(Executables, BecomePartOfAnotherThroughApply) {
  const Executable inner = accumulator();
  const Executable outer = compile({{"i", {-1}, DType::int64}}, [&](Tensors in) {
    return Tensors{inner.apply(std::move(in))[0] + 1};
  });
  outer.run({indices({0, 1})});
  EXPECT_EQ(outer.run({indices({2})})[0].item<double>(), 31);
  EXPECT_EQ(inner.variable("total").value().item<double>(), 60);
  EXPECT_THAT(error_of([&] { compile([&] { inner.run({indices({0})}); }); }), HasSubstr("apply"));
}

TEST_F(Executables, TrainWithGradientsAndCanBeDifferentiated) {
  const Variable w("w", array({1.0, 2.0}));
  const Executable step = compile([&] {
    const Tensor tracked = track(w.value());
    const Tensor loss = mean(square(matmul(feed("x", {-1, 2}), tracked)));
    update(w, w.value() - 0.25 * grad(loss, tracked));
  });
  step.run({ones({4, 2})});
  EXPECT_THAT(elements(w.value()), ElementsAre(-0.5, 0.5));
  const Tensor x = track(ones({3}));
  EXPECT_THAT(elements(grad(sum(doubler().apply({x})[0]), x)), ElementsAre(2, 2, 2));
}

TEST_F(Executables, StayTunedInsideAnotherAndKeepTheirGradients) {
  const Executable layer = compile_job(R"(
tune_for_inference()
w = array([[1, 2], [3, 4]], dtype="float32")
target("y", feed("x", [-1, 2], "float32") @ (w + 1))
)");
  const Tensor x = ones({70, 2}, {DType::float32});
  const Executable outer = compile({{"x", {-1, 2}, DType::float32}}, [&](Tensors in) {
    return Tensors{sum(layer.apply(std::move(in))[0], {.axis = 0})};
  });
  EXPECT_THAT(outer.dump(), HasSubstr("tune_for_inference()"));
  EXPECT_THAT(outer.run({x})[0].to_vector<float>(), ElementsAre(420, 560));
  const Tensor tracked = track(x);
  const Tensor slopes = grad(sum(layer.apply({tracked})[0]), tracked);
  EXPECT_THAT(sum(slopes, {.axis = 0}).to_vector<float>(), ElementsAre(350, 630));
}

TEST_F(Executables, ComputeTheirFoldedConstantsAgainIfThoseWereCancelled) {
  const Executable scaled = compile_job(R"(
factor = ones([64])
for i in range(200):
    factor = keep(factor + 1)
target("y", feed("x", []) * sum(factor))
)");
  const Tensor x = keep(full({}, 2.0));
  synchronize();
  scaled.run({x}, {.options = {.synchronize_results = false}});
  cancel();
  EXPECT_EQ(scaled.run({x})[0].item<double>(), 2 * 64 * 201);
}

TEST_F(Executables, WorkOutNumbersFromFreeDimensions) {
  const auto function = [](Tensors in) {
    const Tensor& x = in[0];
    const Index n = x.shape(0);
    const Index m = x.shape(1);
    const auto rows = static_cast<double>(n);
    return Tensors{reshape(x, {n * m}) / rows,
                   slice(x, {{n / 2, n - 1}}),
                   slice(x, {{0, std::min<Index>(n, 300)}, {(m + 2) / 3}}),
                   x * (0.1 / rows) + 1 / std::sqrt(static_cast<double>(m)),
                   astype(x, DType::float32) * (1.0F / static_cast<float>(n)),
                   arange(2 * n + 1),
                   zeros({n + m, (8 - n % 8) % 8}),
                   tril(ones({m, m}))};
  };
  const Executable executable = compile({{"x", {-1, -1}}}, function);
  for (const Shape& shape : {Shape{1, 1}, Shape{9, 4}, Shape{311, 2}}) {
    const Tensor x = uniform(shape, {.seed = 1});
    const Tensors expected = function({x});
    const Tensors results = executable.run({x});
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(results.at(i).shape(), expected[i].shape()) << i << "\n" << executable.dump();
      EXPECT_EQ(results[i].to_bytes(), expected[i].to_bytes()) << i << "\n" << executable.dump();
    }
  }
}

TEST_F(Executables, FindWhichFreeDimensionsMustAgree) {
  const Executable executable = compile({{"a", {-1, -1}}, {"b", {-1, -1}}}, [](Tensors in) {
    const Shape& a = in[0].shape();
    return Tensors{matmul(in[0], in[1]) * (100 * a[0]) + 30 * a[1] + in[1].shape(1)};
  });
  EXPECT_THAT(elements(executable.run({ones({1, 3}), ones({3, 2})})[0]), ElementsAre(392, 392));
  EXPECT_THAT(error_of([&] {
                executable.run({ones({1, 3}), ones({4, 2})});
              }),
              HasSubstr("lengths 4 and 3 must agree"));
}

TEST_F(Executables, TakeAnExampleWhereFewLengthsSuit) {
  const auto fold = [] {
    const Tensor x = feed("x", {-1});
    target("y", sum(reshape(x, {x.shape(0) / 11, 11}), {.axis = 1}));
  };
  EXPECT_THAT(error_of([&] { compile(fold); }), HasSubstr("example_shapes"));
  const Executable executable = compile(fold, {.example_shapes = {{"x", {22}}}});
  EXPECT_THAT(elements(executable.run({ones({33})})[0]), ElementsAre(11, 11, 11));
}

TEST_F(Executables, NeverBakeInAProbesLength) {
  const auto refusal = [](const std::function<Tensor(Tensor, Index)>& function) {
    return error_of([&] {
      compile([&] {
        const Tensor x = feed("x", {-1});
        target("y", function(x, x.shape(0)));
      });
    });
  };
  EXPECT_THAT(refusal([](Tensor x, Index n) { return std::move(x) * std::log(n); }),
              HasSubstr("multiply, takes"));
  EXPECT_THAT(
      refusal([](Tensor x, Index n) { return n > 5000 ? exp(std::move(x)) : -std::move(x); }),
      HasSubstr("negative, is not the same"));
  EXPECT_THAT(refusal([](Tensor x, Index n) { return std::move(x) + from_vector<Index>({n}, {}); }),
              HasSubstr("holds other elements"));
  EXPECT_THAT(refusal([](const Tensor& x, Index) { return x * sum(x).item<double>(); }),
              HasSubstr("cannot read"));
}

TEST_F(Executables, RefuseWhatAJobCannotDoWhenCompiledByItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"if sum(x) > 0:\n  x = -x", "condition on a tensor"},
      {"y = x if sum(x) else -x", "condition"},
      {"print('x', [x])", "target()"},
      {"save('x.npy', x)", "touches no files"},
      {"feed('x', [1])", "given twice"},
      {"feed('z', [-2])", "only -1"},
      {"update('w', x)", "no variable 'w'"},
      {"variable('w', x)", "depends on a feed"},
      {"variable('w', ones(3)); update('w', x)", "holds float64 (3,), not float64 (2,)"},
      {"s = None; normal([1], seed=s)", "seed="}};
  for (const auto& one : cases) {
    const std::string message =
        error_of([&] { compile_job("x = feed('x', [2])\n" + one.first + "\ntarget('y', x)"); });
    EXPECT_THAT(message, HasSubstr("job:2:"));
    EXPECT_THAT(message, HasSubstr(one.second));
  }
  EXPECT_THAT(error_of([] { compile_job("x = ones(2)"); }), HasSubstr("nothing to compute"));
}

TEST_F(Executables, FollowAJobsBranchesOnFreeDimensions) {
  const Executable executable = compile_job(R"(
x = feed("x", [-1])
y = feed("y", [x.shape[0] + 1])
for i in range(x.shape[0]):
    y = y * 2
target("z", y if x.shape[0] > 2 else -y)
)");
  EXPECT_THAT(executable.feeds()[1].shape, ElementsAre(-1));
  EXPECT_THAT(elements(executable.run({ones({1}), ones({2})})[0]), ElementsAre(-2, -2));
  EXPECT_THAT(elements(executable.run({ones({3}), ones({4})})[0]), ElementsAre(8, 8, 8, 8));
  EXPECT_THAT(error_of([&] { executable.run({ones({3}), ones({3})}); }), HasSubstr("job:3:"));
}

TEST_F(Executables, GoOnFromTheirStateAfterSavingOrDumping) {
  const Tensor constant = transpose(uniform({30, 3}, {.seed = 1}));
  Executable original = compile([&] {
    const Tensor w = variable("w", normal({30}));
    update("w", w * 0.5 + normal({30}));
    target("y", matmul(constant, w) * feed("x", {-1, 1}));
  });
  original.set_options({.optimization = 1});
  original.run({ones({4, 1})});
  original.save(folder / "m.tgpkg");
  EXPECT_TRUE(load_executable(folder / "m.tgpkg").specializations().empty());
  original.save(folder / "m.tgpkg/", {.specializations = true});
  original.dump(folder / "m.tg");
  const Executable loaded = load_executable(folder / "m.tgpkg", {.options{.cache_size = 3}});
  const Executable parsed = load_executable(folder / "m.tg");
  std::filesystem::remove_all(folder / "m.tgpkg");
  std::filesystem::remove(folder / "m.constants.safetensors");

  EXPECT_EQ(loaded.specializations().size(), 1);
  EXPECT_EQ(loaded.options().optimization, 1);
  EXPECT_EQ(loaded.options().cache_size, 3);
  EXPECT_EQ(loaded.targets(), original.targets());
  for (int step = 0; step < 3; ++step) {
    const auto expected = original.run({ones({2, 1})})[0].to_bytes();
    EXPECT_EQ(loaded.run({ones({2, 1})})[0].to_bytes(), expected);
    EXPECT_EQ(parsed.run({ones({2, 1})})[0].to_bytes(), expected);
  }
}

TEST_F(Executables, ResumeWithTheFilesThatTheyLaterSavedOver) {
  const auto counter = [](double step) {
    return compile([step] {
      const Tensor count = variable("count", full({300}, step));
      update("count", count + step);
      target("y", sum(count));
    });
  };
  for (const std::string name : {"m.tgpkg", "m.tg"}) {
    SCOPED_TRACE(name);
    const auto write = [&](const Executable& executable) {
      name.ends_with(".tg") ? executable.dump(folder / name) : executable.save(folder / name);
    };
    write(counter(1));
    {
      Checkpoints checkpoints(folder / (name + ".run"));
      load_executable(folder / name).run({});
      checkpoints.save({});
      write(counter(5));
    }
    Checkpoints checkpoints(folder / (name + ".run"), {.resume = true});
    ASSERT_TRUE(checkpoints.restore().has_value());
    const Executable old = load_executable(folder / name);
    EXPECT_EQ(old.run({})[0].item<double>(), 300);
    write(old);
    EXPECT_EQ(load_executable(folder / name).run({})[0].item<double>(), 600);
  }
}

TEST_F(Executables, TouchNoOtherFileWhateverAPackagesJobSays) {
  const std::string package = folder / "m.tgpkg";
  save(folder / "secret.safetensors", ones({1}));
  doubler().save(package);
  exec::Manifest manifest = exec::open_package(package).manifest;
  const std::string secret = "'" + folder / "secret.safetensors" + "'";
  for (const std::string& line : std::vector<std::string>{
           "x = load(" + secret + ", name='tensor')", "x = linalg.load(path=[" + secret + "])",
           "x = load('../secret.safetensors', name='tensor')",
           "x = load('constants.safetensors', name='../secret')", "save(" + secret + ", x)"}) {
    const std::string job = "x = feed('x', [-1])\n" + line + "\ntarget('y', x)\n";
    manifest.job = exec::record_of(io::File::for_reading(folder.write("m.tgpkg/job.tg", job)));
    folder.write("m.tgpkg/manifest.json", exec::manifest_text(manifest, package));
    EXPECT_THAT(error_of([&] { load_executable(package).run({zeros({1})}); }),
                HasSubstr("m.tgpkg/job.tg:2:"));
  }
  EXPECT_THAT(elements(load(folder / "secret.safetensors")), ElementsAre(1));
}

TEST_F(Executables, DumpEveryBitOfTheirConstants) {
  const std::vector<std::uint64_t> bits{0x8000000000000000, 0x7FF8000000000123, 1, ~0ULL};
  const auto bytes = std::as_bytes(std::span(bits));
  const Tensors constants{from_bytes(bytes, {4}, DType::float64),
                          from_bytes(bytes, {2, 2}, DType::uint64),
                          from_bytes(bytes, {1, 4}, DType::int64),
                          from_bytes(bytes.first(8), {}, DType::float64),
                          from_bytes(bytes.first(8), {4}, DType::bfloat16),
                          astype(array({0.1, -1e-40}), DType::float32),
                          array({true, false}),
                          zeros({0, 3})};
  compile({}, [&](const Tensors&) { return Tensors(constants); }).dump(folder / "c.tg");
  const Tensors results = load_executable(folder / "c.tg").run({});
  for (std::size_t i = 0; i < constants.size(); ++i) {
    EXPECT_EQ(results.at(i).dtype(), constants[i].dtype()) << i;
    EXPECT_EQ(results[i].shape(), constants[i].shape()) << i;
    EXPECT_EQ(results[i].to_bytes(), constants[i].to_bytes()) << i;
  }
}

}  // namespace
}  // namespace tegula
