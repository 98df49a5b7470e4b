#include <csignal>
#include <fstream>
#include <thread>

#include <tegula/checkpoint.hpp>
#include <tegula/tegula.hpp>

#include "api/checkpoint/describe.hpp"
#include "api/checkpoint/folder.hpp"
#include "job/interpreter.hpp"
#include "tests/support/checks.hpp"

namespace tegula {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using testing::error_of;
using ::testing::HasSubstr;
using testing::TemporaryFolder;
using Bytes = std::vector<std::byte>;

Options on_ranks(Index ranks) {
  return {.threads = 1, .tile = 5, .local_ranks = ranks, .quiet = true};
}

Bytes result_of(const std::string& text, const Options& options, job::RunOptions settings = {}) {
  const Session session(options);
  settings.result = "result";
  return std::get<Tensor>(job::run(text, "job.tg", settings)).to_bytes();
}

/// Saves wherever the job can, and then resumes from each of those checkpoints.
void expect_same_bits_from_every_checkpoint(const std::string& text, std::size_t least_count) {
  const TemporaryFolder folder;
  const Bytes unbroken = result_of(text, on_ranks(1));
  job::RunOptions settings{.checkpoint_folder = folder / "run",
                           .checkpoints{.resume = true, .keep = 10'000, .every_seconds = 0}};
  EXPECT_EQ(result_of(text, on_ranks(2), settings), unbroken);
  settings.checkpoints.every_seconds = 1e9;
  const std::vector<std::string> paths = checkpoint::checkpoints_in(folder / "run");
  EXPECT_GE(paths.size(), least_count);
  Index turn = 0;
  for (const std::string& path : paths) {
    EXPECT_EQ(result_of(text, on_ranks(1 + turn++ % 3), settings), unbroken) << path;
    fs::remove_all(path);
  }
}

TEST(ResumedJob, GoesOnInsideNestedLoopsAndBranches) {
  expect_same_bits_from_every_checkpoint(R"(
x = normal([7, 6])
seen = []
for name, scale in [("a", 0.5), ("é", -0.0), ("c", inf)]:
    n = 0
    while True:
        n += 1
        if n == 1:
            continue
        elif n > 3:
            break
        else:
            for row in x[:2]:
                x = x + row * uniform([6])
        seen = seen + [len(name) + n, min(scale, 2.5)]
    for letter in "pq":
        e = len(seen) if letter == "q" else None
result = concat([reshape(x, [-1]), array(seen + [e, pi])])
)",
                                         30);
}

TEST(ResumedJob, ReordersTheSameChainsOfProducts) {
  const std::string text = R"(
a = normal([12, 12]) / 4
b = normal([12, 12]) / 4
v = normal([12, 1])
m = a
for i in range(27):
    m = m @ b
v = m @ v
for i in range(4):
    p = a @ b
    w = v + 1
    q = p @ a
    v = tanh(q @ w)
    if i == 2:
        v = v + sum(p)
result = v
)";
  expect_same_bits_from_every_checkpoint(text, 10);
  Options as_written = on_ranks(1);
  as_written.disable_passes = "chain-order";
  EXPECT_NE(result_of(text, as_written), result_of(text, on_ranks(1)));
}

TEST(ResumedJob, CutsAStatementLongerThanAWindowInTheSamePlaces) {
  std::string term = "v";
  for (int i = 0; i < 40; ++i) term.insert(0, "tanh(a @ b @ ").push_back(')');
  std::string terms;
  for (int i = 0; i < 7; ++i) terms += term + ", ";
  expect_same_bits_from_every_checkpoint(R"(
a = normal([5, 5])
b = normal([5, 5])
v = normal([5, 1])
for i in range(3):
    v = v + sum(stack([sin(v * i), cos(v), v + 1, v + 2, v + 3]), axis=0)
    v = sum(stack([)" + terms + R"(]), axis=0)
result = v
)",
                                         6);
}

