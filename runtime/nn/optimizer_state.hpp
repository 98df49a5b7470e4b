#pragma once

#include <tegula/optimizer.hpp>
#include <tegula/parameter.hpp>

namespace tegula::nn {

/// The optimiser's state that counts a parameter's updates.
constexpr const char* update_count_name = "step";

/// Gives a parameter that count and the optimiser's own state, as far as it lacks them. `on_added`
/// gets each new entry of the optimiser's own, with its first value.
void complete_state(const Optimizer& optimizer, const Parameter& parameter,
                    void (*on_added)(const Variable& entry, Tensor first) = nullptr);

}  // namespace tegula::nn
