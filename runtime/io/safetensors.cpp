#include "io/safetensors.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "io/binary_formats.hpp"
#include "io/quoting.hpp"

// safetensors: the header's length in 8 bytes, a JSON object with one entry per array, the data.

namespace tegula::io {
namespace {

using Json = nlohmann::json;

constexpr Index length_bytes = 8;
constexpr Index longest_header = 32 * mebibyte;
constexpr std::string_view metadata_key = "__metadata__";

/// In the order of `DType`.
constexpr std::array<std::string_view, 13> type_names{
    "BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64"};
static_assert(type_names.size() == static_cast<std::size_t>(DType::object));

/// Lists the arrays' names, and builds the entry of the wanted one alone, or else of the first.
Json parse_header(const File& file, const std::string& text,
                  const std::optional<std::string>& wanted, std::vector<std::string>& names) {
  constexpr int deepest = 8;
  constexpr Index most_values = 4096;
  Index values = 0;
  bool keeps = false;
  return Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) {
      const auto& key = parsed.get_ref<const std::string&>();
      if (key != metadata_key) names.push_back(key);
      keeps = key != metadata_key && (wanted ? key == *wanted : names.size() == 1);
    }
    if (depth > deepest || (keeps && ++values > most_values)) {
      refuse("{}: its safetensors header is damaged: an entry is too deep or too long",
             file.name());
    }
    return keeps || depth == 0;
  });
}

std::vector<Index> counts_in(const Json& list) {
  std::vector<Index> counts;
  for (const Json& item : list.get_ref<const Json::array_t&>()) {
    counts.push_back(item.is_number_integer() ? item.get<Index>() : -1);
  }
  return counts;
}

Contents describe_entry(const File& file, const std::string& name, const Json& entry, Index start) {
  const auto& type = entry.at("dtype").get_ref<const std::string&>();
  const auto known = std::find(type_names.begin(), type_names.end(), type);
  if (known == type_names.end()) {
    refuse("{}: {} has the type {}, which is not read", file.name(), io::quoted(name),
           io::quoted(type));
  }
  const auto dtype = static_cast<DType>(known - type_names.begin());
  Shape shape = counts_in(entry.at("shape"));
  const Index bytes = claimed_bytes(file, shape, dtype);
  const std::vector<Index> range = counts_in(entry.at("data_offsets"));
  if (range.size() != 2 || range[0] < 0 || range[1] < range[0] || range[1] - range[0] != bytes) {
    refuse("{}: the data_offsets of {} do not span the {} bytes that its header claims",
           file.name(), io::quoted(name), bytes);
  }
  if (range[1] > file.size() - start) {
    refuse("{}: is truncated: its header claims {} bytes of data, but it holds {}", file.name(),
           range[1], file.size() - start);
  }
  return {.layout{.extent{start + range[0], start + range[1]}, .dtype = dtype},
          .shape = std::move(shape)};
}

/// Gives what `read` makes of the header's text and of where the data starts.
auto read_header(const File& file, const auto& read) {
  const Index length = little_endian(file.read(0, length_bytes));
  if (length < 0 || length > file.size() - length_bytes) {
    refuse("{}: is truncated, or is not safetensors: it claims a header of {} bytes, but holds {}",
           file.name(), static_cast<std::uint64_t>(length), file.size());
  }
  if (length > longest_header) {
    refuse("{}: claims a header of {}; the limit is 32 MiB", file.name(), describe_size(length));
  }
  try {
    return read(file.read(length_bytes, length), length_bytes + length);
  } catch (const Json::exception& error) {
    refuse("{}: its safetensors header is damaged: {:.200}", file.name(), error.what());
  }
}

}  // namespace

Contents inspect_safetensors(const File& file, const std::optional<std::string>& name) {
  return read_header(file, [&](const std::string& text, Index start) {
    std::vector<std::string> names;
    const Json header = parse_header(file, text, name, names);
    const std::string& chosen = names[choose_array(file, names, name)];
    return describe_entry(file, chosen, header.at(chosen), start);
  });
}

std::map<std::string, Contents> all_in_safetensors(const File& file) {
  return read_header(file, [&](const std::string& text, Index start) {
    std::map<std::string, Contents> all;
    const Json header = Json::parse(text);
    for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
      if (name != metadata_key) all.emplace(name, describe_entry(file, name, entry, start));
    }
    return all;
  });
}

std::vector<std::string> names_in_safetensors(const File& file) {
  if (file.size() <= length_bytes || file.read(length_bytes, 1) != "{") return {};
  const Index length = little_endian(file.read(0, length_bytes));
  if (length < 0 || length > std::min(longest_header, file.size() - length_bytes)) return {};
  std::vector<std::string> names;
  const auto note_name = [&names](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key && parsed != metadata_key) {
      names.push_back(parsed.get<std::string>());
    }
    return depth == 0;
  };
  if (Json::parse(file.read(length_bytes, length), note_name, false).is_discarded()) return {};
  return names;
}

std::string safetensors_header(const std::string& name, DType dtype, const Shape& shape) {
  return safetensors_header({{name, dtype, shape}});
}

std::string safetensors_header(const std::vector<NamedArray>& arrays) {
  Json header = Json::object();
  Index end = 0;
  for (const auto& [name, dtype, shape] : arrays) {
    if (name == metadata_key) refuse("save: safetensors reserves the name {}", name);
    const Index start = std::exchange(end, end + element_count(shape) * size_of(dtype));
    header[name] = {{"dtype", type_names.at(static_cast<std::size_t>(dtype))},
                    {"shape", shape},
                    {"data_offsets", {start, end}}};
  }
  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
  const Index length = round_up(std::ssize(text), length_bytes);
  text.resize(static_cast<std::size_t>(length), ' ');
  return std::string(reinterpret_cast<const char*>(&length), length_bytes) + text;
}

}  // namespace tegula::io