TEST(ResumedJob, KeepsViewsCutsAndGenerators) {
  expect_same_bits_from_every_checkpoint(R"(
x = cumulative_sum(normal([43, 9]), axis=0)
twin = cumulative_sum(x, axis=1)
y = cumulative_sum(x, axis=1)
t = y.T
odd = retile(x, [3, 2]) * 2
g = uniform([9, 43])
thin = x[:, :1] @ x[:, 1:2].T
empty = zeros([0, 3]) @ ones([3, 2]) + 1
truth = cumulative_sum(x, axis=0) > 0
half = astype(x, "float16")
result = t @ y + t @ twin + g @ odd + sum(thin @ half) + sum(odd, axis=0) + sum(empty) + sum(truth)
)",
                                         6);
}

TEST(ResumedJob, TracksAgainWhatWasFreshlyTracked) {
  expect_same_bits_from_every_checkpoint(R"(
x = normal([9, 6])
w = track(normal([6, 2]))
for i in range(4):
    same = [w]
    loss = sum(tanh(x @ w) * (x @ same[0]))
    g = grad(loss, w)
    w = track(w - g / 100)
result = w
)",
                                         8);
}

TEST(ResumedJob, FactorisesAsBefore) {
  expect_same_bits_from_every_checkpoint(R"(
a = normal([13, 13])
for i in range(2):
    q, r = qr(a)
    t = q.T
    a = r @ q + t
result = a
)",
                                         6);
}

TEST(ResumedJob, DoesNotReadWhatItSavedAfterTheCheckpoint) {
  const TemporaryFolder folder;
  expect_same_bits_from_every_checkpoint("path = '" + folder / "x.npy" + R"('
x = normal([11, 7])
for i in range(3):
    save(path, x + i)
    old = load(path)
    t = old.T
    save(path, old * 0)
    x = x + old @ (t @ x) / 100
    x = tanh(x)
result = x
)",
                                         2);
}

std::vector<double> elements_of(const NamedValues& values, const std::string& name) {
  return std::get<Tensor>(values.at(name)).to_vector<double>();
}

TEST(Checkpoints, GiveBackValuesCutsAndTheSeedCounterOnOtherRanks) {
  const TemporaryFolder folder;
  const std::string odd_text("\xff\0\n", 3);
  std::vector<double> next_draw;
  {
    const Session session(on_ranks(3));
    Checkpoints checkpoints(folder / "run");
    EXPECT_FALSE(checkpoints.restore());
    const Tensor w = retile(from_vector<double>({1, 2, 3, 4, 5, 6}, {2, 3}), {1, 2}) + 1;
    checkpoints.save({{"w", w},
                      {"noise", uniform({2})},
                      {"step", Index{-7}},
                      {"rate", 0.1},
                      {odd_text, odd_text}});
    next_draw = uniform({3}).to_vector<double>();
  }
  const Session session(on_ranks(2));
  const NamedValues values = Checkpoints(folder / "run", {.resume = true}).restore().value();
  EXPECT_EQ(elements_of(values, "w"), (std::vector<double>{2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(std::get<Tensor>(values.at("w")).tile_shape(), (Shape{1, 2}));
  EXPECT_EQ(std::get<Index>(values.at("step")), -7);
  EXPECT_EQ(std::get<double>(values.at("rate")), 0.1);
  EXPECT_EQ(std::get<std::string>(values.at(odd_text)), odd_text);
  EXPECT_EQ(uniform({3}).to_vector<double>(), next_draw);
  EXPECT_THAT(describe_checkpoints(folder / "run"),
              AllOf(HasSubstr("w = float64 (2, 3), stored"), HasSubstr("step = -7"),
                    HasSubstr("noise = float64 (2,), a recipe")));
}

TEST(Checkpoints, KeepTheNewestAndNoticeEveryChangedByte) {
  const TemporaryFolder folder;
  const Session session(on_ranks(1));
  Checkpoints checkpoints(folder / "run", {.keep = 3});
  std::string newest;
  for (int step = 0; step < 5; ++step) {
    newest = checkpoints.save({{"w", from_vector<double>({1.0 * step, 2}, {2})}});
  }
  EXPECT_EQ(checkpoint::checkpoints_in(folder / "run").size(), 3);
  for (const auto& entry : fs::directory_iterator(newest)) {
    std::fstream file(entry.path(), std::ios::in | std::ios::out | std::ios::binary);
    for (Index place = 0; place < static_cast<Index>(entry.file_size()); ++place) {
      const auto byte = static_cast<char>(file.seekg(place).get());
      file.seekp(place).put(static_cast<char>(byte ^ 1)).flush();
      ::testing::internal::CaptureStderr();
      EXPECT_EQ(elements_of(checkpoints.restore().value(), "w")[0], 3);
      EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr(newest + ": is damaged"));
      file.seekp(place).put(byte).flush();
    }
  }
  EXPECT_EQ(elements_of(checkpoints.restore().value(), "w")[0], 4);
}

TEST(Checkpoints, RefuseWhatTheyCannotKeepOrTrust) {
  const TemporaryFolder folder;
  const Session session(on_ranks(1));
  const auto error_opening = [&](const CheckpointOptions& options) {
    return error_of([&] { const Checkpoints checkpoints(folder / "run", options); });
  };
  EXPECT_THAT(error_opening({.keep = 1}), HasSubstr("at least 2"));
  {
    Checkpoints checkpoints(folder / "run", {.identity = {{"batch", "64"}}});
    checkpoints.save({});
    EXPECT_THAT(error_of([&] { checkpoints.save({{"w", Tensor()}}); }), HasSubstr("'w' holds no"));
    const Tensor object = from_bytes({}, {}, DType::object);
    EXPECT_THAT(error_of([&] {
                  checkpoints.save({{"o", object}});
                }),
                HasSubstr("'o' is an object"));
  }
  EXPECT_THAT(error_opening({}), HasSubstr("holds checkpoints already"));
  EXPECT_THAT(error_opening({.resume = true, .identity = {{"batch", "32"}}}),
              HasSubstr("batch was '64' and is now '32'"));
  // The lock, and the one checkpoint.
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "run"), {}), 2);
}

