#include "job/evaluator.hpp"

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "job/access.hpp"
#include "job/builtins.hpp"
#include "job/operators.hpp"
#include "job/text.hpp"
#include "job/values.hpp"

namespace tegula::job {

using Kind = ExpressionKind;

namespace {

/// Whether a slot holds what it starts with, such as `pi`.
bool is_named_constant(std::size_t slot, const Dynamic& value) {
  if (slot >= named_constants().size()) return false;
  const Dynamic& constant = named_constants()[slot].value;
  if (value.index() != constant.index()) return false;
  const auto bits = [](const Dynamic& real) { return std::bit_cast<Index>(real_of(real)); };
  return value.as<None>() != nullptr || bits(value) == bits(constant);
}

}  // namespace

Evaluator::Evaluator(const Program& program) : names_(program.variables) {
  for (const NamedConstant& constant : named_constants()) variables_.emplace_back(constant.value);
  variables_.resize(program.variables.size());
}

void Evaluator::move_to(Position position) {
  position_ = position;
  set_origin(position + 1);
}

Dynamic Evaluator::evaluate(const Expression& expression) {
  switch (expression.kind) {
    case Kind::constant:
      return expression.constant;
    case Kind::name:
      if (expression.dead_after) return std::move(variable(expression));
      return variable(expression);
    case Kind::list:
    case Kind::tuple:
      return make_sequence(evaluate_operands(expression), expression.kind == Kind::tuple);
    case Kind::unary:
    case Kind::attribute:
      return evaluate_unary(expression);
    case Kind::binary:
    case Kind::in_place:
      return evaluate_binary(expression);
    case Kind::comparison:
      return evaluate_comparison(expression);
    case Kind::logical_not:
      return !holds(expression.operands[0]);
    case Kind::logical_and:
    case Kind::logical_or:
      return evaluate_logical(expression);
    case Kind::choice:
      return evaluate(expression.operands[holds(expression.operands[0]) ? 1 : 2]);
    case Kind::subscript:
      return evaluate_subscript(expression);
    case Kind::slice:
      return evaluate_slice(expression);
    case Kind::call:
      return evaluate_call(expression);
    case Kind::text:
      return evaluate_text(expression);
    case Kind::field:
      return evaluate_field(expression);
  }
  fail("internal error: an expression has no kind");
}

bool Evaluator::holds(const Expression& condition) {
  const Dynamic value = evaluate(condition);
  move_to(condition.position);
  return truth_of(value);
}

Items Evaluator::items_of(const Expression& expression) {
  if (expression.kind == Kind::call && expression.name == "range" && expression.keywords.empty()) {
    return Items(Range::from_arguments(evaluate_operands(expression)));
  }
  Dynamic whole = evaluate(expression);
  move_to(expression.position);
  return Items(std::move(whole));
}

Dynamic Evaluator::next_of(Items& items, Position position) {
  move_to(position);
  return items.next();
}

void Evaluator::assign(const Expression& target, Dynamic value) {
  if (target.kind == Kind::name) {
    if (!target.dead_after) variables_[target.slot] = std::move(value);
    return;
  }
  move_to(target.position);
  Items items(std::move(value));
  if (items.left() != std::ssize(target.operands)) {
    refuse("{} values cannot be given to {} names", items.left(), target.operands.size());
  }
  for (const Expression& item : target.operands) assign(item, items.next());
}

void Evaluator::drop(const Slots& slots) {
  for (const Slot slot : slots) variables_[slot].reset();
}

std::map<std::string, Dynamic> Evaluator::variables() const {
  std::map<std::string, Dynamic> values;
  for (std::size_t slot = 0; slot < variables_.size(); ++slot) {
    const std::optional<Dynamic>& value = variables_[slot];
    if (value && !is_named_constant(slot, *value)) values.emplace(names_[slot], *value);
  }
  return values;
}

void Evaluator::restore(std::map<std::string, Dynamic> values) {
  for (std::size_t slot = 0; slot < variables_.size(); ++slot) {
    const auto found = values.find(names_[slot]);
    if (found != values.end()) variables_[slot] = std::move(found->second);
  }
}

Dynamic& Evaluator::variable(const Expression& name) {
  std::optional<Dynamic>& value = variables_[name.slot];
  if (value) return *value;
  move_to(name.position);
  refuse("'{}' has no value yet: no line that assigns it has run", name.name);
}

std::vector<Dynamic> Evaluator::evaluate_operands(const Expression& expression) {
  std::vector<Dynamic> values;
  values.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) values.push_back(evaluate(operand));
  move_to(expression.position);
  return values;
}

