#include "api/checkpoint/describe.hpp"

#include <filesystem>

#include "api/checkpoint/folder.hpp"
#include "api/checkpoint/tensors.hpp"
#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "io/quoting.hpp"

namespace tegula {
namespace {

using namespace checkpoint;

std::vector<std::string> paths_at(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return {};
  const auto holds = [&path](std::string_view name) {
    return io::version_at(fmt::format("{}/{}", path, name)).has_value();
  };
  if (holds(manifest_name) && holds(arrays_name)) return {path};
  return checkpoints_in(path);
}

std::string describe_node(const StoredNode& node) {
  std::string source = "a recipe";
  if (const auto* array = std::get_if<StoredArray>(&node.source)) {
    source = "stored as " + io::quoted(array->name);
  } else if (const auto* load = std::get_if<StoredLoad>(&node.source)) {
    source = "read from " + load->path;
  }
  return fmt::format("{} {}, {}", name_of(node.dtype), to_string(node.grid.shape()), source);
}

std::string describe_plain(const Dynamic& value) {
  if (const auto* whole = value.as<Index>()) return std::to_string(*whole);
  if (const auto* real = value.as<double>()) return fmt::format("{}", *real);
  if (const auto* truth = value.as<bool>()) return *truth ? "True" : "False";
  if (const auto* text = value.as<std::string>()) return io::quoted(*text);
  if (const auto* sequence = value.as<Sequence>()) {
    return fmt::format("a {} of {}", sequence->is_tuple ? "tuple" : "list", sequence->items.size());
  }
  return value.as<None>() != nullptr ? "None" : "an index";
}

std::string describe_one(const std::string& path) {
  Manifest manifest = read_manifest(path);
  check_arrays_file(manifest, path);
  std::string text = fmt::format("{}: a checkpoint of format {}, with {} of arrays\n", path,
                                 format_version, describe_size(manifest.array_bytes));
  for (const auto& [key, setting] : manifest.identity)
    text += fmt::format("  {}: {}\n", key, setting);
  if (manifest.snapshot.line > 0)
    text += fmt::format("  goes on at line {}\n", manifest.snapshot.line);
  for (const FileRecord& file : manifest.files) {
    if (!file.is_output) text += fmt::format("  needs {}\n", file.name);
  }
  std::map<const Tensor*, StoredHandle> handles;
  auto next = manifest.handles.begin();
  for_each_tensor(manifest.snapshot,
                  [&](const std::string& /*name*/, Tensor& tensor) { handles[&tensor] = *next++; });
  for (const auto& [name, value] : manifest.snapshot.values) {
    const std::optional<std::size_t> node = handles[value.as<Tensor>()].node;
    text += fmt::format("  {} = {}\n", name,
                        node ? describe_node(manifest.nodes.at(*node)) : describe_plain(value));
  }
  return text;
}

}  // namespace

bool holds_checkpoints(const std::string& path) { return !paths_at(path).empty(); }

std::string describe_checkpoints(const std::string& path) {
  std::string text;
  for (const std::string& one : paths_at(path)) {
    try {
      text += describe_one(one);
    } catch (const Damage& damage) {
      text += fmt::format("{}: is damaged: {}\n", one, damage.what());
    }
  }
  if (text.empty()) refuse("{}: holds no checkpoint", path);
  return text;
}

}  // namespace tegula
