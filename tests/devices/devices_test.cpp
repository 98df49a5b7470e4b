#include <gmock/gmock.h>

#include <chrono>
#include <future>
#include <numeric>

#include <tegula/tegula.hpp>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "ops/compiled_function.hpp"
#include "session/devices.hpp"
#include "sim/simulation.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faulty_op.hpp"

// The runtime's side of GPUs, with the CPU's `Device` in the place of CUDA's.

namespace tegula {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using Tensors = std::vector<Tensor>;

/// Runs nothing. Its first launch breaks it, and it has less memory than it claims.
class BrokenDevice final : public Device {
 public:
  DeviceKind kind() const override { return DeviceKind::opencl; }
  std::string name() const override { return "the broken card"; }
  Index memory() const override { return 8 * gibibyte; }
  std::byte* allocate(Index bytes) override {
    return bytes > mebibyte ? nullptr : allocate_pinned(bytes);
  }
  void free(std::byte* address) override { free_pinned(address); }
  std::byte* allocate_pinned(Index bytes) override { return host_->allocate(bytes); }
  void free_pinned(std::byte* address) override { host_->free(address); }
  void copy(Queue /*queue*/, std::byte* /*to*/, const std::byte* /*from*/,
            Index /*bytes*/) override {}
  CompiledKernel compile(const KernelSource& /*source*/) override { return {}; }
  void launch(const KernelLaunch& /*launch*/) override { error_ = "the broken card: it fell over"; }
  void multiply(const DeviceProduct& /*product*/) override {}
  DeviceEvent record(Queue queue) override { return {queue, 1}; }
  void order_after(Queue /*queue*/, DeviceEvent /*event*/) override {}
  bool has_passed(DeviceEvent /*event*/) override { return false; }
  void wait(DeviceEvent /*event*/) override {}
  void synchronize() override {}
  std::string last_error() override { return error_; }

 private:
  std::unique_ptr<Device> host_ = make_cpu_device(0);
  std::string error_;
};

void use_broken_card() {
  register_backend(DeviceKind::opencl,
                   {[] { return std::vector<std::string>{"the broken card"}; },
                    [](Index /*position*/, const DeviceSettings& /*settings*/) {
                      return std::unique_ptr<Device>(std::make_unique<BrokenDevice>());
                    }});
}

std::vector<std::string> no_devices() { fail("no driver is installed"); }

class Devices : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    testing::register_test_ops();
    register_device_kernel(
        "sort_runs", DeviceKind::cpu,
        {.supports = [](Device& /*device*/, WordSpan /*arguments*/) { return false; }});
    register_device_kernel("scan", DeviceKind::cpu,
                           {[](const DeviceCall& /*call*/) { fail("the launch was refused"); }});
    register_device_kernel("draw_random", DeviceKind::opencl,
                           {[](const DeviceCall& call) { call.device.launch({}); }});
  }

  void SetUp() override {
    register_backend(DeviceKind::cuda, backend_for(DeviceKind::cpu));
    register_backend(DeviceKind::opencl, {no_devices});
  }
};

Index total(const Stats& stats, Index RankStats::*figure) {
  Index sum = 0;
  for (const RankStats& rank : stats.per_rank) sum += rank.*figure;
  return sum;
}

TEST_F(Devices, KeepTilesBetweenTasksAndCopyOnlyWhatTheHostGivesOrReads) {
  Session session({.threads = 2, .tile = 10, .device = "cuda"});
  EXPECT_EQ(current_device(), "cuda");
  Tensor x = from_vector(std::vector(400, 0.05), {20, 20});
  const Tensor weights = x;
  for (int i = 0; i < 5; ++i) x = matmul(x, weights) * 2;
  EXPECT_NEAR(sum(x).item<double>(), 20 * 32, 1e-9);
  const Stats stats = session.finish();
  EXPECT_EQ(stats.device, "cuda");
  EXPECT_EQ(stats.per_rank[0].bytes_uploaded, 400 * 8);
  EXPECT_EQ(stats.per_rank[0].bytes_downloaded, 8);
  EXPECT_THAT(stats.cpu_fallbacks, IsEmpty());
}

TEST_F(Devices, MultiplyMoreThanTheDeviceAndTheHostHoldOnSeveralRanks) {
  const testing::TemporaryFolder folder;
  constexpr Index side = 1200;
  constexpr Index budget = 6 * mebibyte;
  Session session({.threads = 1,
                   .memory = budget,
                   .spill_dir = folder.path(),
                   .tile = 400,
                   .local_ranks = 2,
                   .device = "cuda",
                   .device_memory = budget});
  const Tensor rows = keep(reshape(arange(double{side}), {side, 1}) + zeros({side, side}));
  const Tensor halves = keep(full({side, side}, 0.5));
  const Tensor product = matmul(rows, halves);
  EXPECT_EQ(max(abs(product - rows * (side / 2))).item<double>(), 0);
  const Stats stats = session.finish();
  EXPECT_GT(total(stats, &RankStats::evicted_bytes), 0);
  EXPECT_GT(total(stats, &RankStats::spilled_bytes), 0);
  for (const RankStats& rank : stats.per_rank) {
    EXPECT_LE(rank.device_peak_bytes, budget);
    EXPECT_LE(rank.peak_bytes, budget);
  }
}