Dynamic Evaluator::evaluate_unary(const Expression& expression) {
  Dynamic operand = evaluate(expression.operands[0]);
  move_to(expression.position);
  if (expression.kind == Kind::attribute) return attribute(std::move(operand), expression.name);
  return apply_unary(expression.operators[0], std::move(operand));
}

Dynamic Evaluator::evaluate_binary(const Expression& expression) {
  Dynamic left = evaluate(expression.operands[0]);
  Dynamic right = evaluate(expression.operands[1]);
  move_to(expression.position);
  const auto apply = expression.kind == Kind::in_place ? apply_in_place : apply_binary;
  return apply(expression.operators[0], std::move(left), std::move(right));
}

Dynamic Evaluator::evaluate_comparison(const Expression& comparison) {
  Dynamic left = evaluate(comparison.operands[0]);
  for (std::size_t i = 0;; ++i) {
    const Operator op = comparison.operators[i];
    Dynamic right = evaluate(comparison.operands[i + 1]);
    move_to(comparison.position);
    if (i + 1 == comparison.operators.size()) {
      return apply_binary(op, std::move(left), std::move(right));
    }
    Dynamic outcome = apply_binary(op, std::exchange(left, right), right);
    if (!truth_of(outcome)) return outcome;
  }
}

Dynamic Evaluator::evaluate_logical(const Expression& expression) {
  Dynamic left = evaluate(expression.operands[0]);
  move_to(expression.position);
  if (truth_of(left) == (expression.kind == Kind::logical_or)) return left;
  return evaluate(expression.operands[1]);
}

Dynamic Evaluator::evaluate_subscript(const Expression& expression) {
  const Expression& owner = expression.operands[0];
  if (owner.kind != Kind::name) {
    std::vector<Dynamic> operands = evaluate_operands(expression);
    return subscript(std::move(operands[0]), std::move(operands[1]));
  }
  // The key comes first, so that a list can be looked into where it lies, without a copy.
  Dynamic key = evaluate(expression.operands[1]);
  move_to(expression.position);
  if (owner.dead_after || is_tensor(variable(owner))) {
    return subscript(evaluate(owner), std::move(key));
  }
  return plain_subscript(variable(owner), std::move(key));
}

Dynamic Evaluator::evaluate_slice(const Expression& slice) {
  std::vector<Dynamic> bounds = evaluate_operands(slice);
  const auto bound = [&](std::size_t i) -> std::optional<Index> {
    if (bounds[i].as<None>() != nullptr) return std::nullopt;
    return index_from(std::move(bounds[i]), "slice");
  };
  return SliceLiteral{bound(0), bound(1), bound(2)};
}

Dynamic Evaluator::evaluate_call(const Expression& call) {
  // A copy of the list would make `while i < len(items)` quadratic.
  if (call.operands.size() == 1 && call.operands[0].kind == Kind::name && call.name == "len") {
    const Expression& owner = call.operands[0];
    const auto* list = variable(owner).as<Sequence>();
    if (list != nullptr && !owner.dead_after) return std::ssize(list->items);
  }
  std::vector<Dynamic> arguments = evaluate_operands(call);
  const std::size_t positional = arguments.size() - call.keywords.size();
  Keywords keywords;
  keywords.reserve(call.keywords.size());
  for (const std::string& keyword : call.keywords) {
    keywords.emplace_back(keyword, std::move(arguments[positional + keywords.size()]));
  }
  arguments.resize(positional);
  const bool in_table =
      call.builtin == nullptr || (call.function != nullptr && is_call_on_tensor(arguments));
  return (in_table ? call.function : call.builtin)->call(std::move(arguments), std::move(keywords));
}

Dynamic Evaluator::evaluate_text(const Expression& text) {
  std::string joined;
  for (const Dynamic& part : evaluate_operands(text)) joined += *part.as<std::string>();
  require_length(static_cast<double>(joined.size()));
  return joined;
}

Dynamic Evaluator::evaluate_field(const Expression& field) {
  std::vector<Dynamic> operands = evaluate_operands(field);
  Dynamic& value = operands[0];
  if (!field.name.empty()) {
    value = text_of(std::move(value), field.name == "r" ? Quoting::quoted : Quoting::bare);
  }
  return format_value(std::move(value), *operands[1].as<std::string>());
}

}  // namespace tegula::job
