#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include <tegula/tegula.hpp>

#include "tests/support/checks.hpp"

namespace tegula {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::TemporaryFolder;

Tensor singles(const NestedNumbers& numbers) { return array(numbers, {.dtype = DType::float32}); }
std::vector<float> floats(const Tensor& x) { return x.to_vector<float>(); }

/// The loss is the sum of squares of `out = l0w @ x + l0b`.
void describe_affine(GraphBuilder& graph) {
  const Tensor x = graph.input("x", {3});
  const Tensor w = graph.weight("l0w", singles({{1, 2, 3}, {4, 5, 6}}));
  const Tensor b = graph.weight("l0b", singles({1, -1}));
  const Tensor out = graph.node("out", graph.node("product", matmul(w, x)) + b);
  graph.keep("out");
  graph.keep("x");
  graph.ancillary("out", "largest", max(out));
  graph.loss(sum(out * out));

  const Tensor momentum = graph.ancillary("l0b", "momentum", zeros_like(b));
  const Tensor step = momentum / 2 + graph.gradients("l0b");
  graph.function("descend", {{b, b - step / 4}, {momentum, step}});
  graph.function("predict", {{out, out}});
}

class Affine : public ::testing::Test {
 protected:
  Affine() { graph.set_input("x", singles({1, 0, -1})); }

