#include "kernels/each_matrix.hpp"

#include <vector>

#include "base/fail.hpp"
#include "kernels/gpu/pivots.hpp"

namespace tegula::gpu {
namespace {

/// Each matrix takes several launches, so the CPU is far quicker on a long stack.
constexpr Index most_matrices = 16;

const DeviceKernel* inner_kernel(Device& device, const EachMatrix& each) {
  return device_kernel(device, kernel_named(each.inner), each.arguments);
}

std::vector<TileBytes> shares_of(std::span<const TileBytes> tiles, Index matrix, Index count) {
  std::vector<TileBytes> shares(tiles.begin(), tiles.end());
  for (TileBytes& share : shares) {
    share.size /= count;
    share.data += matrix * share.size;
  }
  return shares;
}

Index inner_scratch(Device& device, WordSpan arguments) {
  const auto each = unpack<EachMatrix>(arguments);
  const DeviceKernel& inner = *inner_kernel(device, each);
  return inner.scratch == nullptr ? 0 : inner.scratch(device, each.arguments);
}

void enqueue_each(const DeviceCall& call) {
  const auto each = unpack<EachMatrix>(call.arguments);
  const DeviceKernel& inner = *inner_kernel(call.device, each);
  for (Index matrix = 0; matrix < each.count; ++matrix) {
    const auto inputs = shares_of(call.inputs, matrix, each.count);
    const auto outputs = shares_of(call.outputs, matrix, each.count);
    inner.enqueue({{inputs, outputs, each.arguments}, call.device, call.scratch, call.status});
    // The inner kernels leave the last status word free. It gets the failed matrix, counted from 1.
    Launch(call.device, "blame_matrix")
        .buffer("status", "i64", call.status)
        .number("matrix", matrix)
        .for_each(1, "if (status[0] != 0 && status[3] == 0) status[3] = matrix + 1;");
  }
}

/// `explain` is given no device to look the inner kernel up with, so all must share this one.
bool is_short_factorisation(Device& device, WordSpan arguments) {
  const auto each = unpack<EachMatrix>(arguments);
  const DeviceKernel* inner = each.count <= most_matrices ? inner_kernel(device, each) : nullptr;
  return inner != nullptr && inner->explain == explain_pivot;
}

void explain_matrix(WordSpan arguments, WordSpan status) {
  const auto each = unpack<EachMatrix>(arguments);
  try {
    explain_pivot(each.arguments, status);
  } catch (const Error& error) {
    if (each.total == 1) throw;
    fail("{}, in matrix {} of the stack", error.what(), each.first + status[3] - 1);
  }
}

const struct StackEntry {
  StackEntry() {
    register_device_kernel(EachMatrix::kernel,
                           {enqueue_each, is_short_factorisation, inner_scratch, explain_matrix});
  }
} entry;

}  // namespace
}  // namespace tegula::gpu
