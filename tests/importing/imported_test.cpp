#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

#include <tegula/checkpoint.hpp>
#include <tegula/command_buffer.hpp>
#include <tegula/executable.hpp>
#include <tegula/gradients.hpp>
#include <tegula/tegula.hpp>

#include "tests/support/checks.hpp"

// models.py writes the fixtures, and says what each computes.

namespace tegula {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Tensors = std::vector<Tensor>;

constexpr DType real = DType::float32;

Executable fixture(const std::string& name, const CompileOptions& options = {}) {
  return load_executable(FIXTURES + name + ".onnx", options);
}

Tensor counting(const Shape& shape) {
  return reshape(arange(element_count(shape), {.dtype = real}), shape);
}

Tensor lengths(const Shape& shape) { return from_vector(shape, {std::ssize(shape)}); }

/// The slopes of the sum of the network's outputs for one sample.
struct Slopes {
  explicit Slopes(const std::vector<float>& x) {
    for (std::size_t j = 0; j < bias.size(); ++j) {
      const auto weight = [&](std::size_t i) { return std::sin(static_cast<float>(i * 12 + j)); };
      float total = std::cos(static_cast<float>(j));
      for (std::size_t i = 0; i < x.size(); ++i) total += x[i] * weight(i);
      bias[j] = 1 - std::tanh(total) * std::tanh(total);
      for (std::size_t i = 0; i < x.size(); ++i) input[i] += bias[j] * weight(i);
    }
  }

