#include "api/checkpoint/manifest.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "io/checksum.hpp"

namespace tegula::checkpoint {
namespace {

using Json = nlohmann::json;
using Handles = std::vector<StoredHandle>;

constexpr std::string_view format_name = "tegula checkpoint";

std::string hex(std::uint64_t bits) { return fmt::format("{:016x}", bits); }
std::uint64_t from_hex(const Json& text) { return std::stoull(text.get<std::string>(), {}, 16); }

/// JSON's strings are Unicode, and paths and params need not be.
Json text_json(const std::string& text) {
  try {
    static_cast<void>(Json(text).dump());
    return text;
  } catch (const Json::type_error&) {
    return {{"bytes", std::vector<unsigned char>(text.begin(), text.end())}};
  }
}

std::string text_from(const Json& json) {
  if (json.is_string()) return json;
  const std::vector<unsigned char> bytes = json.at("bytes");
  return {bytes.begin(), bytes.end()};
}

template <class T>
Json optional_json(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
std::optional<T> optional_from(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<T>());
}

Json value_json(const Dynamic& value, Handles::const_iterator& handle) {
  if (const auto* truth = value.as<bool>()) return *truth;
  if (const auto* whole = value.as<Index>()) return *whole;
  if (const auto* text = value.as<std::string>()) return text_json(*text);
  if (const auto* real = value.as<double>()) {
    if (std::isfinite(*real)) return *real;
    return {{"float", hex(std::bit_cast<std::uint64_t>(*real))}};
  }
  if (value.as<Tensor>() != nullptr) {
    const StoredHandle& own = *handle++;
    return {{"tensor", optional_json(own.node)}, {"tracked", optional_json(own.tracked)}};
  }
  if (const auto* sequence = value.as<Sequence>()) {
    Json items = Json::array();
    for (const Dynamic& item : sequence->items) items.push_back(value_json(item, handle));
    return sequence->is_tuple ? Json{{"tuple", std::move(items)}} : std::move(items);
  }
  if (const auto* slice = value.as<SliceLiteral>()) {
    return {{"slice", Json::array({optional_json(slice->start), optional_json(slice->stop),
                                   optional_json(slice->step)})}};
  }
  return value.as<Ellipsis>() != nullptr ? Json{{"ellipsis", true}} : Json();
}

Dynamic value_from(const Json& json, Handles& handles) {
  if (json.is_null()) return None{};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<Index>();
  if (json.is_number()) return json.get<double>();
  if (json.is_array() || json.contains("tuple")) {
    Sequence sequence{{}, !json.is_array()};
    for (const Json& item : sequence.is_tuple ? json.at("tuple") : json) {
      sequence.items.push_back(value_from(item, handles));
    }
    return sequence;
  }
  if (json.contains("float")) return std::bit_cast<double>(from_hex(json.at("float")));
  if (json.contains("tensor")) {
    handles.push_back({optional_from<std::size_t>(json.at("tensor")),
                       optional_from<std::size_t>(json.at("tracked"))});
    return Tensor();
  }
  if (json.contains("slice")) {
    const auto bound = [&](std::size_t i) { return optional_from<Index>(json.at("slice").at(i)); };
    return SliceLiteral{bound(0), bound(1), bound(2)};
  }
  return json.contains("ellipsis") ? Dynamic(Ellipsis{}) : Dynamic(text_from(json));
}

Json load_json(const StoredLoad& load) {
  const LoadOptions& options = load.options;
  Json columns = Json::array();
  for (const Column& column : options.columns) {
    const auto* name = std::get_if<std::string>(&column);
    columns.push_back(name != nullptr ? text_json(*name) : Json(std::get<Index>(column)));
  }
  return {{"path", text_json(load.path)},
          {"name", options.name ? text_json(*options.name) : Json()},
          {"dtype", options.dtype ? Json(name_of(*options.dtype)) : Json()},
          {"columns", std::move(columns)},
          {"header", optional_json(options.header)},
          {"delimiter", optional_json<unsigned char>(options.delimiter)},
          {"decimal", optional_json<unsigned char>(options.decimal)},
          {"skip", options.skip},
          {"allow_na", options.allow_na}};
}

StoredLoad load_from(const Json& json) {
  LoadOptions options{.header = optional_from<bool>(json.at("header")),
                      .delimiter = optional_from<char>(json.at("delimiter")),
                      .decimal = optional_from<char>(json.at("decimal")),
                      .skip = json.at("skip"),
                      .allow_na = json.value("allow_na", false)};
  if (!json.at("name").is_null()) options.name = text_from(json.at("name"));
  if (!json.at("dtype").is_null()) options.dtype = dtype_named(text_from(json.at("dtype")));
  for (const Json& column : json.at("columns")) {
    options.columns.push_back(column.is_number() ? Column(column.get<Index>()) : text_from(column));
  }
  return {text_from(json.at("path")), std::move(options)};
}

Json node_json(const StoredNode& node) {
  Json json{{"dtype", name_of(node.dtype)},
            {"shape", node.grid.shape()},
            {"tile", node.grid.tile()},
            {"recipe", {{"length", node.recipe.length}, {"passes", node.recipe.passes}}},
            {"origin", node.origin}};
  if (!node.device.empty()) json["device"] = node.device;
  if (const auto* array = std::get_if<StoredArray>(&node.source)) {
    json["array"] = {
        {"name", array->name}, {"offset", array->offset}, {"checksum", hex(array->checksum)}};
  } else if (const auto* call = std::get_if<StoredCall>(&node.source)) {
    json["call"] = {{"op", call->op},
                    {"attributes", call->attributes},
                    {"inputs", call->inputs},
                    {"cheap", call->is_cheap}};
  } else {
    json["load"] = load_json(std::get<StoredLoad>(node.source));
  }
  return json;
}

StoredNode node_from(const Json& json) {
  StoredNode node{dtype_named(text_from(json.at("dtype"))),
                  Grid(json.at("shape").get<Shape>(), json.at("tile").get<Shape>()),
                  {json.at("recipe").at("length"), json.at("recipe").at("passes")},
                  json.at("origin")};
  if (json.contains("device")) node.device = json.at("device");
  if (const auto array = json.find("array"); array != json.end()) {
    node.source =
        StoredArray{array->at("name"), array->at("offset"), from_hex(array->at("checksum"))};
  } else if (const auto call = json.find("call"); call != json.end()) {
    node.source =
        StoredCall{call->at("op"), call->at("attributes"), call->at("inputs"), call->at("cheap")};
  } else {
    node.source = load_from(json.at("load"));
  }
  return node;
}

Json file_json(const FileRecord& file) {
  return {{"path", text_json(file.name)},
          {"output", file.is_output},
          {"size", file.size},
          {"modified", file.modified},
          {"checksum", file.checksum ? Json(hex(*file.checksum)) : Json()}};
}

FileRecord file_from(const Json& json) {
  FileRecord file{text_from(json.at("path")), json.at("output"), json.at("size"),
                  json.at("modified")};
  if (!json.at("checksum").is_null()) file.checksum = from_hex(json.at("checksum"));
  return file;
}

Manifest manifest_from(const Json& json) {
  const Json& arrays = json.at("arrays");
  Manifest manifest{.snapshot{.line = json.at("line"), .seeds_drawn = json.at("seeds_drawn")},
                    .header_bytes = arrays.at("header_bytes"),
                    .array_bytes = arrays.at("array_bytes"),
                    .header_checksum = from_hex(arrays.at("header_checksum"))};
  for (const Json& pair : json.at("identity")) {
    manifest.identity[text_from(pair.at(0))] = text_from(pair.at(1));
  }
  for (const Json& file : json.at("files")) manifest.files.push_back(file_from(file));
  for (const Json& node : json.at("nodes")) manifest.nodes.push_back(node_from(node));
  for (const Json& pair : json.at("values")) {
    manifest.snapshot.values[text_from(pair.at(0))] = value_from(pair.at(1), manifest.handles);
  }
  manifest.snapshot.place = value_from(json.at("place"), manifest.handles);
  return manifest;
}

/// The last line holds the checksum of all the lines before it.
std::string last_line_for(std::string_view lines) {
  return fmt::format("\"checksum\": \"{}\"}}\n", hex(io::checksum_of(lines)));
}

bool checksum_holds(std::string_view text) {
  const std::size_t length = text.size() - std::min(text.size(), last_line_for("").size());
  return text.substr(length) == last_line_for(text.substr(0, length));
}

void append_field(std::string& text, std::string_view key, const Json& value) {
  text += fmt::format("\"{}\": ", key);
  if (!value.is_array() || value.empty()) {
    text += value.dump() + ",\n";
    return;
  }
  for (const Json& item : value)
    text += (&item == &value.front() ? "[\n  " : ",\n  ") + item.dump();
  text += "],\n";
}

}  // namespace

std::string manifest_text(const Manifest& manifest) {
  const Snapshot& snapshot = manifest.snapshot;
  Json identity = Json::array();
  Json files = identity;
  Json values = identity;
  Json nodes = identity;
  auto handle = manifest.handles.begin();
  for (const auto& [key, setting] : manifest.identity) {
    identity.push_back(Json::array({text_json(key), text_json(setting)}));
  }
  for (const FileRecord& file : manifest.files) files.push_back(file_json(file));
  for (const auto& [name, value] : snapshot.values) {
    values.push_back(Json::array({text_json(name), value_json(value, handle)}));
  }
  for (const StoredNode& node : manifest.nodes) nodes.push_back(node_json(node));

  std::string text = "{";
  append_field(text, "format", format_name);
  append_field(text, "version", format_version);
  append_field(text, "identity", identity);
  append_field(text, "files", files);
  append_field(text, "line", snapshot.line);
  append_field(text, "seeds_drawn", snapshot.seeds_drawn);
  append_field(text, "values", values);
  append_field(text, "place", value_json(snapshot.place, handle));
  append_field(text, "nodes", nodes);
  append_field(text, "arrays",
               {{"header_bytes", manifest.header_bytes},
                {"array_bytes", manifest.array_bytes},
                {"header_checksum", hex(manifest.header_checksum)}});
  return text + last_line_for(text);
}

Manifest read_manifest(const std::string& folder) {
  const std::string path = fmt::format("{}/{}", folder, manifest_name);
  if (!io::version_at(path)) throw Damage(fmt::format("{} is missing", manifest_name));
  const io::File file = io::File::for_reading(path);
  const std::string text = file.read(0, file.size());
  const Json json = Json::parse(text, nullptr, false);
  const auto version = json.find("version");
  if (version != json.end() && version->is_number() && *version > format_version) {
    refuse("{}: has format version {}, and this Tegula reads up to {}", folder, version->dump(),
           format_version);
  }
  if (!checksum_holds(text)) throw Damage(fmt::format("{} fails its checksum", manifest_name));
  try {
    return manifest_from(json);
  } catch (const std::exception& error) {
    throw Damage(fmt::format("{}: {:.200}", manifest_name, error.what()));
  }
}

}  // namespace tegula::checkpoint
