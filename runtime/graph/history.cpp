#include "graph/history.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "base/fail.hpp"

namespace tegula {
namespace {

std::unordered_map<std::string_view, const Gradient*>& gradients() {
  static std::unordered_map<std::string_view, const Gradient*> table;
  return table;
}

std::atomic<std::uint64_t> records_made = 0;

template <class Visit>
void for_each_tensor(Dynamic& value, const Visit& visit) {
  if (auto* tensor = value.as<Tensor>()) {
    visit(*tensor);
  } else if (auto* sequence = value.as<Sequence>()) {
    for (Dynamic& item : sequence->items) for_each_tensor(item, visit);
  }
}

/// An object has no gradient, but what is made from it must not pass for a constant.
bool can_have_history(DType dtype) { return is_floating(dtype) || dtype == DType::object; }

}  // namespace

Gradient::Gradient(std::string_view name) {
  ensure(gradients().emplace(name, this).second, "a function has one gradient rule");
}

Gradient::Gradient(std::string_view name, std::vector<Needs> parameter_needs, Rule backward)
    : Gradient(name) {
  needs = std::move(parameter_needs);
  rule = backward;
}

const Gradient* find_gradient(std::string_view name) {
  const auto found = gradients().find(name);
  return found == gradients().end() ? nullptr : found->second;
}

Record::Record(std::string_view function, const Gradient* gradient,
               std::vector<Dynamic> all_arguments)
    : name(function),
      rule(gradient == nullptr ? nullptr : gradient->rule),
      arguments(std::move(all_arguments)),
      serial(records_made++) {
  const bool has_rule = gradient != nullptr && gradient->rule != nullptr;
  std::vector<bool> is_needed(arguments.size());
  for (std::size_t parameter = 0; parameter < arguments.size(); ++parameter) {
    const bool counts = !has_rule || parameter < gradient->needs.size();
    bool is_wanted = false;
    for_each_tensor(arguments[parameter], [&](const Tensor& tensor) {
      inputs.push_back({parameter, tensor.dtype(), grid_of(tensor),
                        counts ? TensorAccess::history(tensor) : nullptr});
      is_wanted = is_wanted || inputs.back().history != nullptr;
    });
    if (!has_rule || !is_wanted) continue;
    for (const int need : gradient->needs[parameter]) {
      if (need == the_result) {
        keeps_results = true;
      } else {
        is_needed.at(static_cast<std::size_t>(need)) = true;
      }
    }
  }
  for (std::size_t parameter = 0; parameter < arguments.size(); ++parameter) {
    if (is_needed[parameter]) continue;
    for_each_tensor(arguments[parameter], [](Tensor& tensor) { tensor = {}; });
  }
}

Record::~Record() {
  using Remains = std::pair<std::vector<Dynamic>, std::vector<Input>>;
  thread_local std::vector<Remains>* being_freed = nullptr;
  if (being_freed != nullptr) {
    being_freed->emplace_back(std::move(arguments), std::move(inputs));
    return;
  }
  std::vector<Remains> remains;
  being_freed = &remains;
  arguments.clear();
  inputs.clear();
  while (!remains.empty()) {
    const Remains last = std::move(remains.back());
    remains.pop_back();
  }
  being_freed = nullptr;
}

void attach(const std::shared_ptr<Record>& record, std::span<Tensor> results) {
  const auto has_history = [](const Tensor& x) { return TensorAccess::history(x) != nullptr; };
  const auto is_linked = [](const Record::Input& input) { return input.history != nullptr; };
  const bool is_one_step = record->rule != nullptr && results.size() > 1;
  if (!is_one_step && std::any_of(results.begin(), results.end(), has_history)) return;
  if (!record->is_source() &&
      std::none_of(record->inputs.begin(), record->inputs.end(), is_linked)) {
    return;
  }
  record->results.reserve(results.size());
  for (Tensor& result : results) {
    const std::size_t position = record->results.size();
    // A result that was not asked for, such as vectors beside values, keeps its place.
    if (!result.has_value()) {
      record->results.push_back({record.get(), position, DType::boolean, {}, nullptr});
      continue;
    }
    record->results.push_back({record.get(), position, result.dtype(), grid_of(result),
                               record->keeps_results ? TensorAccess::node(result) : nullptr});
    if (can_have_history(result.dtype())) {
      TensorAccess::history(result) = {record, &record->results.back()};
    }
  }
}

Tensor untracked(Tensor tensor) {
  return TensorAccess::wrap(TensorAccess::take(std::move(tensor)));
}

}  // namespace tegula
