#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "checks.hpp"

using namespace tegula;

namespace {

struct CountingAllocator : Allocator {
  void* allocate(std::size_t bytes) override {
    ++calls;
    return std::malloc(bytes);
  }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { std::free(memory); }
  std::atomic<int> calls = 0;
};

void register_ops() {
  const auto scale = [](OpCall& call) {
    const OpTile& tile = call.inputs[0];
    expect(tile.start.size() == tile.shape.size() && tile.bytes.size() == call.output.bytes.size());
    for (std::size_t i = 0; i < call.result<double>().size(); ++i) {
      call.result<double>()[i] = call.input<double>(0)[i] * call.parameters[0];
    }
  };
  const auto slope = [](const OpGradient& at) {
    expect(at.operands[0].shape() == at.result.shape());
    return std::vector{at.gradient * at.parameters[0]};
  };
  register_op("scale", OpDefinition{.kernel = scale, .whole_axes = {1}, .gradient = slope});
  const auto shout = [](OpCall& call) {
    call.set_result_object(call.input_object<std::string>(0) + "!");
    expect(!call.object.empty());
  };
  const auto type = [](const auto&, const auto&) { return TensorType{{}, DType::object}; };
  register_op("shout", {.kernel = shout, .result = type});
}

void use_ops_and_control() {
  const Tensor x = track(ones({2}));
  expect(grad(sum(apply_op("scale", {x}, {3})), x), {3, 3});
  expect(to_object<std::string>(apply_op("shout", {from_object(std::string("hi"))})) == "hi!");
  expect(ObjectCodec<int>::decode(ObjectCodec<int>::encode(7)) == 7);
  Tensor kept = distribute(pin(keep(ones({4, 4})), 1),
                           Distribution{.rows = 1, .columns = 2, .first_rank = 0});
  expect(sum(to_device(kept, "auto")), {16});
  expect(current_device() == "cpu" && device_of(kept) == "cpu" && rank_count() == 2);
  check_devices();
  const Profile cost = profile([&] { return matmul(kept, kept); });
  const OpProfile& op = cost.ops.at(0);
  expect(cost.seconds >= 0 && op.tasks > 0 && op.flops >= 0 && op.flops_per_second() >= 0);
  std::ostringstream table;
  table << cost;
  expect(table.str() == to_string(cost) && table.str().find(op.op) != std::string::npos);
  print("a sum:", sum(kept), kept.shape(), 1.5);
  expect(to_string(sum(kept)) == "16.0");
  release(kept);
  cancel();
  try {
    matmul(ones({2, 3}), ones({2, 3}));
    expect(false);
  } catch (const Error& error) {
    expect(error.kind() == ErrorKind::bad_input && error.exit_status() == 2);
  }
  expect(Error(ErrorKind::failed, "").exit_status() ==
         Error(ErrorKind::cancelled, "").exit_status());
  expect(Error(ErrorKind::stopped, "").exit_status() == 75);
}

void use_local_blocks() {
  static_assert(std::is_constructible_v<Session, Communicator, Options>);
  static_assert(Communicator{.fortran_handle = 1}.fortran_handle == 1);
  Session session;
  std::vector<double> mine{1, 2};
  const Tensor x = from_local<double>(session, {2}, {{{0}, {2}, mine}});
  to_local<double>(session, x * 2, {Block<double>{.start = {0}, .shape = {2}, .elements = mine}});
  expect(mine == std::vector<double>{2, 4} && session.rank() == 0 && session.ranks() == 1);
}

}  // namespace

void use_runtime() {
  register_ops();
  const auto allocator = std::make_shared<CountingAllocator>();
  const Policies policies{
      .placement =
          [](const PlacementQuery& task) {
            expect(task.tile.size() == task.tile_counts.size() && task.ranks == 2);
            return task.proposed_rank;
          },
      .eviction =
          [](const EvictionCandidate& tile) {
            return static_cast<double>(tile.bytes * tile.next_use.value_or(tile.idle_for) +
                                       tile.on_disk);
          },
      .allocator = allocator};
  std::ofstream("options.toml") << "threads = 1\n";
  {
    Session session(Options{.threads = 1,
                            .memory = 1 << 28,
                            .spill_dir = "none",
                            .tile = 300,
                            .local_ranks = 2,
                            .disable_passes = "cse",
                            .device = "cpu",
                            .stats = "stats.json",
                            .quiet = true,
                            .config = "options.toml",
                            .policies = std::make_shared<Policies>(policies),
                            .stall_timeout = 300,
                            .trace = "trace.json",
                            .report = "report.html",
                            .device_memory = 1 << 28,
                            .tf32 = false});
    use_ops_and_control();
    const Stats stats = session.finish();
    const RankStats& first = stats.per_rank.at(0);
    expect(stats.ranks == 2 && stats.tasks > first.tasks && stats.messages >= first.messages);
    expect(stats.seconds > 0 && stats.manager_seconds > 0 && first.busy_seconds > 0);
    expect(first.bytes_sent + first.bytes_received > 0 && first.peak_bytes > first.spilled_bytes);
    expect(stats.device == "cpu" && stats.cpu_fallbacks.empty() && first.device_name.empty());
    expect(first.device_tasks + first.device_peak_bytes + first.bytes_uploaded +
               first.bytes_downloaded + first.evicted_bytes ==
           0);
  }
  expect(allocator->calls > 0 && std::filesystem::exists("report.html"));
  use_local_blocks();
}

