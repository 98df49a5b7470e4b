#pragma once

#include <vector>

#include "kernels/map.hpp"

namespace tegula {

/// Runs a packed `Map`, if there is one, on output 0 and the inputs after the first `inputs_used`.
inline void run_epilogue(WordSpan epilogue, const KernelCall& call, std::size_t inputs_used) {
  if (epilogue.empty()) return;
  std::vector<TileBytes> inputs{call.outputs[0]};
  const auto rest = call.inputs.subspan(inputs_used);
  inputs.insert(inputs.end(), rest.begin(), rest.end());
  kernel_at(kernel_for<Map>())({inputs, call.outputs, epilogue});
}

}  // namespace tegula
