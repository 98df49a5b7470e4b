#include "nn/optimizer_state.hpp"

#include <algorithm>

#include <tegula/creation.hpp>

#include "exec/variable_access.hpp"

namespace tegula::nn {

void complete_state(const Optimizer& optimizer, const Parameter& parameter,
                    void (*on_added)(const Variable& entry, Tensor first)) {
  const std::vector<std::string>& names = optimizer.state_names();
  const auto lacks = [&](const std::string& name) { return !parameter.state().contains(name); };
  if (lacks(update_count_name)) parameter.add_state(update_count_name, full({}, 0));
  if (std::none_of(names.begin(), names.end(), lacks)) return;
  const std::vector<Tensor> first =
      optimizer.first_state(VariableAccess::latest(parameter.variable()));
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!lacks(names[i])) continue;
    const Variable& entry = parameter.add_state(names[i], first[i]);
    if (on_added != nullptr) on_added(entry, first[i]);
  }
}

}  // namespace tegula::nn
