#include "kernels/kernel.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace tegula {
namespace {

struct KernelTable {
  std::vector<std::string> names;
  std::vector<Kernel> kernels;
};

KernelTable& table() {
  static KernelTable instance;
  return instance;
}

}  // namespace

KernelId register_kernel(std::string_view name, Kernel kernel) {
  auto& [names, kernels] = table();
  ensure(std::find(names.begin(), names.end(), name) == names.end(), "kernels' names differ");
  names.emplace_back(name);
  kernels.push_back(kernel);
  return static_cast<KernelId>(kernels.size() - 1);
}

KernelId kernel_named(std::string_view name) {
  const auto& names = table().names;
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) fail("internal error: there is no kernel '{}'", name);
  return static_cast<KernelId>(found - names.begin());
}

Kernel kernel_at(KernelId id) { return table().kernels[static_cast<std::size_t>(id)]; }

std::vector<std::string> kernel_names() { return table().names; }

}  // namespace tegula
