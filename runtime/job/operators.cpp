#include "job/operators.hpp"

#include <algorithm>
#include <compare>
#include <iterator>

#include "base/fail.hpp"
#include "job/arithmetic.hpp"
#include "job/items.hpp"
#include "job/values.hpp"

namespace tegula::job {
namespace {

const Function& function_of(Operator op) {
  static const auto functions = [] {
    std::array<const Function*, operator_facts.size()> found{};
    for (std::size_t i = 0; i < found.size(); ++i)
      found[i] = find_function(operator_facts[i].function);
    return found;
  }();
  const Function* function = functions[static_cast<std::size_t>(op)];
  return function != nullptr ? *function : table_function(facts_of(op).function);
}

[[noreturn]] void refuse_operands(Operator op, const Dynamic& left, const Dynamic& right) {
  const bool formats = op == Operator::remainder && left.as<std::string>() != nullptr;
  refuse("'{}' does not apply to {} and {}{}", facts_of(op).symbol, describe(left), describe(right),
         formats ? "; use an f-string" : "");
}

/// Both lists, or both tuples.
bool are_like_sequences(const Dynamic& left, const Dynamic& right) {
  const auto* a = left.as<Sequence>();
  const auto* b = right.as<Sequence>();
  return a != nullptr && b != nullptr && a->is_tuple == b->is_tuple;
}

/// A long double holds every whole number and every float exactly.
long double exact_value(const Dynamic& number) {
  return is_whole(number) ? static_cast<long double>(whole_of(number)) : real_of(number);
}

bool are_equal(const Dynamic& left, const Dynamic& right) {
  if (is_tensor(left) || is_tensor(right)) {
    return truth_of(apply_binary(Operator::equal, left, right));
  }
  if (is_number(left) && is_number(right)) return exact_value(left) == exact_value(right);
  if (left.index() != right.index()) return false;
  if (const auto* text = left.as<std::string>()) return *text == *right.as<std::string>();
  if (left.as<Sequence>() == nullptr) return true;
  const auto& a = left.as<Sequence>()->items;
  const auto& b = right.as<Sequence>()->items;
  return are_like_sequences(left, right) &&
         std::equal(a.begin(), a.end(), b.begin(), b.end(), are_equal);
}

template <class T>
bool holds(Operator op, const T& a, const T& b) {
  if (op == Operator::less) return a < b;
  if (op == Operator::less_equal) return a <= b;
  return op == Operator::greater ? a > b : a >= b;
}

bool are_ordered(Operator op, const Dynamic& left, const Dynamic& right) {
  if (is_number(left) && is_number(right)) return holds(op, exact_value(left), exact_value(right));
  if (left.as<std::string>() != nullptr && right.as<std::string>() != nullptr) {
    return holds(op, *left.as<std::string>(), *right.as<std::string>());
  }
  if (!are_like_sequences(left, right)) refuse_operands(op, left, right);
  const auto& a = left.as<Sequence>()->items;
  const auto& b = right.as<Sequence>()->items;
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end(), are_equal);
  if (in_a == a.end() || in_b == b.end()) return holds(op, a.size(), b.size());
  return truth_of(apply_binary(op, *in_a, *in_b));
}

bool contains(const Dynamic& whole, const Dynamic& part) {
  if (const auto* sequence = whole.as<Sequence>()) {
    return std::any_of(sequence->items.begin(), sequence->items.end(),
                       [&](const Dynamic& item) { return are_equal(part, item); });
  }
  if (whole.as<std::string>() == nullptr || part.as<std::string>() == nullptr) {
    refuse_operands(Operator::in, part, whole);
  }
  return whole.as<std::string>()->find(*part.as<std::string>()) != std::string::npos;
}

bool compare(Operator op, const Dynamic& left, const Dynamic& right) {
  switch (op) {
    case Operator::equal:
    case Operator::not_equal:
      return are_equal(left, right) == (op == Operator::equal);
    case Operator::in:
    case Operator::not_in:
      return contains(right, left) == (op == Operator::in);
    case Operator::is:
    case Operator::is_not:
      return (left.index() == right.index() && are_equal(left, right)) == (op == Operator::is);
    default:
      return are_ordered(op, left, right);
  }
}

template <class Container>
void append(Container& front, Container back) {
  require_length(static_cast<double>(front.size() + back.size()));
  front.insert(front.end(), std::make_move_iterator(back.begin()),
               std::make_move_iterator(back.end()));
}

template <class Container>
void repeat(Container& items, Index times) {
  require_length(static_cast<double>(items.size()) * static_cast<double>(times));
  const Container once = std::exchange(items, {});
  for (; times > 0 && !once.empty(); --times) items.insert(items.end(), once.begin(), once.end());
}

/// `+` and `*` on strings, lists and tuples.
Dynamic join_or_repeat(Operator op, Dynamic left, Dynamic right) {
  if (op == Operator::multiply && is_whole(left)) std::swap(left, right);
  auto* text = left.as<std::string>();
  auto* sequence = left.as<Sequence>();
  const bool repeats = op == Operator::multiply && is_whole(right);
  if (repeats && text != nullptr) {
    repeat(*text, whole_of(right));
  } else if (repeats && sequence != nullptr) {
    repeat(sequence->items, whole_of(right));
  } else if (op == Operator::add && text != nullptr && right.as<std::string>() != nullptr) {
    append(*text, std::move(*right.as<std::string>()));
  } else if (op == Operator::add && are_like_sequences(left, right)) {
    append(sequence->items, std::move(right.as<Sequence>()->items));
  } else {
    refuse_operands(op, left, right);
  }
  return left;
}

}  // namespace

Dynamic apply_unary(Operator op, Dynamic operand) {
  if (is_tensor(operand)) return call(function_of(op), std::move(operand));
  if (is_whole(operand)) {
    const Index whole = whole_of(operand);
    if (op != Operator::negative) return op == Operator::invert ? ~whole : whole;
    if (whole == INT64_MIN) fail_overflow();
    return -whole;
  }
  if (!is_number(operand) || op == Operator::invert) {
    refuse("'{}' does not apply to {}", facts_of(op).symbol, describe(operand));
  }
  return op == Operator::negative ? -real_of(operand) : real_of(operand);
}

Dynamic apply_binary(Operator op, Dynamic left, Dynamic right) {
  if ((is_tensor(left) || is_tensor(right)) && op < Operator::in) {
    return call(function_of(op), std::move(left), std::move(right));
  }
  if (op >= Operator::equal) return compare(op, left, right);
  if (!is_number(left) || !is_number(right)) {
    return join_or_repeat(op, std::move(left), std::move(right));
  }
  std::optional<Dynamic> result = compute(op, left, right);
  if (!result) refuse_operands(op, left, right);
  return std::move(*result);
}

Dynamic apply_in_place(Operator op, Dynamic left, Dynamic right) {
  const auto* list = left.as<Sequence>();
  if (op == Operator::add && list != nullptr && !list->is_tuple) {
    right = Sequence{Items(std::move(right)).remaining()};
  }
  return apply_binary(op, std::move(left), std::move(right));
}

}  // namespace tegula::job
