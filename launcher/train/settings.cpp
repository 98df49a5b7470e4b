#include "launcher/train/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "job/parser.hpp"
#include "job/text.hpp"

namespace tegula::launcher::train {
namespace {

using job::Expression;
using job::ExpressionKind;

std::optional<double> number_in(const Setting& setting) {
  if (const auto* whole = setting.value.as<Index>()) return static_cast<double>(*whole);
  if (const auto* real = setting.value.as<double>()) return *real;
  return std::nullopt;
}

double read_number(const Setting& setting, Range range) {
  const std::optional<double> number = number_in(setting);
  if (!number || !std::isfinite(*number) || !range.holds(*number)) {
    setting.refuse_value(range.description);
  }
  return *number;
}

/// As in `checkpoint_every = 1e4`.
std::optional<Index> whole_number_in(const Setting& setting) {
  constexpr double largest_exact = 0x1p53;
  if (const auto* whole = setting.value.as<Index>()) return *whole;
  const auto* real = setting.value.as<double>();
  if (real == nullptr || std::trunc(*real) != *real || std::abs(*real) > largest_exact) return {};
  return static_cast<Index>(*real);
}

Index read_count(const Setting& setting, Index least) {
  const std::optional<Index> count = whole_number_in(setting);
  if (!count || *count < least) {
    setting.refuse_value(fmt::format("a whole number, {} or more", least));
  }
  return *count;
}

Setting argument_of(const Expression& expression, const std::string& where) {
  Setting setting{where};
  const ExpressionKind kind = expression.kind;
  if (kind == ExpressionKind::constant) {
    setting.value = expression.constant;
  } else if (kind == ExpressionKind::name) {
    // TOML's own spellings of truth, and words that would need quotes inside quotes.
    const std::string& name = expression.name;
    setting.value = name == "true" || name == "false" ? Dynamic(name == "true") : Dynamic(name);
  } else if (kind == ExpressionKind::list || kind == ExpressionKind::tuple) {
    setting.items.emplace();
    for (const Expression& item : expression.operands) {
      setting.items->push_back(argument_of(item, where));
    }
  } else if (kind == ExpressionKind::unary && expression.operators[0] == job::Operator::negative) {
    setting.value = -read_number(argument_of(expression.operands[0], where), any_number);
  } else {
    refuse("{}: an argument must be a plain value, such as 3, 0.1, false or (3, 5)", where);
  }
  return setting;
}

Expression parse_call(const Setting& call) {
  std::string text = call.text();
  text.erase(0, text.find_first_not_of(" \t\n"));
  std::vector<job::Statement> statements;
  try {
    statements = job::parse(text, "").body.statements;
  } catch (const Error& error) {
    // Drops the place within the text, which the caret shows.
    const std::string_view message = error.what();
    refuse("{}: {}", call.where, message.substr(message.find(": ") + 2));
  }
  if (statements.size() == 1 && statements[0].kind == job::StatementKind::evaluate) {
    const Expression& whole = statements[0].expressions[0];
    if (whole.kind == ExpressionKind::call || whole.kind == ExpressionKind::name) return whole;
  }
  call.refuse_value("one name, with its arguments in brackets");
}

}  // namespace

std::string Setting::spelling() const {
  if (items) {
    std::vector<std::string> parts;
    for (const Setting& item : *items) parts.push_back(item.spelling());
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  if (const auto* truth = value.as<bool>()) return *truth ? "true" : "false";
  const std::optional<Index> whole = whole_number_in(*this);
  return whole ? std::to_string(*whole) : job::text_of(value);
}

std::string Setting::text() const {
  if (const auto* held = value.as<std::string>()) return *held;
  if (!typed) refuse_value("text in quotes");
  return *typed;
}

void Setting::refuse_value(std::string_view expected) const {
  const std::string_view quote = value.as<std::string>() != nullptr ? "\"" : "";
  refuse("{0}: expected {1}, not {2}{3:.200}{2}", where, expected, quote, spelling());
}

std::string nearest(std::string_view typed, const Names& known) {
  if (known.empty()) return "; it takes none";
  std::string hint = suggestion(typed, known);
  return hint.empty() ? fmt::format("; there are {}", fmt::join(known, ", ")) : hint;
}

Settings Settings::of_call(const Setting& call) {
  const Expression whole = parse_call(call);
  Settings arguments(fmt::format("{}: {}", call.where, call.text()));
  arguments.callee_ = whole.name;
  const std::size_t positional = whole.operands.size() - whole.keywords.size();
  for (std::size_t i = 0; i < whole.operands.size(); ++i) {
    Setting argument = argument_of(whole.operands[i], arguments.where_);
    if (i < positional) {
      arguments.positional_.push_back(std::move(argument));
      continue;
    }
    const std::string& key = whole.keywords[i - positional];
    if (arguments.has(key)) refuse("{}: {} is given twice", arguments.where_, key);
    argument.where += ": " + key;
    arguments.set(key, std::move(argument));
  }
  return arguments;
}

void Settings::expect(const Names& keys) {
  for (const auto& [key, setting] : named_) {
    if (std::find(keys.begin(), keys.end(), key) != keys.end()) continue;
    refuse("{}: there is no such {}{}", setting.where, callee_.empty() ? "key" : "argument",
           nearest(key, keys));
  }
  if (positional_.size() > keys.size()) {
    refuse("{}: too many arguments for {}({})", where_, callee_, fmt::join(keys, ", "));
  }
  auto next_key = keys.begin();
  for (Setting& argument : std::exchange(positional_, {})) {
    const std::string key(*next_key++);
    if (has(key)) refuse("{}: {} is given twice", where_, key);
    argument.where += ": " + key;
    set(key, std::move(argument));
  }
}

void Settings::rethrow_here(const Error& error) const {
  const auto names_its_place = [&error](const auto& named) {
    return std::string_view(error.what()).starts_with(named.second.where);
  };
  if (std::string_view(error.what()).starts_with(where_) ||
      std::any_of(named_.begin(), named_.end(), names_its_place)) {
    throw error;
  }
  throw Error(error.kind(), fmt::format("{}: {}", where_, error.what()));
}

const Setting& Settings::at(const std::string& key) {
  if (!has(key)) refuse("{}: {} is missing", where_, key);
  return named_.at(key);
}

template <class Value, class Read>
Value Settings::get(const std::string& key, const std::optional<Value>& fallback,
                    const Read& read) {
  if (fallback && !has(key)) return *fallback;
  Value value = read(at(key));
  if (value == fallback) defaulted_.push_back(key);
  return value;
}

Index Settings::count(const std::string& key, std::optional<Index> fallback, Index least) {
  return get(key, fallback, [least](const Setting& given) { return read_count(given, least); });
}

Shape Settings::counts(const std::string& key, std::size_t size, const Shape& fallback,
                       Index least) {
  const auto read = [size, least](const Setting& given) {
    if (!given.items) return Shape(size, read_count(given, least));
    if (given.items->size() != size) given.refuse_value(fmt::format("{} numbers, or one", size));
    Shape all;
    for (const Setting& item : *given.items) all.push_back(read_count(item, least));
    return all;
  };
  return get(key, fallback.empty() ? std::nullopt : std::optional(fallback), read);
}

double Settings::number(const std::string& key, Range range, std::optional<double> fallback) {
  return get(key, fallback, [range](const Setting& given) { return read_number(given, range); });
}

std::vector<double> Settings::numbers(const std::string& key, Range range,
                                      const std::vector<double>& fallback) {
  return get(key, std::optional(fallback), [&](const Setting& given) {
    if (!given.items || given.items->size() != fallback.size()) {
      given.refuse_value(fmt::format("a list of {} numbers", fallback.size()));
    }
    std::vector<double> all;
    for (const Setting& item : *given.items) all.push_back(read_number(item, range));
    return all;
  });
}

bool Settings::flag(const std::string& key, bool fallback) {
  return get(key, std::optional(fallback), [](const Setting& given) {
    if (given.value.as<bool>() == nullptr) given.refuse_value("true or false");
    return *given.value.as<bool>();
  });
}

std::string Settings::text(const std::string& key, const std::optional<std::string>& fallback) {
  return get(key, fallback, [](const Setting& given) {
    if (given.text().empty()) refuse("{}: is empty", given.where);
    return given.text();
  });
}

std::string Settings::choice(const std::string& key, const Names& known) {
  std::string chosen = text(key, std::string(known.front()));
  if (std::find(known.begin(), known.end(), chosen) == known.end()) {
    refuse("{}: it cannot be '{}'{}", at(key).where, chosen, nearest(chosen, known));
  }
  return chosen;
}

std::map<std::string, std::string> Settings::spellings() const {
  std::map<std::string, std::string> all;
  for (const auto& [key, setting] : named_) all[key] = setting.spelling();
  for (const std::string& key : defaulted_) all.erase(key);
  return all;
}

std::string Settings::call_spelling() const {
  std::vector<std::string> parts;
  for (const auto& [key, spelling] : spellings()) {
    parts.push_back(fmt::format("{}={}", key, spelling));
  }
  return fmt::format("{}({})", callee_, fmt::join(parts, ", "));
}

}  // namespace tegula::launcher::train
