#include "job/liveness.hpp"

#include <boost/dynamic_bitset.hpp>
#include <utility>

namespace tegula::job {
namespace {

using SlotSet = boost::dynamic_bitset<>;

Slots members(const SlotSet& set) {
  Slots slots;
  for (auto i = set.find_first(); i != SlotSet::npos; i = set.find_next(i)) {
    slots.push_back(static_cast<Slot>(i));
  }
  return slots;
}

/// Walks backwards through the order of evaluation. `live_` holds the variables that something
/// after the current point may read.
class Liveness {
 public:
  explicit Liveness(SlotSet live_at_end) : live_(std::move(live_at_end)) {}

  void visit(Block& block) {
    for (auto s = block.statements.rbegin(); s != block.statements.rend(); ++s) visit(*s);
  }

 private:
  struct Jumps {
    SlotSet after_loop;
    SlotSet next_round;
  };

  void visit(Statement& statement) {
    switch (statement.kind) {
      case StatementKind::branch:
        return visit_branch(statement);
      case StatementKind::while_loop:
      case StatementKind::for_loop:
        return visit_loop(statement);
      case StatementKind::leave_loop:
        live_ = loops_.back().after_loop;
        return;
      case StatementKind::next_round:
        live_ = loops_.back().next_round;
        return;
      default:
        return visit_simple(statement);
    }
  }

  /// A last use may be skipped, as in `a and b`, so the statement drops those variables too.
  void visit_simple(Statement& statement) {
    last_used_.clear();
    for (std::size_t i = statement.expressions.size(); i-- > 0;) {
      if (statement.kind == StatementKind::assign && i > 0) {
        write(statement.expressions[i]);
      } else {
        read(statement.expressions[i]);
      }
    }
    statement.dying = last_used_;
  }

  void visit_branch(Statement& branch) {
    const SlotSet after = live_;
    std::vector<SlotSet> on_entry;
    for (Block& block : branch.blocks) {
      live_ = after;
      visit(block);
      on_entry.push_back(live_);
    }
    if (branch.blocks.size() == branch.expressions.size()) live_ = after;
    for (std::size_t i = branch.expressions.size(); i-- > 0;) {
      live_ |= on_entry[i];
      read(branch.expressions[i]);
    }
    for (std::size_t i = 0; i < on_entry.size(); ++i) {
      branch.blocks[i].dead_on_entry = members(live_ - on_entry[i]);
    }
    branch.dying = members(live_ - after);
  }

  /// One round finds what is live at the loop's head, and a second marks the body with that known.
  /// Loops inside a first round need only their own first, which keeps deep nests cheap.
  void visit_loop(Statement& loop) {
    const SlotSet after = live_;
    const bool final_round = std::exchange(marks_are_final_, false);
    SlotSet on_entry = visit_round(loop, after);
    marks_are_final_ = final_round;
    if (final_round) on_entry = visit_round(loop, after);
    if (loop.kind == StatementKind::for_loop) read(loop.expressions[0]);
    loop.blocks[0].dead_on_entry = members(live_ - on_entry);
    loop.dying = members(live_ - after);
  }

  /// From the head of the next round back to this one's. Returns what is live as the body starts.
  SlotSet visit_round(Statement& loop, const SlotSet& after) {
    loops_.push_back({after, live_});
    visit(loop.blocks[0]);
    loops_.pop_back();
    SlotSet on_entry = live_;
    if (loop.kind == StatementKind::for_loop) write(loop.expressions[1]);
    live_ |= after;
    if (loop.kind == StatementKind::while_loop) read(loop.expressions[0]);
    return on_entry;
  }

  void read(Expression& expression) {
    auto& operands = expression.operands;
    if (expression.kind == ExpressionKind::name) {
      expression.dead_after = !live_.test_set(expression.slot);
      if (expression.dead_after) last_used_.push_back(expression.slot);
    } else if (expression.kind == ExpressionKind::choice) {
      SlotSet other_way = live_;
      read(operands[2]);
      live_.swap(other_way);
      read(operands[1]);
      live_ |= other_way;
      read(operands[0]);
    } else if (expression.kind == ExpressionKind::subscript &&
               operands[0].kind == ExpressionKind::name) {
      for (Expression& operand : operands) read(operand);  // The key is evaluated first.
    } else {
      for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) read(*operand);
    }
  }

  void write(Expression& target) {
    if (target.kind == ExpressionKind::name)
      target.dead_after = !live_.test_set(target.slot, false);
    for (auto item = target.operands.rbegin(); item != target.operands.rend(); ++item) write(*item);
  }

  SlotSet live_;
  Slots last_used_;
  std::vector<Jumps> loops_;
  bool marks_are_final_ = true;
};

}  // namespace

void mark_last_uses(Program& program, const Slots& results) {
  SlotSet live(program.variables.size());
  for (const Slot slot : results) live.set(slot);
  Liveness(std::move(live)).visit(program.body);
}

}  // namespace tegula::job
