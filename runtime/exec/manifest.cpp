#include "exec/manifest.hpp"

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "exec/executable_state.hpp"
#include "io/checksum.hpp"

namespace tegula::exec {
namespace {

using Json = nlohmann::json;

constexpr std::string_view format_name = "tegula-package";

/// Keys are sorted and nothing is spaced, so the layout of the file does not count.
std::string checksum_of(const Json& content) {
  return fmt::format("{:016x}", io::checksum_of(content.dump()));
}

Json json_of(const TensorType& type) {
  return {{"shape", type.shape}, {"dtype", name_of(type.dtype)}};
}

Json json_of(const Port& port) {
  Json entry = json_of(TensorType{port.shape, port.dtype});
  entry["name"] = port.name;
  return entry;
}

Json json_of(const PartRecord& file) { return {{"bytes", file.bytes}, {"xxh3", file.checksum}}; }

template <class Item>
Json json_of(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

/// The library would take a fraction or a truth value for a whole number.
Index whole_in(const Json& number) {
  if (!number.is_number_integer()) refuse("{:.40} is not a whole number", number.dump());
  return number.get<Index>();
}

int small_whole_in(const Json& number) {
  return static_cast<int>(std::clamp<Index>(whole_in(number), INT_MIN, INT_MAX));
}

template <class Item>
std::vector<Item> list_in(const Json& list, Item (*read)(const Json&)) {
  std::vector<Item> items;
  items.reserve(list.size());
  for (const Json& item : list.get_ref<const Json::array_t&>()) items.push_back(read(item));
  return items;
}

std::string text_in(const Json& text) { return text.get<std::string>(); }

TensorType type_in(const Json& entry) {
  return {list_in(entry.at("shape"), whole_in), dtype_named(text_in(entry.at("dtype")))};
}

std::vector<TensorType> types_in(const Json& list) { return list_in(list, type_in); }

Port port_in(const Json& entry) {
  TensorType type = type_in(entry);
  return {text_in(entry.at("name")), std::move(type.shape), type.dtype};
}

PartRecord record_in(const Json& entry) {
  return {whole_in(entry.at("bytes")), text_in(entry.at("xxh3"))};
}

Manifest manifest_in(Json content) {
  const Json claimed = content.at("checksum");
  content.erase("checksum");
  if (claimed != checksum_of(content)) refuse("its checksum does not match");
  const Json& options = content.at("options");
  const Json& files = content.at("files");
  if (files.size() != 2) refuse("it must list just {} and {}", job_file, constants_file);
  Manifest manifest{
      {list_in(content.at("feeds"), port_in), list_in(content.at("targets"), port_in),
       list_in(content.at("updates"), text_in)},
      list_in(content.at("variables"), port_in),
      list_in(content.at("constants"), port_in),
      {small_whole_in(options.at("optimization")), options.at("synchronize_results").get<bool>(),
       small_whole_in(options.at("verbosity")), small_whole_in(options.at("cache_size"))},
      list_in(content.at("specializations"), types_in),
      record_in(files.at(job_file)),
      record_in(files.at(constants_file))};
  require_valid(manifest.options);
  return manifest;
}

}  // namespace

std::string manifest_text(const Manifest& manifest, std::string_view package) {
  const ExecutableOptions& options = manifest.options;
  Json content{
      {"format", format_name},
      {"version", package_version},
      {"feeds", json_of(manifest.signature.feeds)},
      {"targets", json_of(manifest.signature.targets)},
      {"updates", manifest.signature.updates},
      {"variables", json_of(manifest.variables)},
      {"constants", json_of(manifest.constants)},
      {"options",
       {{"optimization", *options.optimization},
        {"synchronize_results", *options.synchronize_results},
        {"verbosity", *options.verbosity},
        {"cache_size", *options.cache_size}}},
      {"specializations", json_of(manifest.specialisations)},
      {"files", {{job_file, json_of(manifest.job)}, {constants_file, json_of(manifest.values)}}}};
  try {
    content["checksum"] = checksum_of(content);
  } catch (const Json::type_error&) {
    refuse("{}: a name in the executable is not UTF-8", package);
  }
  return content.dump(1) + "\n";
}

bool looks_like_manifest(std::string_view text) {
  return text.find(fmt::format("\"{}\"", format_name)) != std::string_view::npos;
}

Manifest parse_manifest(std::string_view text, std::string_view package) {
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
    constexpr int deepest = 16;
    if (depth > deepest) refuse("it nests too deeply");
    return true;
  };
  Index version = 0;
  try {
    Json content = Json::parse(text, shallow);
    if (text_in(content.at("format")) != format_name) refuse("its format is not {}", format_name);
    version = whole_in(content.at("version"));
    if (version < 1) refuse("there is no version {}", version);
    if (version <= package_version) return manifest_in(std::move(content));
  } catch (const std::exception& error) {
    refuse("{}: the package is damaged: {}: {:.200}", package, manifest_file, error.what());
  }
  refuse("{}: the package has version {}, which is newer than this Tegula reads ({}); upgrade it",
         package, version, package_version);
}

}  // namespace tegula::exec
