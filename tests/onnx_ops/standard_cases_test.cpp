#include <cmath>
#include <fstream>
#include <iterator>
#include <map>

#include "tests/support/numbers.hpp"

// ONNX's own cases, from Debian's libonnx-testdata. Each passes, unless it is listed as refused.

namespace tegula::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using enum DType;

/// What the refusal must name, by the start of a case's name after "test_". The longest counts,
/// and nothing means that it passes.
using Refusals = std::map<std::string, std::string>;

const Refusals refused_nodes{
    {"adagrad", "Adagrad"},
    {"adam", "Adam"},
    {"bernoulli", "Bernoulli"},
    {"bernoulli_double_expanded", "RandomUniformLike"},
    {"bernoulli_expanded", "RandomUniformLike"},
    {"bernoulli_seed_expanded", "RandomUniformLike"},
    {"cast_FLOAT_to_STRING", "string"},
    {"cast_STRING", "string"},
    // Their inputs do not have the shapes that their models declare.
    {"castlike_BFLOAT16", "the feed 'like'"},
    {"castlike_FLOAT_to_BFLOAT16", "the feed 'like'"},
    {"castlike_FLOAT_to_STRING", "string"},
    {"castlike_STRING", "string"},
    {"identity_opt", "optional"},
    {"identity_sequence", "sequence"},
    {"if_opt", "optional"},
    {"if_seq", "sequence"},
    {"loop", "Loop"},
    {"maxunpool_export_with_output_shape", "MaxUnpool"},
    {"melweightmatrix", "MelWeightMatrix"},
    {"momentum", "Momentum"},
    {"nesterov", "Momentum"},
    {"nonmaxsuppression", "NonMaxSuppression"},
    {"optional", "Optional"},
    {"range_float_type_positive_delta_expanded", "Loop"},
    {"range_int32_type_negative_delta_expanded", "Loop"},
    {"resize_downsample_scales_cubic_align_corners", "Resize"},
    {"resize_downsample_scales_linear_align_corners", "Resize"},
    {"roialign", "RoiAlign"},
    {"scan", "Scan"},
    {"sequence", "Sequence"},
    {"strnorm", "StringNormalizer"},
    {"tfidf", "TfIdfVectorizer"},
    {"training_dropout", "Dropout"},
    {"training_dropout_zero", ""},
    {"unique", "Unique"},
};
const Refusals refused_models{
    {"PReLU", "PRelu of opset 6"},   {"Softsign", "Add"},    {"gradient", "Gradient"},
    {"operator_add", "Add"},         {"operator_addmm", ""}, {"sequence", "Sequence"},
    {"strnorm", "StringNormalizer"},
};

/// The little of a TensorProto that these cases use. It shares no code with the importer.
Tensor read_tensor(const fs::path& path) {
  const std::map<Index, DType> types{{1, float32},  {2, uint8},    {3, int8},    {4, uint16},
                                     {5, int16},    {6, int32},    {7, int64},   {9, boolean},
                                     {10, float16}, {11, float64}, {12, uint32}, {13, uint64}};
  std::ifstream file(path, std::ios::binary);
  const auto number = [&file] {
    Index value = 0;
    for (int shift = 0, byte = 128; byte >= 128; shift += 7) {
      byte = file.get();
      value |= Index{byte & 127} << shift;
    }
    return value;
  };
  Shape shape;
  DType dtype = object;
  std::string bytes;
  while (file.peek() != EOF) {
    const Index field = number() / 8;
    const Index value = number();
    if (field == 1) {
      shape.push_back(value);
    } else if (field == 2) {
      dtype = types.at(value);
    } else {
      std::string text(value, ' ');
      file.read(text.data(), value);
      if (field == 9) bytes = text;
    }
  }
  return from_bytes(std::as_bytes(std::span(bytes)), shape, dtype);
}

/// The files hold bfloat16 as uint16.
Tensor read_port(const fs::path& folder, const std::string& kind, std::size_t i, const Port& port) {
  Tensor x = read_tensor(folder / "test_data_set_0" / (kind + std::to_string(i) + ".pb"));
  return port.dtype == bfloat16 ? from_bytes(x.to_bytes(), x.shape(), bfloat16) : x;
}

void expect_close(const Tensor& found, const Tensor& expected) {
  ASSERT_EQ(found.shape(), expected.shape());
  ASSERT_EQ(name_of(found.dtype()), name_of(expected.dtype()));
  if (found.to_bytes() == expected.to_bytes()) return;
  ASSERT_TRUE(is_floating(found.dtype())) << "integers differ";
  // As in ONNX's own runner. These files cut bfloat16 off, where the standard rounds it.
  const double tolerance = found.dtype() == bfloat16 ? 0x1p-6 : 1e-3;
  const std::vector<double> ours = numbers_in(found);
  const std::vector<double> theirs = numbers_in(expected);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]))) continue;
    ASSERT_TRUE(std::isfinite(theirs[i])) << "element " << i << " is " << ours[i];
    ASSERT_NEAR(ours[i], theirs[i], 1e-7 + tolerance * std::abs(theirs[i])) << "element " << i;
  }
}

/// Gives the message if the case is refused.
std::string run_case(const fs::path& folder) {
  const std::string model = folder / "model.onnx";
  try {
    const Executable executable = load_executable(model);
    std::vector<Tensor> inputs;
    for (const Port& port : executable.feeds())
      inputs.push_back(read_port(folder, "input_", inputs.size(), port));
    const std::vector<Tensor> results = executable.run(inputs);
    for (std::size_t i = 0; i < results.size(); ++i) {
      expect_close(results[i], read_port(folder, "output_", i, executable.targets()[i]));
    }
    const auto files = std::distance(fs::directory_iterator(folder / "test_data_set_0"), {});
    EXPECT_EQ(inputs.size() + results.size(), files);
    return {};
  } catch (const Error& error) {
    EXPECT_EQ(error.exit_status(), 2);
    std::string message = error.what();
    // The path holds the op's name too.
    if (const std::size_t at = message.find(model); at != std::string::npos)
      message.erase(at, model.size());
    return message;
  }
}

/// Gives how many are not refused.
int run_suite(const std::string& suite, const Refusals& refusals) {
  int passed = 0;
  for (const auto& entry : fs::directory_iterator("/usr/share/libonnx-testdata/data/" + suite)) {
    const std::string name = entry.path().filename();
    SCOPED_TRACE(name);
    std::string cause;
    for (const auto& [start, named] : refusals) {
      if (name.starts_with("test_" + start)) cause = named;
    }
    const std::string message = run_case(entry.path());
    EXPECT_EQ(message.empty(), cause.empty()) << message;
    EXPECT_THAT(message, HasSubstr(cause));
    passed += message.empty() ? 1 : 0;
  }
  return passed;
}

constexpr int passing_nodes = 843;

TEST(OnnxStandardCases, EachNodeCasePassesOrIsRefusedByName) {
  const Session session({.threads = 1});
  EXPECT_EQ(run_suite("node", refused_nodes), passing_nodes);
}

TEST(OnnxStandardCases, SmallTilesOnSeveralRanksChangeNothing) {
  const Session session({.threads = 1, .tile = 3, .local_ranks = 3});
  EXPECT_EQ(run_suite("node", refused_nodes), passing_nodes);
}

TEST(OnnxStandardCases, EachSmallModelPassesOrIsRefusedByName) {
  const Session session({.threads = 1});
  for (const char* suite : {"pytorch-converted", "pytorch-operator", "simple"}) {
    EXPECT_GT(run_suite(suite, refused_models), 0);
  }
}

}  // namespace
}  // namespace tegula::testing
