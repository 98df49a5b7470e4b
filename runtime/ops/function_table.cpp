#include "ops/function_table.hpp"

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "ops/other_keywords.hpp"

namespace tegula {
namespace {

using FamilyList = std::vector<std::pair<std::string, void (*)(FunctionList&)>>;

FamilyList& families() {
  static FamilyList list;
  return list;
}

Dynamic parse_default(std::string_view text) {
  if (text == "None") return None{};
  if (text == "True" || text == "False") return text == "True";
  if (text.front() == '"' || text.front() == '\'') {
    return std::string(text.substr(1, text.size() - 2));
  }
  Index whole = 0;
  if (std::from_chars(text.begin(), text.end(), whole).ptr == text.end()) return whole;
  double real = 0;
  ensure(std::from_chars(text.begin(), text.end(), real).ptr == text.end(), "a default parses");
  return real;
}

Parameter parse_parameter(std::string_view text) {
  if (text.front() == '*') return {std::string(text.substr(1)), std::nullopt, true};
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return {std::string(text), std::nullopt};
  return {std::string(text.substr(0, equals)), parse_default(text.substr(equals + 1))};
}

/// How many parameters can be given by position before a `*rest`.
std::size_t named_positions(const Function& function) {
  const auto& all = function.parameters;
  const auto rest = std::find_if(all.begin(), all.end(), [](auto& p) { return p.takes_rest; });
  return static_cast<std::size_t>(rest - all.begin());
}

std::size_t position_of(const Function& function, const std::string& keyword) {
  std::vector<std::string_view> known;
  for (const Parameter& parameter : function.parameters) {
    if (parameter.name == keyword && !parameter.takes_rest) return known.size();
    if (takes_other_keywords(parameter)) return known.size();
    known.emplace_back(parameter.name);
  }
  refuse("{}: there is no argument '{}' in {}{}", function.name, keyword, function.signature,
         suggestion(keyword, known));
}

std::vector<Function> gather_functions() {
  std::vector<Function> all;
  for (const auto& [title, list_functions] : families()) {
    FunctionList list;
    list_functions(list);
    for (Function& function : list.functions) {
      function.family = title;
      all.push_back(std::move(function));
    }
  }
  std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.name < b.name; });
  const auto same_name = [](auto& a, auto& b) { return a.name == b.name; };
  ensure(std::adjacent_find(all.begin(), all.end(), same_name) == all.end(),
         "functions' names differ");
  return all;
}

}  // namespace

void Function::check_call(std::size_t positional, const std::vector<std::string>& keywords) const {
  const std::size_t positions = named_positions(*this);
  if (positional > positions && positions == parameters.size()) {
    refuse("{}: {} arguments are too many for {}", name, positional, signature);
  }
  std::vector<bool> given(parameters.size());
  std::fill_n(given.begin(), std::min(positional, positions), true);
  for (const std::string& keyword : keywords) {
    const std::size_t position = position_of(*this, keyword);
    if (given[position]) refuse("{}: argument '{}' is given twice", name, keyword);
    given[position] = !parameters[position].takes_rest;
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!given[i] && !parameters[i].fallback && !parameters[i].takes_rest) {
      refuse("{}: argument '{}' is missing from {}", name, parameters[i].name, signature);
    }
  }
}

Dynamic Function::call(std::vector<Dynamic> positional, Keywords keywords) const {
  std::vector<std::string> names;
  names.reserve(keywords.size());
  for (const auto& keyword : keywords) names.push_back(keyword.first);
  check_call(positional.size(), names);

  const std::size_t positions = named_positions(*this);
  std::vector<Dynamic> bound;
  bound.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    bound.push_back(parameter.takes_rest ? Sequence{{}, true}
                                         : parameter.fallback.value_or(None{}));
  }
  for (std::size_t i = 0; i < positional.size(); ++i) {
    if (i < positions) {
      bound[i] = std::move(positional[i]);
    } else {
      bound[positions].as<Sequence>()->items.push_back(std::move(positional[i]));
    }
  }
  for (auto& keyword : keywords) {
    const std::size_t position = position_of(*this, keyword.first);
    if (!parameters[position].takes_rest) {
      bound[position] = std::exchange(keyword.second, None{});
      continue;
    }
    Sequence pair{{keyword.first, std::exchange(keyword.second, None{})}, true};
    bound[position].as<Sequence>()->items.emplace_back(std::move(pair));
  }
  return body(*this, bound);
}

Function& FunctionList::declare(std::string_view signature, std::string_view summary,
                                std::vector<std::string> examples, std::size_t parameter_count) {
  Function& function = functions.emplace_back();
  const std::size_t open = signature.find('(');
  function.name = signature.substr(0, open);
  function.signature = signature;
  function.summary = summary;
  function.examples = std::move(examples);
  std::string_view rest = signature.substr(open + 1, signature.size() - open - 2);
  while (!rest.empty()) {
    const std::size_t comma = std::min(rest.find(", "), rest.size());
    function.parameters.push_back(parse_parameter(rest.substr(0, comma)));
    rest.remove_prefix(std::min(comma + 2, rest.size()));
  }
  if (function.parameters.size() != parameter_count) {
    fail("internal error: the body of {} takes {} parameters", signature, parameter_count);
  }
  return function;
}

Family::Family(std::string_view title, void (*list_functions)(FunctionList&)) {
  families().emplace_back(title, list_functions);
}

const std::vector<Function>& all_functions() {
  static const std::vector<Function> all = gather_functions();
  return all;
}

const Function* find_function(std::string_view name) {
  const auto& all = all_functions();
  const auto found = std::lower_bound(
      all.begin(), all.end(), name, [](const Function& f, auto wanted) { return f.name < wanted; });
  return found != all.end() && found->name == name ? &*found : nullptr;
}

}  // namespace tegula