TEST(Checkpoints, LeaveTheBitsOfALoopThatAsksWhetherOneIsDue) {
  const auto run_saving_at = [](int saved_step) {
    const TemporaryFolder folder;
    const Session session(on_ranks(1));
    Checkpoints checkpoints(folder / "run");
    const Tensor a = normal({9, 9});
    Tensor m = a;
    for (int step = 0; step < 4; ++step) {
      m = matmul(m, a);
      EXPECT_FALSE(checkpoints.is_due());
      if (step == saved_step) checkpoints.save({{"m", m}});
    }
    return matmul(m, normal({9, 1})).to_bytes();
  };
  EXPECT_EQ(run_saving_at(2), run_saving_at(-1));
}

volatile std::sig_atomic_t own_handler_ran = 0;

auto handler_of(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

TEST(Signals, AskForAStopUnlessTheProgramHandlesThemItself) {
  const auto own = +[](int /*signal*/) { own_handler_ran = 1; };
  std::signal(SIGTERM, own);
  std::signal(SIGUSR1, SIG_DFL);
  {
    const Session session(on_ranks(2));
    EXPECT_FALSE(stop_requested());
    std::raise(SIGTERM);
    EXPECT_EQ(own_handler_ran, 1);
    EXPECT_FALSE(stop_requested());
    std::raise(SIGUSR1);
    EXPECT_TRUE(stop_requested());
  }
  EXPECT_EQ(handler_of(SIGUSR1), SIG_DFL);
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), own);
  const Session next(on_ranks(1));
  EXPECT_FALSE(stop_requested());
}

TEST(Signals, EndAListeningProgramAtTheSecondInterrupt) {
  const auto interrupt_twice = [] {
    std::signal(SIGINT, SIG_DFL);
    const Session session(on_ranks(1));
    stop_requested();
    std::raise(SIGINT);
    std::raise(SIGINT);
    std::this_thread::sleep_for(std::chrono::minutes(1));
  };
  EXPECT_EXIT(interrupt_twice(), ::testing::KilledBySignal(SIGINT), "stopped by SIGINT");
}

}  // namespace
}  // namespace tegula
