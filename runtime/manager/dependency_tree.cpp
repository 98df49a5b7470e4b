#include "manager/dependency_tree.hpp"

#include <algorithm>

namespace tegula {

bool DependencyTree::is_open(TaskRef task) const {
  return tasks_[static_cast<std::size_t>(task.ticket)].number == task.number;
}

TaskRef DependencyTree::open(std::span<const Tile> inputs) {
  if (unused_.empty()) {
    unused_.push_back(static_cast<Ticket>(tasks_.size()));
    tasks_.emplace_back();
  }
  const Ticket ticket = unused_.back();
  unused_.pop_back();
  OpenTask& task = (*this)[ticket];
  task.dependencies.clear();
  for (const Tile& input : inputs) {
    const TaskRef producer = TileRecord::of(input).producer;
    if (is_open(producer)) task.dependencies.push_back(producer);
  }
  task.number = last_number_ = successor(last_number_);
  return {task.number, ticket};
}

void DependencyTree::close(Ticket ticket) {
  OpenTask& task = (*this)[ticket];
  task.number = {};
  task.step.reset();
  task.plan = nullptr;
  unused_.push_back(ticket);
}

const OpenTask* DependencyTree::last_open_up_to(TaskNumber number) const {
  const OpenTask* last = nullptr;
  for (const OpenTask& task : tasks_) {
    const bool is_later = task.number > (last != nullptr ? last->number : TaskNumber{});
    if (is_later && task.number <= number) last = &task;
  }
  return last;
}

std::vector<const OpenTask*> DependencyTree::open_tasks() const {
  std::vector<const OpenTask*> open;
  for (const OpenTask& task : tasks_) {
    if (task.number != TaskNumber{}) open.push_back(&task);
  }
  std::sort(open.begin(), open.end(), [](auto* a, auto* b) { return a->number < b->number; });
  return open;
}

void DependencyTree::raise_dependencies(Ticket ticket, Outbox& outbox) {
  const auto& dependencies = (*this)[ticket].dependencies;
  to_raise_.assign(dependencies.begin(), dependencies.end());
  raise_pending(outbox);
}

void DependencyTree::raise_goal(const Goal& goal, Outbox& outbox) {
  // With nothing else under way there is nothing to overtake.
  if (goal.unfinished_tasks == 0 || goal.unfinished_tasks == unfinished()) return;
  for (std::size_t i = 0; i < tasks_.size(); ++i) {
    if (tasks_[i].number != TaskNumber{} && tasks_[i].goal == &goal) {
      to_raise_.push_back({tasks_[i].number, static_cast<Ticket>(i)});
    }
  }
  raise_pending(outbox);
}

void DependencyTree::raise_pending(Outbox& outbox) {
  while (!to_raise_.empty()) {
    const TaskRef next = to_raise_.back();
    to_raise_.pop_back();
    OpenTask& task = (*this)[next.ticket];
    if (!is_open(next) || task.awaited) continue;
    task.awaited = true;
    outbox.to(task.rank).raises.push_back(task.number);
    to_raise_.insert(to_raise_.end(), task.dependencies.begin(), task.dependencies.end());
  }
}

}  // namespace tegula
