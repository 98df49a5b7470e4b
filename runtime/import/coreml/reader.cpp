#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "import/coreml/operations.hpp"
#include "import/coreml/ports.hpp"
#include "import/format.hpp"
#include "io/quoting.hpp"

namespace tegula::import::coreml {
namespace {

struct Opset {
  std::string_view name;
  /// The release of iOS that brought it, by which users know it.
  int version;
};

constexpr std::array<Opset, 5> opsets{
    {{"CoreML5", 15}, {"CoreML6", 16}, {"CoreML7", 17}, {"CoreML8", 18}, {"CoreML9", 26}}};

/// Null if no entry has that name.
template <class Entry>
const Entry* entry_named(const google::protobuf::RepeatedPtrField<Entry>& entries,
                         const std::string& name) {
  for (const Entry& entry : entries) {
    if (entry.name() == name) return &entry;
  }
  return nullptr;
}

int version_of(Model& model, const std::string& opset) {
  const auto* found = std::ranges::find(opsets, opset, &Opset::name);
  if (found == opsets.end()) {
    model.unsupported.insert("the opset " + io::quoted(opset));
    return opsets.back().version;
  }
  model.facts.push_back(fmt::format("ML program for iOS {}", found->version));
  return found->version;
}

Model read(const std::string& path) {
  const Package package(path);
  schema::Model file;
  if (!file.ParseFromString(package.model_bytes()) || !file.has_description()) {
    refuse("{} is truncated or damaged", package.model_name());
  }
  if (!file.has_program()) {
    refuse(
        "the package holds no ML program, but a neural network or another older kind of model; {}",
        how_to_convert);
  }
  const schema::Description& description = file.description();
  const std::string name =
      description.default_function().empty() ? "main" : description.default_function();
  const auto* entry = entry_named(file.program().functions(), name);
  if (entry == nullptr) refuse("the program has no function {}", io::quoted(name));
  const schema::Function& function = entry->function();
  const auto* body = entry_named(function.blocks(), function.opset());
  if (body == nullptr) refuse("the program has no block for {}", io::quoted(function.opset()));

  Model model;
  const int version = version_of(model, function.opset());
  const auto* own = entry_named(description.functions(), name);
  if (own != nullptr) model.facts.push_back("function " + io::quoted(name));
  add_inputs(model, function, own != nullptr ? own->inputs() : description.inputs());
  add_outputs(model, body->block());
  add_operations(model, body->block(), version, package);
  return model;
}

const FormatEntry format_entry{{"coreml", "Core ML", Package::recognises, read}};

}  // namespace
}  // namespace tegula::import::coreml
