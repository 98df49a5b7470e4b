#include "job/checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/fail.hpp"
#include "job/access.hpp"
#include "job/builtins.hpp"

namespace tegula::job {
namespace {

using Names = std::vector<std::string_view>;

Names function_names() {
  Names names;
  for (const Function& function : all_functions()) names.emplace_back(function.name);
  for (const Function& function : all_builtins()) names.emplace_back(function.name);
  return names;
}

/// For a name of NumPy's, what does its work here; a near spelling would offer `det` for `dot`.
std::string advice_for(std::string_view name) {
  static const std::unordered_map<std::string_view, std::string_view> ways{
      {"column_stack", "concat(matrices, axis=1) or stack(vectors, axis=1)"},
      {"concatenate", "concat(arrays, axis)"},
      {"dot", "a @ b"},
      {"hstack", "concat(arrays, axis=-1)"},
      {"median", "sort(x), and take its middle"},
      {"permutation", "argsort(uniform([n]))"},
      {"power", "a ** b"},
      {"vstack", "concat(matrices) or stack(vectors)"}};
  const auto way = ways.find(name);
  if (way == ways.end()) return suggestion(name, function_names());
  return fmt::format("; write {}", way->second);
}

bool is_type_name(std::string_view name) {
  for (int i = 0; static_cast<DType>(i) != DType::object; ++i) {
    if (name_of(static_cast<DType>(i)) == name) return true;
  }
  return false;
}

class Checker {
 public:
  Checker(Program& program, const Params& params) : program_(program), params_(params) {
    for (const NamedConstant& constant : named_constants()) assign(std::string(constant.name));
  }

  void run() {
    try {
      check(program_.body);
    } catch (const Error& error) {
      program_.source.refuse_at(position_, error.what());
    }
    const Names known(param_names_.begin(), param_names_.end());
    for (const auto& [name, text] : params_) {
      if (param_names_.contains(name)) continue;
      std::string hint = suggestion(name, known);
      if (hint.empty() && !known.empty()) hint = fmt::format("; it has {}", fmt::join(known, ", "));
      refuse("--set: {} has no param '{}'{}", program_.source.file_name(), name, hint);
    }
  }

 private:
  Slot assign(const std::string& name) {
    const auto [entry, is_new] = slots_.emplace(name, program_.variables.size());
    if (is_new) program_.variables.push_back(name);
    assigned_.resize(program_.variables.size());
    assigned_[entry->second] = true;
    return entry->second;
  }

  bool may_be_assigned(const std::string& name) const {
    const auto entry = slots_.find(name);
    return entry != slots_.end() && entry->second < assigned_.size() && assigned_[entry->second];
  }

  void assign(Expression& target) {
    if (target.kind == ExpressionKind::name) target.slot = assign(target.name);
    for (Expression& item : target.operands) assign(item);
  }

  void assign_targets(Statement& statement) {
    if (statement.kind != StatementKind::assign && statement.kind != StatementKind::for_loop)
      return;
    for (std::size_t i = 1; i < statement.expressions.size(); ++i) assign(statement.expressions[i]);
  }

  /// What one round of a loop assigns, the next may read anywhere.
  void assign_all_within(Statement& statement) {
    assign_targets(statement);
    for (Block& block : statement.blocks) {
      for (Statement& inner : block.statements) assign_all_within(inner);
    }
  }

  void check(Block& block) {
    for (Statement& statement : block.statements) check(statement);
  }

  void check(Statement& statement) {
    if (statement.kind == StatementKind::assign || statement.kind == StatementKind::for_loop) {
      check(statement.expressions[0]);
    } else {
      for (Expression& expression : statement.expressions) check(expression);
    }
    if (statement.kind == StatementKind::branch) return check_alternatives(statement.blocks);
    assign_all_within(statement);
    for (Block& body : statement.blocks) check(body);
  }

  void check_alternatives(std::vector<Block>& blocks) {
    const std::vector<bool> before = assigned_;
    std::vector<bool> after = before;
    for (Block& block : blocks) {
      assigned_ = before;
      check(block);
      after.resize(program_.variables.size());
      for (std::size_t i = 0; i < assigned_.size(); ++i) after[i] = after[i] || assigned_[i];
    }
    assigned_ = std::move(after);
  }

