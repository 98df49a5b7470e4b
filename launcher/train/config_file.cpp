#include "launcher/train/config_file.hpp"

#include <toml++/toml.h>

#include "launcher/job_source.hpp"

namespace tegula::launcher::train {
namespace {

const Names table_names{"data", "model", "optimizer", "schedule", "train"};

/// Says where a value that starts on some line came from.
using Locator = std::function<std::string(const toml::source_region&)>;

Setting setting_of(const toml::node& node, const Locator& locate) {
  Setting setting{locate(node.source())};
  if (const auto* text = node.as_string()) {
    setting.value = text->get();
  } else if (const auto* whole = node.as_integer()) {
    setting.value = Index{whole->get()};
  } else if (const auto* real = node.as_floating_point()) {
    setting.value = real->get();
  } else if (const auto* truth = node.as_boolean()) {
    setting.value = truth->get();
  } else if (const auto* list = node.as_array()) {
    setting.items.emplace();
    for (const toml::node& item : *list) setting.items->push_back(setting_of(item, locate));
  } else {
    refuse("{}: the value must be text, a number, true, false or a list", setting.where);
  }
  return setting;
}

toml::table parse_file(const std::string& path) {
  const std::string text = read_job(path);
  if (text.find('\0') != std::string::npos) {
    refuse("{}: the file is not UTF-8 text, as TOML must be; save it as UTF-8", path);
  }
  try {
    return toml::parse(text, std::string_view(path));
  } catch (const toml::parse_error& error) {
    refuse("{}:{}:{}: {}", path, error.source().begin.line, error.source().begin.column,
           error.description());
  }
}

/// What is no TOML value is text, so that a path or a name needs no quotes.
Setting override_of(const std::string& key, const std::string& typed) {
  const std::string where = "--set " + key;
  Setting setting{where, typed};
  try {
    const toml::table table = toml::parse("value = " + typed);
    const toml::node& node = *table.get("value");
    if (table.size() == 1 && !node.is_date() && !node.is_time() && !node.is_date_time()) {
      setting = setting_of(node, [&where](const auto& /*source*/) { return std::string(where); });
    }
  } catch (const toml::parse_error& error) {
    if (typed.starts_with('[')) refuse("{}: {}", where, error.description());
  }
  if (!setting.items) setting.typed = typed;
  return setting;
}

Settings& table_named(ConfigTables& tables, const std::string& name, const std::string& where) {
  if (name.empty() || !tables.contains(name)) {
    refuse("{}: there is no table [{}]{}", where, name, nearest(name, table_names));
  }
  return tables.at(name);
}

}  // namespace

ConfigTables read_config_file(const std::string& path, const job::Params& overrides) {
  ConfigTables tables{{"", Settings(path)}};
  for (const std::string_view name : table_names) {
    tables.emplace(name, Settings(fmt::format("{}: [{}]", path, name)));
  }
  const auto locator = [&path](const std::string& key) -> Locator {
    return [&path, key](const toml::source_region& source) {
      return fmt::format("{}:{}: {}", path, source.begin.line, key);
    };
  };
  for (const auto& [key, node] : parse_file(path)) {
    const std::string name(key.str());
    const std::string line = fmt::format("{}:{}", path, key.source().begin.line);
    if (!node.is_table()) {
      if (tables.contains(name))
        refuse("{0}: {1} must be a table, under the line [{1}]", line, name);
      tables.at("").set(name, setting_of(node, locator(name)));
      continue;
    }
    Settings& table = table_named(tables, name, line);
    table = Settings(fmt::format("{}: [{}]", line, name));
    for (const auto& [inner, value] : *node.as_table()) {
      table.set(std::string(inner.str()),
                setting_of(value, locator(fmt::format("{}.{}", name, inner.str()))));
    }
  }
  for (const auto& [key, typed] : overrides) {
    const std::size_t dot = key.find('.');
    if (dot == std::string::npos) {
      tables.at("").set(key, override_of(key, typed));
    } else {
      table_named(tables, key.substr(0, dot), "--set " + key)
          .set(key.substr(dot + 1), override_of(key, typed));
    }
  }
  return tables;
}

}  // namespace tegula::launcher::train
