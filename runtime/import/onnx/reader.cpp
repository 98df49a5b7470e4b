#include <google/protobuf/io/coded_stream.h>

#include <fstream>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "import/format.hpp"
#include "import/onnx/graph_reader.hpp"
#include "io/file.hpp"
#include "io/paths.hpp"
#include "ops/files/ledger.hpp"

namespace tegula::import::onnx {
namespace {

/// Writers put fields in the order of their numbers: the IR version, a few texts, and the graph.
bool starts_as_a_model(const std::string& start) {
  using File = schema::ModelProto;
  constexpr std::uint32_t whole = 0;
  constexpr std::uint32_t sized = 2;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(start.data()),
                                               static_cast<int>(start.size()));
  for (int last = 0; last != File::kGraphFieldNumber;) {
    const std::uint32_t tag = input.ReadTag();
    const auto field = static_cast<int>(tag >> 3U);
    const bool is_whole =
        field == File::kIrVersionFieldNumber || field == File::kModelVersionFieldNumber;
    const bool is_in_order = last == 0 ? field == File::kIrVersionFieldNumber : field > last;
    std::uint64_t number = 0;
    if (!is_in_order || field > File::kGraphFieldNumber ||
        (tag & 7U) != (is_whole ? whole : sized) || !input.ReadVarint64(&number)) {
      return false;
    }
    last = field;
    if (is_whole || field == File::kGraphFieldNumber) continue;
    if (number > start.size() || !input.Skip(static_cast<int>(number))) return false;
  }
  return true;
}

bool recognises(const std::string& path) {
  if (io::extension_of(path) == ".onnx") return true;
  try {
    const io::File file = io::File::for_reading(path);
    return starts_as_a_model(file.read(0, std::min(file.size(), 64 * kibibyte)));
  } catch (const Error&) {
    return false;
  }
}

void parse(const std::string& path, schema::ModelProto& parsed) {
  constexpr std::string_view lfs_pointer = "version https://git-lfs";
  const io::File file = FileLedger::open_to_load(path);
  if (file.size() == 0) refuse("the file is empty");
  if (file.size() >= 2 * gibibyte) {
    refuse("an ONNX file cannot hold 2 GiB or more; save the model with external data");
  }
  if (file.read(0, std::min(file.size(), std::ssize(lfs_pointer))) == lfs_pointer) {
    refuse("this is a Git LFS pointer, and not the model; fetch that with: git lfs pull");
  }
  std::ifstream stream(path, std::ios::binary);
  if (!parsed.ParseFromIstream(&stream)) refuse("is truncated or damaged, or is not an ONNX model");
  constexpr Index first_with_opsets = 3;
  if (!parsed.has_graph()) refuse("is truncated, or is not an ONNX model: it holds no graph");
  if (parsed.opset_import().empty() && parsed.ir_version() >= first_with_opsets) {
    refuse("is truncated or damaged: it names no opset");
  }
}

Model read(const std::string& path) {
  schema::ModelProto file;
  parse(path, file);
  Model model;
  model.facts.push_back(fmt::format("IR version {}", file.ir_version()));
  for (const schema::OperatorSetIdProto& opset : file.opset_import()) {
    if (!opset.domain().empty() && opset.domain() != "ai.onnx") continue;
    model.facts.push_back(fmt::format("opset {}", opset.version()));
  }
  if (!file.producer_name().empty()) {
    const std::string& version = file.producer_version();
    model.facts.push_back("made by " + file.producer_name() + (version.empty() ? "" : " ") +
                          version);
  }
  read_graph(file, path, model);
  return model;
}

const FormatEntry entry{{"onnx", "ONNX", recognises, read}};

}  // namespace
}  // namespace tegula::import::onnx
