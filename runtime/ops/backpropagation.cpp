#include "ops/backpropagation.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "ops/gradient.hpp"

namespace tegula {
namespace {

using HistoryPtr = std::shared_ptr<const History>;
using RecordPtr = std::shared_ptr<const Record>;

/// The records behind `end`, oldest first.
std::vector<RecordPtr> records_behind(const HistoryPtr& end) {
  std::vector<RecordPtr> records;
  std::unordered_set<const Record*> seen;
  const auto reach = [&](const HistoryPtr& history) {
    if (history && seen.insert(history->record).second) {
      records.emplace_back(history, history->record);
    }
  };
  reach(end);
  for (std::size_t next = 0; next < records.size(); ++next) {
    for (const Record::Input& input : records[next]->inputs) reach(input.history);
  }
  std::sort(records.begin(), records.end(), [](auto& a, auto& b) { return a->serial < b->serial; });
  return records;
}

/// One pass over a history. Gradients are added in the reverse of the program's order.
class Walk {
 public:
  Walk(const Backpropagation& how, const std::vector<HistoryPtr>& targets) : how_(how) {
    for (const HistoryPtr& target : targets) sums_[target.get()].is_target = true;
  }

  /// Makes a place for the gradient of each value that depends on a target.
  void mark_ways(const std::vector<RecordPtr>& records) {
    for (const RecordPtr& record : records) {
      bool is_on_a_way = false;
      for (const Record::Input& input : record->inputs) {
        if (Sum* sum = sum_at(input.history.get())) sum->is_reached = is_on_a_way = true;
      }
      if (!is_on_a_way) continue;
      for (const History& result : record->results) sums_.try_emplace(&result);
    }
  }

  void add(const History* history, Tensor gradient) {
    Sum* sum = sum_at(history);
    if (sum == nullptr || !gradient.has_value()) return;
    sum->is_reached = true;
    sum->so_far = sum->so_far.has_value() ? std::move(sum->so_far) + std::move(gradient)
                                          : std::move(gradient);
  }

  void run_rule(const RecordPtr& record) {
    std::vector<bool> wanted;
    wanted.reserve(record->inputs.size());
    for (const Record::Input& input : record->inputs) {
      wanted.push_back(sum_at(input.history.get()) != nullptr);
    }
    if (std::find(wanted.begin(), wanted.end(), true) == wanted.end()) return;
    std::vector<Tensor> gradients;
    for (const History& result : record->results) {
      Sum& sum = *sum_at(&result);
      gradients.push_back(sum.is_target ? sum.so_far : std::move(sum.so_far));
    }
    if (std::none_of(gradients.begin(), gradients.end(), std::mem_fn(&Tensor::has_value))) return;
    if (record->rule == nullptr) {
      refuse("{}: {} has no gradient; to take it for a constant, use stop_gradient", how_.name,
             record->name);
    }
    std::vector<Tensor> given = [&] {
      Backward step(record, std::move(gradients), std::move(wanted), how_.is_recorded);
      record->rule(step);
      return step.take_given();
    }();
    for (std::size_t i = 0; i < given.size(); ++i) {
      add(record->inputs[i].history.get(), std::move(given[i]));
    }
  }

  bool has_reached(const History& target) { return sum_at(&target)->is_reached; }

  /// Cut as the target is, so that an update moves nothing.
  Tensor gradient_at(const History& target) {
    const Tensor& gradient = sum_at(&target)->so_far;
    return gradient.has_value() ? retile(gradient, target.grid.tile())
                                : fused_constant(0, target.dtype, target.grid);
  }

 private:
  struct Sum {
    Tensor so_far;
    bool is_target = false;
    bool is_reached = false;
  };

  Sum* sum_at(const History* history) {
    const auto found = sums_.find(history);
    return found == sums_.end() ? nullptr : &found->second;
  }

  Backpropagation how_;
  std::unordered_map<const History*, Sum> sums_;
};

/// "the tensor", or "tensor 2 of the list", and its shape.
std::string describe_target(const Shape& shape, std::size_t position, std::size_t count) {
  return fmt::format("{}, of shape {},",
                     count == 1 ? "the tensor" : fmt::format("tensor {} of the list", position),
                     to_string(shape));
}

std::vector<HistoryPtr> histories_of(const Backpropagation& how,
                                     const std::vector<Tensor>& values) {
  std::vector<HistoryPtr> histories;
  for (const Tensor& value : values) {
    const HistoryPtr& history = TensorAccess::history(value);
    if (!is_floating(value.dtype()) || !history ||
        (how.is_strict && !history->record->is_source())) {
      refuse("{}: {} {}; differentiate with respect to what track(x) returns", how.name,
             describe_target(value.shape(), histories.size(), values.size()),
             history ? "was only computed from a tracked value" : "is not tracked");
    }
    histories.push_back(history);
  }
  return histories;
}

/// Its second parameter stands for values by which the derivative is zero, unless the first says
/// otherwise.
const Gradient link_rule{"link", {{}, {}}, [](Backward& step) { step.give(0, step.gradient()); }};

Tensor linked(Tensor value, const std::vector<HistoryPtr>& others) {
  const auto record = std::make_shared<Record>("link", &link_rule, std::vector<Dynamic>{value});
  for (const HistoryPtr& other : others) record->inputs.push_back({1, other->dtype, {}, other});
  value = untracked(std::move(value));
  attach(record, {&value, 1});
  return value;
}

/// Makes gradients depend on all the sources of their scalar, so that the second derivative of a
/// linear function is zero rather than an error.
void link_to_sources(std::vector<Tensor>& gradients, const std::vector<RecordPtr>& records) {
  std::vector<HistoryPtr> sources;
  for (const RecordPtr& record : records) {
    if (record->is_source()) sources.emplace_back(record, record->results.data());
  }
  const HistoryPtr all = TensorAccess::history(linked(untracked(gradients.front()), sources));
  for (Tensor& gradient : gradients) gradient = linked(std::move(gradient), {all});
}

}  // namespace

std::vector<Tensor> backpropagate(const Backpropagation& how, Tensor scalar,
                                  std::vector<Tensor> values) {
  if (scalar.size() != 1 || !is_floating(scalar.dtype())) {
    refuse("{}: it takes one floating number, such as a sum or a mean, not {}", how.name,
           describe(scalar));
  }
  const std::vector<HistoryPtr> targets = histories_of(how, values);
  if (targets.empty()) return {};
  // The rules' calls are recorded as the program's are, whatever call encloses this one.
  const Listening silence(nullptr);
  const HistoryPtr end = TensorAccess::history(scalar);
  const std::vector<RecordPtr> records = records_behind(end);
  Walk walk(how, targets);
  walk.mark_ways(records);
  walk.add(end.get(), fused_constant(1, scalar.dtype(), grid_of(scalar)));
  scalar = {};
  values.clear();
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (!how.is_strict || walk.has_reached(*targets[i])) continue;
    refuse("{}: {} is not among the tracked values from which the number was computed", how.name,
           describe_target(targets[i]->grid.shape(), i, targets.size()));
  }
  for (auto record = records.rbegin(); record != records.rend(); ++record) walk.run_rule(*record);
  std::vector<Tensor> gradients;
  gradients.reserve(targets.size());
  for (const HistoryPtr& target : targets) {
    Tensor gradient = walk.gradient_at(*target);
    gradients.push_back(how.is_recorded ? std::move(gradient) : untracked(std::move(gradient)));
  }
  if (how.is_recorded) link_to_sources(gradients, records);
  return gradients;
}

}  // namespace tegula