  std::vector<float> input = std::vector<float>(6);
  std::vector<float> bias = std::vector<float>(12);
};

class Imported : public ::testing::Test {
 protected:
  Session session{
      {.threads = 1, .memory = Index{64} << 20, .spill_dir = "none", .tile = 5, .local_ranks = 2}};
  testing::TemporaryFolder folder;
};

TEST_F(Imported, AModelThatHasChangedKeepsAProgramFromResuming) {
  const std::string package = FIXTURES "../../coreml/fixtures/classifier.mlpackage";
  std::filesystem::copy(FIXTURES "network.onnx", folder / "m.onnx");
  std::filesystem::copy(package, folder / "m.mlpackage", std::filesystem::copy_options::recursive);
  for (const auto& [model, part] : {std::pair<std::string, std::string>{"m.onnx", "m.onnx"},
                                    {"m.mlpackage", "m.mlpackage/Manifest.json"}}) {
    const std::string run = folder / (model + ".run");
    {
      Checkpoints checkpoints(run);
      load_executable(folder / model);
      checkpoints.save({});
    }
    EXPECT_TRUE(Checkpoints(run, {.resume = true}).restore().has_value());
    std::ofstream(folder / part, std::ios::app) << ' ';
    EXPECT_THAT(error_of([&] { Checkpoints(run, {.resume = true}).restore(); }),
                HasSubstr(part + " has changed"));
  }
}

TEST_F(Imported, ShapeArithmeticIsFoldedForEachSpecialisation) {
  const Executable network = fixture("network");
  EXPECT_THAT(network.feeds(), ElementsAre(Port{"x", {-1, 2, 3}, real}));
  EXPECT_THAT(network.targets(), ElementsAre(Port{"y", {-1, 12}, real}));
  EXPECT_EQ(network.output_types({{{9, 2, 3}, real}})[0].shape, (Shape{9, 12}));
  network.run({counting({9, 2, 3})});
  network.run({-counting({9, 2, 3})});
  EXPECT_EQ(network.specializations().size(), 1);
}

TEST_F(Imported, AFeedThatGivesAShapeIsPartOfTheKeyAndNoOtherIs) {
  const Executable folding = fixture("reshaping");
  const Tensor x = counting({12});
  EXPECT_EQ(folding.run({x, lengths({3, 4})})[0].shape(), (Shape{3, 4}));
  EXPECT_EQ(folding.run({x, lengths({1, 3}) * 2})[0].shape(), (Shape{2, 6}));
  const Tensor again = folding.run({x + 1, lengths({3, 4})})[0];
  EXPECT_EQ(again.shape(), (Shape{3, 4}));
  EXPECT_EQ(again.to_vector<float>().back(), 12);
  EXPECT_EQ(folding.specializations().size(), 2);
  EXPECT_EQ(folding.specialize_for({x, lengths({12, 1})})[0].shape, (Shape{12, 1}));
  EXPECT_EQ(folding.apply({x, lengths({6, 2})})[0].shape(), (Shape{6, 2}));
}

TEST_F(Imported, TypesAloneAreRefusedWhereElementsGiveAShape) {
  const Executable folding = fixture("reshaping");
  folding.run({counting({12}), lengths({3, 4})});
  EXPECT_THAT(error_of([&] {
                folding.output_types({{{12}, real}, {{2}, DType::int64}});
              }),
              HasSubstr("node 'fold' (Reshape): this depends on the elements of the feed 'shape'"));
  folding.save(folder / "m.tgpkg", {.specializations = true});
  const Executable loaded = load_executable(folder / "m.tgpkg");
  EXPECT_EQ(loaded.run({counting({12}), lengths({2, 6})})[0].shape(), (Shape{2, 6}));
}

TEST_F(Imported, ACommandBufferTakesAShapeFromATensorButNotFromAnEarlierRun) {
  const Executable folding = fixture("reshaping");
  const Executable same = compile_job(R"(target("y", feed("x", [2], "int64")))");
  CommandBuffer buffer;
  const BufferValue later = buffer.encode(same, {lengths({3, 4})})[0];
  EXPECT_THAT(error_of([&] {
                buffer.encode(folding, {counting({12}), later});
              }),
              HasSubstr("the elements of the feed 'shape'"));
  const BufferValue doubled = buffer.encode(fixture("choosing"), {counting({12})})[0];
  buffer.encode(folding, {doubled, lengths({4, 3})});
  const Tensor y = buffer.commit().get()[0];
  EXPECT_EQ(y.shape(), (Shape{4, 3}));
  EXPECT_EQ(y.to_vector<float>().back(), 22);
}

TEST_F(Imported, GradientsReachTheInputs) {
  const Tensor x = track(counting({1, 2, 3}) / 10);
  const Tensor slope = grad(sum(fixture("network").apply({x})[0]), x);
  EXPECT_THAT(slope.to_vector<float>(),
              Pointwise(FloatNear(1e-5F), Slopes(x.to_vector<float>()).input));
}

TEST_F(Imported, TrainableWeightsHaveGradientsAndRunsSeeTheirNewValues) {
  const Executable network = fixture("network", {.trainable = true});
  const Tensor x = counting({1, 2, 3}) / 10;
  Tensors weights;
  for (const Variable& slot : network.variables()) weights.push_back(track(slot.value()));
  ASSERT_EQ(network.variables().at(0).name(), "fc.bias");
  const Tensor before = sum(network.run({x})[0]);
  const Tensors slopes = grad(sum(network.apply_with({x}, weights)[0]), weights);
  EXPECT_THAT(slopes[0].to_vector<float>(),
              Pointwise(FloatNear(1e-5F), Slopes(x.to_vector<float>()).bias));
  for (std::size_t i = 0; i < weights.size(); ++i) {
    update(network.variables()[i], weights[i] - 0.1 * slopes[i]);
  }
  EXPECT_LT(sum(network.run({x})[0]).item<float>(), before.item<float>() - 0.1F);
}

TEST_F(Imported, AModelAndItsGradientCompileIntoALargerFunction) {
  const Executable network = fixture("network");
  const Executable slopes = compile({{"x", {-1, 2, 3}, real}}, [&](const Tensors& inputs) {
    const Tensor x = track(inputs[0]);
    return Tensors{grad(sum(network.apply({x})[0]), x)};
  });
  const Tensor x = counting({1, 2, 3}) / 10;
  EXPECT_THAT(slopes.run({x})[0].to_vector<float>(),
              Pointwise(FloatNear(1e-5F), Slopes(x.to_vector<float>()).input));
  EXPECT_EQ(slopes.run({counting({17, 2, 3})})[0].shape(), (Shape{17, 2, 3}));
}

TEST_F(Imported, AJobBranchesOnAKnownFeed) {
  const Executable job = compile_job(R"(
x = feed("x", [])
n = feed("n", [], "int64")
for i in range(known(n + 1)):
    x = x * 2
target("y", x, shape=[], dtype="float64")
)");
  for (const Index n : {2, 4, 2}) {
    const Tensor y = job.run({ones({}), reshape(lengths({n}), {})})[0];
    EXPECT_EQ(y.item<double>(), 2 << n);
  }
}

/// The fuzzer stops at the job's text; this goes on through the ops to a run.
TEST_F(Imported, ADamagedModelRunsOrIsRefused) {
  std::mt19937 chance(1);
  int runs = 0;
  for (const char* name : {"network.onnx", "choosing.onnx", "calling.onnx"}) {
    std::ifstream file(FIXTURES + std::string(name), std::ios::binary);
    const std::string whole{std::istreambuf_iterator<char>(file), {}};
    for (int round = 0; round < 400; ++round) {
      std::string damaged = whole;
      damaged[chance() % whole.size()] = static_cast<char>(chance() % (round % 2 == 0 ? 256 : 12));
      try {
        const Executable model = load_executable(folder.write("m.onnx", damaged));
        Tensors inputs;
        for (Port port : model.feeds()) {
          std::replace(port.shape.begin(), port.shape.end(), Index{-1}, Index{3});
          inputs.push_back(ones(port.shape, {.dtype = port.dtype}));
        }
        model.run(inputs);
        ++runs;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), ::testing::Not(HasSubstr("internal error")));
      }
    }
  }
  EXPECT_GT(runs, 100);
}

}  // namespace
}  // namespace tegula
