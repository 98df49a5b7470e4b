#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "graph/dynamic.hpp"

namespace tegula::launcher::train {

/// One value of a config.
struct Setting {
  /// "run.toml:7: train.batch", which starts every message about it.
  std::string where;
  Dynamic value{};
  /// Of a list, in place of `value`.
  std::optional<std::vector<Setting>> items{};
  /// What was typed after `--set KEY=`, which serves where text is wanted.
  std::optional<std::string> typed{};

  /// The same for equal values, however they were spelled.
  std::string spelling() const;
  std::string text() const;
  [[noreturn]] void refuse_value(std::string_view expected) const;
};

/// The numbers that a setting may be. They are finite.
struct Range {
  std::string_view description;
  bool (*holds)(double);
};

constexpr Range any_number{"a number", [](double) { return true; }};
constexpr Range positive{"a number above 0", [](double x) { return x > 0; }};
constexpr Range not_negative{"a number, 0 or more", [](double x) { return x >= 0; }};
constexpr Range fraction{"a number from 0 to 1", [](double x) { return x >= 0 && x <= 1; }};
constexpr Range below_one{"a number from 0 to below 1", [](double x) { return x >= 0 && x < 1; }};

using Names = std::vector<std::string_view>;

/// "; did you mean 'lr'?" if one is close, and otherwise a list of them all.
std::string nearest(std::string_view typed, const Names& known);

/// Named values: a table of a config, or the arguments of a call such as "conv2d(32, 3)".
/// A getter refuses a value of the wrong kind, and a missing one unless it has a fallback.
class Settings {
 public:
  explicit Settings(std::string where = {}) : where_(std::move(where)) {}
  /// Reads call text. The brackets may be left out where they would be empty.
  static Settings of_call(const Setting& call);

  const std::string& where() const { return where_; }
  /// The name that was called.
  const std::string& callee() const { return callee_; }

  void set(const std::string& key, Setting setting) { named_[key] = std::move(setting); }
  /// Gives positional arguments these names, and refuses any other key.
  void expect(const Names& keys);

  bool has(const std::string& key) const { return named_.contains(key); }
  const Setting& at(const std::string& key);
  Index count(const std::string& key, std::optional<Index> fallback = {}, Index least = 1);
  /// So many counts, for all of which one may stand.
  Shape counts(const std::string& key, std::size_t size, const Shape& fallback = {},
               Index least = 1);
  double number(const std::string& key, Range range, std::optional<double> fallback = {});
  std::vector<double> numbers(const std::string& key, Range range,
                              const std::vector<double>& fallback);
  bool flag(const std::string& key, bool fallback);
  std::string text(const std::string& key, const std::optional<std::string>& fallback = {});
  /// One of `known`, of which the first is the fallback.
  std::string choice(const std::string& key, const Names& known);

  /// The spellings by key, less those that a getter found equal to its fallback. So a config means
  /// the same whether it states a default or not.
  std::map<std::string, std::string> spellings() const;
  /// "conv2d(kernel_size=3, out_channels=32)", from those.
  std::string call_spelling() const;

  /// Gives what `make` gives. A refusal from the library is made to name these settings' place.
  auto blame(const auto& make) const {
    try {
      return make();
    } catch (const Error& error) {
      rethrow_here(error);
    }
  }

 private:
  [[noreturn]] void rethrow_here(const Error& error) const;
  template <class Value, class Read>
  Value get(const std::string& key, const std::optional<Value>& fallback, const Read& read);

  std::string where_;
  std::string callee_;
  std::vector<Setting> positional_;
  std::map<std::string, Setting> named_;
  std::vector<std::string> defaulted_;
};

/// The entry of a table whose `name` was typed; `kind` is what the table holds.
template <class Table>
const auto& entry_named(const Table& table, std::string_view typed, std::string_view kind,
                        const std::string& where) {
  Names names;
  for (const auto& entry : table) {
    if (entry.name == typed) return entry;
    names.push_back(entry.name);
  }
  refuse("{}: there is no {} '{}'{}", where, kind, typed, nearest(typed, names));
}

/// The entry that a table's key `name` chooses. The table may have its `keys`, and `shared` ones.
template <class Table>
const auto& kind_of_table(const Table& kinds, Settings& table, std::string_view kind, Names shared,
                          const std::optional<std::string>& fallback = {}) {
  if (!table.has("name")) {
    // So that a misspelt `name` is reported as such.
    Names any = shared;
    for (const auto& entry : kinds) any.insert(any.end(), entry.keys.begin(), entry.keys.end());
    std::sort(any.begin(), any.end());
    any.erase(std::unique(any.begin(), any.end()), any.end());
    table.expect(any);
  }
  const std::string name = table.text("name", fallback);
  const auto& entry =
      entry_named(kinds, name, kind, table.has("name") ? table.at("name").where : table.where());
  shared.insert(shared.end(), entry.keys.begin(), entry.keys.end());
  table.expect(shared);
  return entry;
}

}  // namespace tegula::launcher::train