  void check(Expression& expression) {
    position_ = expression.position;
    if (expression.kind == ExpressionKind::name) check_name(expression);
    if (expression.kind == ExpressionKind::call) check_call(expression);
    for (Expression& operand : expression.operands) check(operand);
    position_ = expression.position;
    if (expression.kind == ExpressionKind::attribute) require_attribute(expression.name);
    if (expression.kind == ExpressionKind::call && expression.name == "param") {
      expression = value_of_param(expression);
    }
  }

  void check_name(Expression& variable) const {
    const std::string& name = variable.name;
    if (may_be_assigned(name)) {
      variable.slot = slots_.at(name);
      return;
    }
    if (is_type_name(name)) refuse("types are strings: write \"{}\"", name);
    if (find_builtin(name) != nullptr || find_function(name) != nullptr) {
      refuse("'{}' is a function, which a job can only call", name);
    }
    Names known{"True", "False", "None"};
    for (const std::string& other : program_.variables) {
      if (may_be_assigned(other)) known.emplace_back(other);
    }
    refuse("'{}' is not defined{}", name, suggestion(name, known));
  }

  void check_call(Expression& call) const {
    std::string_view name = call.name;
    if (name.starts_with("linalg.") && !may_be_assigned("linalg")) {
      name.remove_prefix(name.find('.') + 1);
    } else if (name.find('.') != std::string_view::npos) {
      refuse_method(name.substr(name.find('.') + 1));
    } else if (may_be_assigned(call.name)) {
      refuse("'{}' is a variable here, so it cannot be called; give the variable another name",
             name);
    } else {
      call.builtin = find_builtin(name);
    }
    call.function = find_function(name);
    if (call.builtin == nullptr && call.function == nullptr) {
      refuse("there is no function '{}'{}", name, advice_for(name));
    }
    if (call.builtin != nullptr && call.function != nullptr && !call.keywords.empty()) {
      // `round(x, ndigits=2)` is Python's, and `sum(x, axis=0)` the table's.
      const Parameter& last = call.builtin->parameters.back();
      const bool is_pythons = last.fallback && last.name == call.keywords.front();
      (is_pythons ? call.function : call.builtin) = nullptr;
    }
    if (const Function* callee = call.builtin != nullptr ? call.builtin : call.function) {
      callee->check_call(call.operands.size() - call.keywords.size(), call.keywords);
    }
  }

  [[noreturn]] static void refuse_method(std::string_view method) {
    if (method == "append") refuse("a job has no methods; write items += [item]");
    if (method == "item") refuse("a job has no methods; write float(x) or int(x)");
    if (find_function(method) == nullptr) refuse("a job has no methods or modules");
    refuse("a job has no methods or modules; call {}(...) by its name alone", method);
  }

  Expression value_of_param(Expression& call) {
    if (!call.keywords.empty() && call.keywords.back() == "name" && call.operands.size() == 2) {
      std::swap(call.operands[0], call.operands[1]);
    }
    const auto* name = call.operands[0].constant.as<std::string>();
    if (name == nullptr) refuse("param: the name must be written out as a string");
    param_names_.insert(*name);
    Expression* fallback = call.operands.size() > 1 ? &call.operands[1] : nullptr;
    if (const auto given = params_.find(*name); given != params_.end()) {
      return param_value(*name, given->second, fallback, call.position);
    }
    if (fallback != nullptr) return std::move(*fallback);
    Names unused;
    for (const auto& param : params_) {
      if (!param_names_.contains(param.first)) unused.emplace_back(param.first);
    }
    refuse("param: '{0}' has no default, so give it with --set {0}=VALUE{1}", *name,
           suggestion(*name, unused).empty() ? "" : "; a name given there looks misspelt");
  }

  Program& program_;
  const Params& params_;
  std::unordered_map<std::string, Slot> slots_;
  /// By slot: whether some path to the current point assigns it.
  std::vector<bool> assigned_;
  std::set<std::string> param_names_;
  Position position_ = 0;
};

}  // namespace

void check(Program& program, const Params& params) { Checker(program, params).run(); }

}  // namespace tegula::job