TEST_F(Devices, CarryALargeTileThroughTheRingInPieces) {
  std::vector<double> elements(2'500'001);
  std::iota(elements.begin(), elements.end(), 0);
  const Session session({.threads = 1, .device = "cuda"});
  const Tensor x = from_vector(elements, {std::ssize(elements)});
  EXPECT_EQ(x.tile_shape(), x.shape());
  EXPECT_TRUE((-keep(-x)).to_vector<double>() == elements);
}

TEST_F(Devices, SpanTheCpuAndAGpuInOneGraphWithGradients) {
  Session session({.threads = 1, .tile = 2, .local_ranks = 2});
  const Tensor w = track(from_vector<double>({1, 2, 3}, {3}));
  const Tensor squares = square(to_device(w, "cuda")) + ones({3});
  const Tensor loss = sum(to_device(squares, "cpu"));
  const Tensor gradient = grad(loss, w);
  EXPECT_THAT((std::vector{device_of(w), device_of(squares), device_of(loss), device_of(gradient)}),
              ElementsAre("cpu", "cuda", "cpu", "cpu"));
  EXPECT_EQ(loss.item<double>(), 17);
  EXPECT_THAT(gradient.to_vector<double>(), ElementsAre(2, 4, 6));
  EXPECT_THAT(error_of([&] { (void)to_device(w, "opencl"); }), HasSubstr("this session uses cuda"));
  EXPECT_THAT(error_of([&] { (void)to_device(w, "tpu"); }), HasSubstr("no device 'tpu'"));
  EXPECT_GT(total(session.finish(), &RankStats::device_tasks), 0);
}

TEST_F(Devices, RunAnExecutableWhereItsOptionSays) {
  Session session({.threads = 1});
  {
    Executable twice = compile({{"x", {3}}}, [](const Tensors& in) { return Tensors{in[0] * 2}; });
    EXPECT_EQ(device_of(twice.run({ones({3})})[0]), "cpu");
    twice.set_options({.device = "cuda"});
    const Tensor y = twice.run({ones({3})})[0];
    EXPECT_EQ(device_of(y), "cuda");
    EXPECT_THAT(y.to_vector<double>(), Each(2));
  }
  EXPECT_EQ(session.finish().per_rank[0].device_tasks, 1);
}

TEST_F(Devices, CountWhatFallsToTheCpuByKernel) {
  Session session({.threads = 1, .device = "cuda"});
  EXPECT_THAT(sort(-arange(3.0)).to_vector<double>(), ElementsAre(-2, -1, 0));
  EXPECT_THAT(session.finish().cpu_fallbacks, ElementsAre(Pair("sort_runs", 1)));
}

TEST_F(Devices, ReplayASeriesAsOneTaskAndNameTheMemberThatFails) {
  Simulation simulation({.look_ahead = 4096, .device = DeviceKind::cuda});
  Tensor x = keep(zeros({4, 4}));
  const Tensor identity = keep(eye(4));
  const CompiledFunction function({{x.dtype(), grid_of(x)}}, [&](const Tensors& in) {
    return Tensors{matmul(testing::fail_at(in[0] + 1, 21), identity)};
  });
  synchronize();
  const Index before = simulation.worker(0).counts().device_tasks;
  for (int run = 0; run < 20; ++run) x = function.run({std::move(x)}).outputs[0];
  EXPECT_THAT(x.to_vector<double>(), Each(20));
  EXPECT_EQ(simulation.worker(0).counts().device_tasks - before, 20);
  EXPECT_THAT(error_of([&] { (function.run({x}).outputs[0] * 2).to_bytes(); }),
              AllOf(HasSubstr("fail_at"), HasSubstr("bad element")));
  EXPECT_THAT(function.run({x + 1}).outputs[0].to_vector<double>(), Each(22));
}

TEST_F(Devices, ReportARefusedLaunchAndATaskThatDoesNotFitAndGoOn) {
  const Session session({.threads = 1, .device = "cuda", .device_memory = 64 * kibibyte});
  EXPECT_THAT(error_of([] { sum(cumulative_sum(ones({5}))).item(); }),
              HasSubstr("the launch was refused"));
  EXPECT_THAT(error_of([] {
                sum(matmul(ones({100, 100}), ones({100, 100}))).item();
              }),
              AllOf(HasSubstr("out of device memory"), HasSubstr("raise --device-memory")));
  EXPECT_EQ(sum(ones({10})).item<double>(), 10);
}

