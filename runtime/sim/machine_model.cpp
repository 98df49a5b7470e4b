#include "sim/machine_model.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <variant>
#include <vector>

#include "base/fail.hpp"
#include "sim/kernel_cost.hpp"

namespace tegula {
namespace {

using Text = std::string_view;

constexpr Index format_version = 1;

struct Count {
  Index* value;
};
struct Size {
  Index* value;
};
struct Figure {
  Text name;
  std::variant<Count, Size, double*> place;
};

/// A table of the file: either figures, or rates by name.
struct Section {
  Text name;
  std::vector<Figure> figures{};
  Rates* rates = nullptr;
  std::vector<std::string> (*rate_names)() = nullptr;
};

std::vector<Section> sections_of(MachineModel& m) {
  return {{"machine", {{"cores", Count{&m.cores}}, {"memory", Size{&m.memory}}}},
          {"runtime",
           {{"node_seconds", &m.runtime.node_seconds},
            {"task_seconds", &m.runtime.task_seconds},
            {"manager_task_seconds", &m.runtime.manager_task_seconds},
            {"message_seconds", &m.runtime.message_seconds}}},
          {"shared_memory",
           {{"latency_seconds", &m.shared_memory.latency_seconds},
            {"bytes_per_second", &m.shared_memory.bytes_per_second},
            {"fresh_bytes_per_second", &m.shared_memory.fresh_bytes_per_second}}},
          {"network",
           {{"latency_seconds", &m.network.latency_seconds},
            {"bytes_per_second", &m.network.bytes_per_second},
            {"copy_bytes_per_second", &m.network.copy_bytes_per_second}}},
          {"disk",
           {{"space", Size{&m.disk.space}},
            {"read_bytes_per_second", &m.disk.read_bytes_per_second},
            {"write_bytes_per_second", &m.disk.write_bytes_per_second},
            {"commit_seconds", &m.disk.commit_seconds}}},
          {"flops_per_second", {}, &m.flops_per_second, work_names},
          {"bytes_per_second", {}, &m.bytes_per_second, work_names},
          {"elements_per_second", {}, &m.elements_per_second, costly_function_names}};
}

toml::table parse(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("{}: {}", path, describe_errno(errno));
  if (std::filesystem::is_directory(path)) refuse("{}: {}", path, describe_errno(EISDIR));
  std::string text(mebibyte, '\0');
  text.resize(static_cast<std::size_t>(file.read(text.data(), mebibyte).gcount()));
  if (!file.eof() || text.find('\0') != std::string::npos) {
    refuse("{}: a machine file is a short text in TOML, saved as UTF-8", path);
  }
  try {
    return toml::parse(text, Text(path));
  } catch (const toml::parse_error& error) {
    refuse("{}:{}:{}: {}", path, error.source().begin.line, error.source().begin.column,
           error.description());
  }
}

std::string place_of(const toml::key& key) {
  return fmt::format("{}:{}: {}", *key.source().path, key.source().begin.line, key.str());
}

double read_number(const toml::key& key, const toml::node& value, bool is_time) {
  const double number = value.value<double>().value_or(NAN);
  constexpr double longest = 3600;
  if (is_time && !(number >= 0 && number <= longest)) {
    refuse("{}: give a number of seconds from 0 to {}, such as 2e-6", place_of(key), longest);
  }
  if (!is_time && !(number >= 1)) {
    refuse("{}: give a number of at least 1, such as 12.5e9, or inf", place_of(key));
  }
  return number;
}

void read_figure(const Figure& figure, const toml::key& key, const toml::node& value) {
  const Index whole = value.value_exact<Index>().value_or(0);
  if (const auto* count = std::get_if<Count>(&figure.place)) {
    constexpr Index most = 65536;
    if (whole < 1 || whole > most) {
      refuse("{}: give a whole number from 1 to {}", place_of(key), most);
    }
    *count->value = whole;
  } else if (const auto* size = std::get_if<Size>(&figure.place)) {
    const auto bytes = parse_size(value.value_exact<std::string>().value_or(std::to_string(whole)));
    if (!bytes) refuse("{}: give a size such as \"256GiB\"", place_of(key));
    *size->value = *bytes;
  } else {
    *std::get<double*>(figure.place) = read_number(key, value, figure.name.ends_with("_seconds"));
  }
}

/// The position of `key` among `known`.
std::size_t look_up(const toml::key& key, const std::vector<Text>& known, Text what) {
  const auto found = std::find(known.begin(), known.end(), key.str());
  if (found == known.end()) {
    refuse("{}: there is no such {}{}", place_of(key), what, suggestion(key.str(), known));
  }
  return static_cast<std::size_t>(found - known.begin());
}

std::vector<Text> names_of(const auto& items) {
  std::vector<Text> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

void read_section(const Section& section, const toml::key& title, const toml::table& table) {
  const std::string what = fmt::format("key in [{}]", section.name);
  if (section.rates == nullptr) {
    for (const auto& [key, value] : table) {
      read_figure(section.figures[look_up(key, names_of(section.figures), what)], key, value);
    }
    return;
  }
  std::vector<std::string> names = section.rate_names();
  names.emplace_back("default");
  section.rates->clear();
  for (const auto& [key, value] : table) {
    look_up(key, {names.begin(), names.end()}, what);
    section.rates->emplace(key.str(), read_number(key, value, false));
  }
  if (!section.rates->contains("default")) {
    refuse("{}: the table needs a 'default', for all that it does not name", place_of(title));
  }
}

std::string text_of(const Figure& figure) {
  if (const auto* count = std::get_if<Count>(&figure.place)) return std::to_string(*count->value);
  if (const auto* size = std::get_if<Size>(&figure.place)) {
    return fmt::format("\"{}MiB\"", std::max<Index>(1, *size->value / mebibyte));
  }
  return fmt::format("{:.3e}", *std::get<double*>(figure.place));
}

}  // namespace

MachineModel read_machine_file(const std::string& path) {
  const toml::table file = parse(path);
  const auto version = file["version"].value_exact<Index>();
  if (!version) refuse("{}: a machine file starts with 'version = {}'", path, format_version);
  if (*version != format_version) {
    refuse("{}: the file has version {}, but this Tegula reads version {}", path, *version,
           format_version);
  }
  MachineModel machine;
  const std::vector<Section> sections = sections_of(machine);
  for (const auto& [key, value] : file) {
    if (key == "version") continue;
    const Section& section = sections[look_up(key, names_of(sections), "table")];
    if (!value.is_table()) refuse("{}: it is a table; write [{}]", place_of(key), section.name);
    read_section(section, key, *value.as_table());
  }
  return machine;
}

std::string machine_file_text(MachineModel machine) {
  std::string text = fmt::format("version = {}\n", format_version);
  for (const Section& section : sections_of(machine)) {
    text += fmt::format("\n[{}]\n", section.name);
    for (const Figure& figure : section.figures) {
      text += fmt::format("{} = {}\n", figure.name, text_of(figure));
    }
    if (section.rates == nullptr) continue;
    for (const auto& [name, rate] : *section.rates)
      text += fmt::format("{} = {:.3e}\n", name, rate);
  }
  return text;
}

}  // namespace tegula