void use_files() {
  save("x.safetensors", ones({2}), SaveOptions{.name = "x"});
  expect(load_all({"x.safetensors", "x.safetensors"}, {.name = "x"}), {1, 1, 1, 1});
  std::ofstream("table.csv") << "a title\na;b\n1,5;2\n";
  expect(load("table.csv", LoadOptions{.dtype = DType::float32,
                                       .columns = {Column(1), Column("a")},
                                       .header = true,
                                       .delimiter = ';',
                                       .decimal = ',',
                                       .skip = 1,
                                       .allow_na = true}),
         {2, 1.5});

  const CheckpointOptions options{
      .resume = true, .keep = 2, .every_seconds = 3600, .identity = {{"batch", "64"}}};
  Checkpoints("saved", options).save(NamedValues{{"w", ones({2})}, {"step", Index{7}}});
  Checkpoints again("saved", options);
  expect(std::get<Tensor>(again.restore().value().at("w")), {1, 1});
  expect(!again.is_due() && !stop_requested());
}

void use_executables() {
  const Variable total("total", zeros({}));
  const auto body = [&] {
    const Tensor x = feed("x", {-1});
    update("runs", variable("runs", zeros({})) + 1);
    update(total, total.value() + sum(x));
    target("twice", x * 2);
  };
  const ExecutableOptions options{.optimization = 2,
                                  .synchronize_results = true,
                                  .verbosity = 0,
                                  .cache_size = 4,
                                  .device = "auto"};
  Executable twice = compile(
      body, CompileOptions{.options = options, .example_shapes = {{"x", {3}}}, .trainable = false});
  twice.set_options({.cache_size = 8});
  twice.specialize({{{2}, DType::float64}});
  expect(twice.feeds()[0] == Port{.name = "x", .shape = {-1}, .dtype = DType::float64});
  expect(twice.targets().size() == 1 && twice.updates().size() == twice.variables().size());
  expect(twice.options().cache_size == 8 && twice.specializations().size() == 1);
  expect(twice.output_types({{{5}, DType::float64}})[0].shape == Shape{5});

  std::vector results{zeros({2})};
  std::atomic<int> ended = 0;
  const CompletionHandler count = [&](const Error* error) { ended += error == nullptr; };
  twice.run({ones({2})}, RunOptions{.results = results, .on_completion = count});
  const RunFuture future = twice.run_async(results);
  expect(future.get()[0], {4, 4});
  CommandBuffer buffer;
  const BufferValue last = buffer.encode(twice, buffer.encode(twice, {ones({2})}))[0];
  buffer.commit(count).get();
  expect(last.tensor(), {4, 4});
  expect(future.ready() && ended == 2 && last.type().dtype == total.dtype() &&
         total.name() == "total");
  expect(stack({total.value(), twice.variable("runs").value()}), {12, 4});
  expect(twice.specialize_for({ones({7})})[0].shape == Shape{7});
  total.assign(zeros(total.shape()));

  twice.save("twice.tgpkg", PackageOptions{.specializations = true});
  twice.dump("twice.tg");
  expect(twice.dump().find("twice") != std::string::npos);
  expect(load_executable("twice.tgpkg").apply({ones({1})})[0], {2});
  expect(twice.apply_with({ones({1})}, {zeros({}), zeros({})})[0], {2});
  expect(compile_job("target('y', ones([1]) * param('n', 1))", {.params = {{"n", "5"}}}).run({})[0],
         {5});
  const auto negate = [](const std::vector<Tensor>& x) { return std::vector{-x[0]}; };
  expect(compile({{"x", {1}}}, negate).run({ones({1})})[0], {-1});
}

void use_named_graphs() {
  const CreationOptions single{DType::float32};
  NamedGraph graph([&](GraphBuilder& g) {
    const Tensor w = g.weight("w", ones({1}, single));
    const Tensor y = g.node("y", w * g.input("x", {1}));
    g.keep("y");
    g.ancillary("y", "square", y * y);
    g.loss(sum(y * y));
    g.function("descend", {Assignment{.to = w, .value = w - g.gradients("w")}});
  });
  graph.set_input("x", full({1}, 2, single));
  graph.zero_grads();
  expect(graph.forward() == 4 && graph.loss() == 4);
  graph.backward();
  expect(concat({graph.values("y"), graph.gradients("w"), graph.ancillary("y", "square")}),
         {2, 8, 4});
  graph.execute("descend");
  graph.save_weights("weights.bin");
  graph.set_weight("w", zeros({1}, single));
  expect(graph.load_weights("weights.bin", BulletFormat::current) == graph.weights());
  static_assert(BulletFormat::old != BulletFormat::current);
  expect(graph.values("w"), {-7});
  graph.synchronize();
  graph.sanity_check();
  expect(graph.inputs().size() == 1 && !graph.nodes().empty() && graph.functions().size() == 4);
  expect(graph.parameter_count() == 1 && graph.device() == "cpu" && !graph.last_device_error());
  expect(!graph.code("forward").empty() && !graph.profile("forward").ops.empty());
}