TEST_F(Devices, ReportACardThatRefusesMemoryOrFailsAfterALaunch) {
  use_broken_card();
  const Session session({.threads = 1, .device = "opencl"});
  EXPECT_THAT(error_of([] {
                uniform({1000, 1000}).to_bytes();
              }),
              HasSubstr("out of device memory: the broken card refused 7.6 MiB"));
  EXPECT_THAT(error_of([] { uniform({10}).to_bytes(); }), HasSubstr("it fell over"));
}

TEST_F(Devices, LoseNoTileOfTheHostToAnUploadThatFails) {
  use_broken_card();
  const Session session({.threads = 1});
  const Tensor x = keep(ones({1000, 1000}));
  EXPECT_THAT(error_of([&] { (to_device(x, "opencl") + 1).to_bytes(); }),
              HasSubstr("the broken card refused"));
  EXPECT_EQ(sum(x).item<double>(), 1e6);
}

TEST_F(Devices, ServeOtherRanksWhileAKernelIsCompiled) {
  static std::promise<void> has_begun;
  static std::promise<void> may_end;
  register_device_kernel("keep_band", DeviceKind::cpu, {[](const DeviceCall& call) {
                           call.device.while_others_go_on([] {
                             has_begun.set_value();
                             const auto outcome =
                                 may_end.get_future().wait_for(std::chrono::minutes(1));
                             EXPECT_EQ(outcome, std::future_status::ready);
                           });
                           cpu_device_kernel().enqueue(call);
                         }});
  const Session session({.threads = 1, .local_ranks = 2, .device = "cuda"});
  const Tensor there = pin(full({40, 40}, 2.0), 1);
  const Tensor slow = keep(tril(there));
  (void)sum(ones({1})).item<double>();
  has_begun.get_future().wait();
  EXPECT_THAT(there.to_vector<double>(), Each(2));
  may_end.set_value();
  EXPECT_EQ(sum(slow).item<double>(), 40 * 41);
}

TEST_F(Devices, DrawATaskToTheRankThatHasItsInputOnItsDevice) {
  // Rank 0 has `x` on its host, and rank 1 on its device too. They are otherwise alike.
  int forced = -1;
  auto policies = std::make_shared<Policies>();
  policies->placement = [&forced](const PlacementQuery& task) {
    return forced < 0 ? task.proposed_rank : forced;
  };
  Simulation simulation({.ranks = 2, .policies = policies, .device = DeviceKind::cuda});
  const Tensor x = keep(from_vector(std::vector(250'000, 1.0), {500, 500}));
  synchronize();
  forced = 1;
  EXPECT_EQ(sum(x).item<double>(), 250'000);
  forced = -1;
  EXPECT_EQ(max(x).item<double>(), 1);
  EXPECT_EQ(simulation.worker(0).counts().bytes_uploaded, 0);
  EXPECT_EQ(simulation.worker(1).counts().bytes_uploaded, 2'000'000);
}

TEST_F(Devices, RefuseAMissingDeviceWhichAutoPassesBy) {
  const std::string reason = "no opencl device is available: no driver is installed";
  EXPECT_THAT(error_of([] { const Session session({.device = "opencl"}); }), HasSubstr(reason));
  {
    const Session session({.threads = 1, .device = "auto"});
    EXPECT_EQ(current_device(), "cuda");
    check_devices();
  }
  register_backend(DeviceKind::cuda, {no_devices});
  const Session session({.threads = 1, .device = "auto"});
  EXPECT_EQ(current_device(), "cpu");
  EXPECT_THAT(error_of([] { (void)to_device(ones({1}), "opencl"); }), HasSubstr(reason));
}

TEST_F(Devices, AreDealtOutToAHostsRanksWhichShareTheirMemory) {
  std::vector<std::pair<Index, Index>> seats;
  for (Index place = 0; place < 5; ++place) {
    const DeviceSeat seat{place, 5};
    seats.emplace_back(seat.position_among(2), seat.sharers(2));
  }
  EXPECT_THAT(seats, ElementsAre(Pair(0, 3), Pair(1, 2), Pair(0, 3), Pair(1, 2), Pair(0, 3)));
  EXPECT_THAT(device_budget(80 * gibibyte, 4, {}),
              AllOf(::testing::Gt(16 * gibibyte), ::testing::Lt(20 * gibibyte)));
  EXPECT_EQ(device_budget(80 * gibibyte, 4, gibibyte), gibibyte);
}

}  // namespace
}  // namespace tegula