  Session session{{.threads = 1, .tile = 2, .local_ranks = 2}};
  NamedGraph graph{describe_affine};
  TemporaryFolder folder;
};

TEST_F(Affine, ListsWhatItHas) {
  EXPECT_THAT(graph.inputs(), ElementsAre("x"));
  EXPECT_THAT(graph.weights(), ElementsAre("l0w", "l0b"));
  EXPECT_THAT(graph.nodes(), ElementsAre("x", "l0w", "l0b", "product", "out", "loss"));
  EXPECT_THAT(graph.functions(),
              ElementsAre("forward", "backward", "zero_grads", "descend", "predict"));
  EXPECT_EQ(graph.parameter_count(), 8);
  EXPECT_EQ(graph.device(), "cpu");
}

TEST_F(Affine, GathersGradientsUntilTheyAreZeroed) {
  EXPECT_EQ(graph.forward(), 10);
  EXPECT_THAT(floats(graph.values("out")), ElementsAre(-1, -3));
  EXPECT_THAT(floats(graph.ancillary("out", "largest")), ElementsAre(-1));
  graph.backward();
  EXPECT_THAT(floats(graph.gradients("l0w")), ElementsAre(-2, 0, 2, -6, 0, 6));
  EXPECT_THAT(floats(graph.gradients("out")), ElementsAre(-2, -6));
  EXPECT_THAT(floats(graph.gradients("x")), ElementsAre(-26, -34, -42));
  graph.backward();
  EXPECT_THAT(floats(graph.gradients("l0b")), ElementsAre(-4, -12));
  graph.zero_grads();
  EXPECT_THAT(floats(graph.gradients("l0b")), ElementsAre(0, 0));
  EXPECT_EQ(graph.loss(), 10);
}

TEST_F(Affine, DifferentiatesTheLastForwardWhateverWasWrittenSince) {
  graph.forward();
  graph.set_input("x", singles({7, 7, 7}));
  graph.set_weight("l0w", zeros({2, 3}, {.dtype = DType::float32}));
  graph.backward();
  EXPECT_THAT(floats(graph.gradients("l0w")), ElementsAre(-2, 0, 2, -6, 0, 6));
  EXPECT_THAT(floats(graph.gradients("x")), ElementsAre(-26, -34, -42));
}

TEST_F(Affine, ExecutesNamedFunctions) {
  graph.forward();
  graph.backward();
  graph.execute("descend");
  graph.execute("descend");
  EXPECT_THAT(floats(graph.ancillary("l0b", "momentum")), ElementsAre(-3, -9));
  EXPECT_THAT(floats(graph.values("l0b")), ElementsAre(2.25, 2.75));
  graph.execute("predict");
  EXPECT_THAT(floats(graph.values("out")), ElementsAre(0.25, 0.75));
  EXPECT_EQ(graph.loss(), 10);
}

TEST_F(Affine, SaysWhyItHasNoSuchTensor) {
  EXPECT_THAT(error_of([&] { graph.values("out"); }), HasSubstr("call forward first"));
  EXPECT_THAT(error_of([&] { graph.backward(); }), HasSubstr("call forward first"));
  graph.forward();
  EXPECT_THAT(error_of([&] { graph.values("product"); }),
              AllOf(HasSubstr("optimised away"), HasSubstr("keep(\"product\")")));
  EXPECT_THAT(error_of([&] { graph.gradients("product"); }), HasSubstr("optimised away"));
  EXPECT_THAT(error_of([&] { graph.values("prodcut"); }), HasSubstr("did you mean 'product'"));
  EXPECT_THAT(error_of([&] { graph.ancillary("out", "least"); }),
              HasSubstr("no ancillary 'least'"));
  EXPECT_THAT(error_of([&] { graph.execute("decend"); }), HasSubstr("did you mean 'descend'"));
  EXPECT_THAT(error_of([&] { graph.set_input("l0b", singles({1, 2})); }), HasSubstr("no input"));
  EXPECT_THAT(error_of([&] {
                graph.set_input("x", singles({1, 2}));
              }),
              AllOf(HasSubstr("'x'"), HasSubstr("(3,)"), HasSubstr("(2,)")));
}

TEST_F(Affine, ShowsAndProfilesAFunction) {
  EXPECT_THAT(graph.code("descend"), AllOf(HasSubstr("divide(l0b.momentum, 2), l0b.gradients)"),
                                           HasSubstr("l0b <- %"), Not(HasSubstr("@"))));
  EXPECT_THAT(graph.code("forward"), AllOf(HasSubstr("l0w @ "), HasSubstr("reduce(sum, ")));
  const Profile profile = graph.profile("forward", 5);
  const auto product = std::find_if(profile.ops.begin(), profile.ops.end(),
                                    [](const OpProfile& op) { return op.op == "matmul"; });
  ASSERT_NE(product, profile.ops.end());
  EXPECT_EQ(product->tasks, 5 * 2);
  EXPECT_EQ(product->flops, 5 * 2 * 6);
  EXPECT_THAT(to_string(profile), HasSubstr("matmul"));
}

std::string record(const std::string& id, const std::vector<std::uint64_t>& sizes,
                   const std::vector<float>& elements) {
  return id + '\n' + std::string(reinterpret_cast<const char*>(sizes.data()), 8 * sizes.size()) +
         std::string(reinterpret_cast<const char*>(elements.data()), 4 * elements.size());
}

TEST_F(Affine, WritesBulletsFormatByColumns) {
  graph.save_weights(folder / "raw.bin");
  std::ostringstream bytes;
  bytes << std::ifstream(folder / "raw.bin", std::ios::binary).rdbuf();
  EXPECT_EQ(bytes.str(), record("l0w", {6}, {1, 4, 2, 5, 3, 6}) +
                             "l0b\n\2\0\0\0\0\0\0\0\0\0\x80\x3f\0\0\x80\xbf"s);
}

TEST_F(Affine, LoadsBothOfBulletsFormats) {
  const std::string current =
      folder.write("new.bin", record("l0b", {2}, {7, 8}) + record("l0w", {6}, {1, 2, 3, 4, 5, 6}));
  EXPECT_THAT(graph.load_weights(current), ElementsAre("l0b", "l0w"));
  folder.write("new.bin", "changed afterwards");
  EXPECT_THAT(floats(graph.values("l0w")), ElementsAre(1, 3, 5, 2, 4, 6));
  EXPECT_THAT(floats(graph.values("l0b")), ElementsAre(7, 8));
  graph.load_weights(folder.write("old.bin", record("l0w", {2, 3}, {6, 5, 4, 3, 2, 1}) +
                                                 record("l0b", {2, 1}, {9, 0})),
                     BulletFormat::old);
  EXPECT_THAT(floats(graph.values("l0w")), ElementsAre(6, 4, 2, 5, 3, 1));
  EXPECT_THAT(floats(graph.values("l0b")), ElementsAre(9, 0));
}

TEST_F(Affine, DoesNotLoadTheWeightsThatItSavedAfterTheCheckpoint) {
  const std::string path = folder.write("raw.bin", record("l0b", {2}, {7, 8}));
  Checkpoints checkpoints(folder / "run");
  checkpoints.save({});
  graph.load_weights(path);
  graph.set_weight("l0b", singles({1, 2}));
  graph.save_weights(path);
  ASSERT_TRUE(checkpoints.restore().has_value());
  graph.load_weights(path);
  EXPECT_THAT(floats(graph.values("l0b")), ElementsAre(7, 8));
}

TEST_F(Affine, LeavesEveryWeightAloneWhenAFileIsWrong) {
  const std::string good = record("l0b", {2}, {7, 8});
  const auto complaint = [&](const std::string& bytes,
                             BulletFormat format = BulletFormat::current) {
    return error_of([&] { graph.load_weights(folder.write("bad.bin", bytes), format); });
  };
  EXPECT_THAT(complaint(good + record("l1w", {1}, {0})),
              AllOf(HasSubstr("bad.bin"), HasSubstr("'l1w'")));
  EXPECT_THAT(complaint(good + record("x", {3}, {0, 0, 0})), HasSubstr("'x'"));
  EXPECT_THAT(complaint(good + record("l0w", {5}, {})),
              AllOf(HasSubstr("'l0w' has 5 "), HasSubstr("and 6 ")));
  EXPECT_THAT(complaint(record("l0w", {3, 2}, {}), BulletFormat::old),
              AllOf(HasSubstr("3 by 2"), HasSubstr("2 by 3")));
  EXPECT_THAT(complaint(record("l0b", {2, 1}, {7, 8})), HasSubstr("current format?"));
  EXPECT_THAT(complaint(good + good), HasSubstr("twice"));
  const std::string whole = good + record("l0w", {6}, {1, 2, 3, 4, 5, 6});
  for (std::size_t length = 0; length < whole.size(); ++length) {
    if (length == good.size()) continue;
    EXPECT_THAT(complaint(whole.substr(0, length)), HasSubstr("bad.bin")) << length;
  }
  EXPECT_THAT(floats(graph.values("l0b")), ElementsAre(1, -1));
}

TEST(GraphBuilder, ChecksAsItGoes) {
  const Session session({.threads = 1});
  const auto complaint = [](const std::function<void(GraphBuilder&, Tensor)>& go_on) {
    return error_of([&] {
      NamedGraph([&](GraphBuilder& graph) { go_on(graph, graph.weight("w", ones({2, 3}))); });
    });
  };
  EXPECT_THAT(complaint([](auto&, auto w) { matmul(w, w); }), HasSubstr("(2, 3) and (2, 3)"));
  EXPECT_THAT(complaint([](auto& graph, auto) { graph.input("w", {1}); }),
              HasSubstr("'w' already"));
  EXPECT_THAT(complaint([](auto& graph, auto) { graph.weight("k", arange(3)); }),
              HasSubstr("int64"));
  EXPECT_THAT(complaint([](auto& graph, auto w) { graph.loss(w); }),
              HasSubstr("one floating number"));
  EXPECT_THAT(complaint([](auto&, auto) {}), HasSubstr("no loss"));
  EXPECT_THAT(complaint([](auto& graph, auto w) {
                graph.function("f", {{w + 1, w}});
              }),
              HasSubstr("assignment 0"));
  EXPECT_THAT(complaint([](auto& graph, auto w) {
                graph.function("f", {{w, w.T()}});
              }),
              HasSubstr("(3, 2)"));
  EXPECT_THAT(complaint([](auto& graph, auto w) { graph.loss(sum(graph.weight("v", w * 2))); }),
              HasSubstr("from 'w'"));
  EXPECT_EQ(sum(ones({2})).item<double>(), 2);
}

/// Two layers, with a constant and a first value from outside.
std::vector<float> train_classifier(Index ranks) {
  const Session session({.threads = 1, .tile = 8, .local_ranks = ranks});
  const Tensor first = keep(normal({5, 12}, {.seed = 1, .dtype = DType::float32}));
  const Tensor scale = keep(singles({1, 2, 1, 2, 1}));
  NamedGraph graph([&](GraphBuilder& builder) {
    const Tensor w1 = builder.weight("w1", first);
    const Tensor w2 = builder.weight("w2", zeros({12, 3}, {.dtype = DType::float32}));
    const Tensor hidden = tanh(matmul(builder.input("x", {30, 5}) * scale, w1));
    builder.loss(cross_entropy(matmul(hidden, w2), builder.input("labels", {30}, DType::int64)));
    builder.function("sgd",
                     {{w1, w1 - builder.gradients("w1")}, {w2, w2 - builder.gradients("w2")}});
  });
  const Tensor x = normal({30, 5}, {.seed = 2, .dtype = DType::float32});
  graph.set_input("x", x);
  graph.set_input("labels", full({30}, 3));
  EXPECT_THAT(error_of([&] { graph.forward(); }), HasSubstr("3"));
  for (const char* function : {"backward", "sgd"}) graph.execute(function);
  try {
    graph.synchronize();
  } catch (const Error&) {
    // Whether the failure is thrown again depends on nothing that is tested here.
  }
  EXPECT_TRUE(graph.last_device_error().has_value());
  EXPECT_EQ(floats(graph.values("w1")), floats(first));

  graph.set_input("labels", argmax(slice(x, {{}, {.stop = 3}}), {.axis = 1}));
  EXPECT_NEAR(graph.forward(), std::log(3), 1e-6);
  for (int step = 0; step < 60; ++step) {
    for (const char* function : {"zero_grads", "forward", "backward", "sgd"})
      graph.execute(function);
  }
  EXPECT_LT(graph.forward(), 0.1);
  graph.sanity_check();
  return floats(graph.values("w1"));
}

TEST(NamedGraph, SurvivesAFailedStepAndTrainsToTheSameBitsOnAnyRanks) {
  EXPECT_EQ(train_classifier(1), train_classifier(3));
}

TEST(CheckDevices, MultipliesOnEveryRank) {
  std::vector<int> products(3);
  const auto policies = std::make_shared<Policies>();
  policies->placement = [&products](const PlacementQuery& query) {
    if (query.op == "matmul") ++products[static_cast<std::size_t>(query.proposed_rank)];
    return query.proposed_rank;
  };
  const Session session({.threads = 1, .local_ranks = 3, .policies = policies});
  check_devices();
  EXPECT_THAT(products, ElementsAre(2, 2, 2));
}

}  // namespace
}  // namespace tegula
