#include "job/builtins.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/fail.hpp"
#include "job/arithmetic.hpp"
#include "job/items.hpp"
#include "job/literals.hpp"
#include "job/operators.hpp"
#include "job/text.hpp"
#include "job/values.hpp"

namespace tegula::job {
namespace {

using Values = std::vector<Dynamic>;

Dynamic number_from(Dynamic value, std::string_view function) {
  value = plain(std::move(value), function);
  if (!is_number(value)) refuse("{}: needs a number, not {}", function, describe(value));
  return value;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\n\r";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

Dynamic to_int(Dynamic value) {
  if (const auto* text = value.as<std::string>()) {
    if (const std::optional<Index> whole = read_whole_number(trimmed(*text))) return *whole;
    refuse("int: \"{}\" is not a whole number that fits 64 bits", *text);
  }
  value = number_from(std::move(value), "int");
  return is_whole(value) ? whole_of(value) : truncate(real_of(value));
}

Dynamic to_float(Dynamic value) {
  if (const auto* text = value.as<std::string>()) {
    if (const std::optional<double> real = read_real_number(trimmed(*text))) return *real;
    refuse("float: \"{}\" is not a number", *text);
  }
  const auto* tensor = value.as<Tensor>();
  if (tensor != nullptr && tensor->size() == 1) return tensor->item().as<double>();
  return real_of(number_from(std::move(value), "float"));
}

Dynamic absolute(Dynamic value) {
  value = number_from(std::move(value), "abs");
  if (!is_whole(value)) return std::fabs(real_of(value));
  return apply_unary(whole_of(value) < 0 ? Operator::negative : Operator::positive, value);
}

Dynamic rounded(Dynamic value, std::optional<Index> digits) {
  value = round_to_digits(number_from(std::move(value), "round"), digits.value_or(0));
  return digits ? value : to_int(value);
}

Dynamic extreme(Operator beats, Dynamic first, Values others) {
  if (others.empty()) {
    others = Items(std::move(first)).remaining();
    if (others.empty()) refuse("{}: the list is empty", beats == Operator::less ? "min" : "max");
  } else {
    others.insert(others.begin(), std::move(first));
  }
  std::size_t best = 0;
  for (std::size_t i = 1; i < others.size(); ++i) {
    if (truth_of(apply_binary(beats, others[i], others[best]))) best = i;
  }
  return std::move(others[best]);
}

Dynamic total(Dynamic whole, Dynamic sum) {
  for (Items items(std::move(whole)); items.left() > 0;) {
    sum = apply_binary(Operator::add, std::move(sum), items.next());
  }
  return sum;
}

Dynamic range(Dynamic first, Dynamic stop, Dynamic step) {
  Values arguments{std::move(first), std::move(stop), std::move(step)};
  while (arguments.size() > 1 && arguments.back().as<None>() != nullptr) arguments.pop_back();
  return Sequence{Items(Range::from_arguments(std::move(arguments))).remaining()};
}

/// A tuple of each one's first item, then one of the second items, until the shortest ends.
Dynamic in_step(std::vector<Items> sources) {
  const auto is_spent = [](const Items& items) { return items.left() == 0; };
  Values rows;
  while (!sources.empty() && std::none_of(sources.begin(), sources.end(), is_spent)) {
    require_length(static_cast<double>(rows.size() + 1));
    Sequence row{{}, true};
    for (Items& source : sources) row.items.push_back(source.next());
    rows.emplace_back(std::move(row));
  }
  return make_sequence(std::move(rows), false);
}

Dynamic zip(Values wholes) {
  std::vector<Items> sources;
  for (Dynamic& whole : wholes) sources.emplace_back(std::move(whole));
  return in_step(std::move(sources));
}

Dynamic enumerate(Dynamic whole, Index start) {
  std::vector<Items> sources;
  sources.emplace_back(Range::between(start, INT64_MAX, 1));
  sources.emplace_back(std::move(whole));
  return in_step(std::move(sources));
}

void print_values(Values values, const std::string& separator, const std::string& end) {
  detail::Printout printout;
  for (Dynamic& value : values) {
    if (&value != values.data()) printout.add(separator);
    append_text(printout, std::move(value));
  }
  printout.add(end);
  printout.write();
}

void list_conversions(FunctionList& list) {
  list.add("int(x)", "A number, string or one-element tensor as a whole number.", {}, to_int);
  list.add("float(x)", "A number, string or one-element tensor as a float.", {}, to_float);
  list.add("bool(x)", "Whether a value counts as true.", {},
           [](const Dynamic& x) -> Dynamic { return truth_of(x); });
  list.add("str(x)", "The text that `print` would show.", {},
           [](Dynamic x) -> Dynamic { return text_of(std::move(x)); });
  list.add("list(items)", "The items as a list.", {}, [](Dynamic x) -> Dynamic {
    return Sequence{Items(std::move(x)).remaining(), false};
  });
  list.add("tuple(items)", "The items as a tuple.", {}, [](Dynamic x) -> Dynamic {
    return Sequence{Items(std::move(x)).remaining(), true};
  });
}

void list_sequence_functions(FunctionList& list) {
  list.add("len(x)", "The length of a list, tuple or string, or of a tensor's first axis.", {},
           [](Dynamic x) -> Dynamic { return Items(std::move(x)).left(); });
  list.add("range(start, stop=None, step=None)", "Whole numbers; `range(n)` counts from 0.", {},
           range);
  list.add("enumerate(items, start=0)", "Pairs of a count and an item.", {}, enumerate);
  list.add("zip(*lists)", "Tuples of the lists' items, until the shortest ends.", {}, zip);
}

void list_plain_forms(FunctionList& list) {
  list.add("abs(x)", "On a plain number, its magnitude.", {}, absolute);
  list.add("round(x, ndigits=None)", "On one number, Python's rounding.", {}, rounded);
  list.add("sum(items, start=0)", "On a list or tuple, its items added in order.", {}, total);
  list.add("min(first, *others)", "On a list or on several numbers, the least.", {},
           [](Dynamic x, Values more) {
             return extreme(Operator::less, std::move(x), std::move(more));
           });
  list.add("max(first, *others)", "On a list or on several numbers, the greatest.", {},
           [](Dynamic x, Values more) {
             return extreme(Operator::greater, std::move(x), std::move(more));
           });
}

std::vector<Function> gather_builtins() {
  FunctionList list;
  list.add("print(*values, sep=' ', end='\n')",
           "Waits for all earlier work, then writes the values to standard output.", {},
           print_values);
  list.functions.back().signature = R"(print(*values, sep=' ', end='\n'))";
  list.add("param(name, default=None)",
           "The value given with `--set NAME=VALUE`. Without a default it must be given.", {},
           [](const Dynamic&, const Dynamic&) -> Dynamic {
             fail("internal error: a param was not replaced");
           });
  list_conversions(list);
  list_sequence_functions(list);
  list_plain_forms(list);
  for (Function& function : list.functions) function.family = "Built into the language";
  return std::move(list.functions);
}

}  // namespace

std::span<const NamedConstant> named_constants() {
  static const std::array<NamedConstant, 5> constants{{
      {"nan", std::numeric_limits<double>::quiet_NaN()},
      {"inf", std::numeric_limits<double>::infinity()},
      {"pi", std::numbers::pi},
      {"e", std::numbers::e},
      {"newaxis", None{}},
  }};
  return constants;
}

const std::vector<Function>& all_builtins() {
  static const std::vector<Function> all = gather_builtins();
  return all;
}

const Function* find_builtin(std::string_view name) {
  for (const Function& function : all_builtins()) {
    if (function.name == name) return &function;
  }
  return nullptr;
}

bool is_call_on_tensor(const std::vector<Dynamic>& arguments) {
  const auto* first = arguments.front().as<Tensor>();
  return first != nullptr && (arguments.size() == 1 || first->ndim() > 0);
}

}  // namespace tegula::job
