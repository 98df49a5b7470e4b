#include "kernels/each_matrix.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace tegula {
namespace {

void run_each(const EachMatrix& each, const KernelCall& call) {
  const Kernel inner = kernel_at(kernel_named(each.inner));
  std::vector<TileBytes> shares(call.inputs.size() + call.outputs.size());
  const std::span<const TileBytes> all(shares);
  for (Index matrix = 0; matrix < each.count; ++matrix) {
    const auto share_of = [&](TileBytes tile) {
      const Index size = tile.size / each.count;
      return TileBytes{tile.data + matrix * size, size};
    };
    std::transform(call.outputs.begin(), call.outputs.end(),
                   std::transform(call.inputs.begin(), call.inputs.end(), shares.begin(), share_of),
                   share_of);
    try {
      inner({all.first(call.inputs.size()), all.last(call.outputs.size()), each.arguments});
    } catch (const Error& error) {
      if (each.total == 1) throw;
      throw Error(error.kind(),
                  fmt::format("{}, in matrix {} of the stack", error.what(), each.first + matrix));
    }
  }
}

const KernelEntry<EachMatrix, run_each> entry;

}  // namespace
}  // namespace tegula
