#include "kernels/each_matrix.hpp"

#include "base/fail.hpp"
#include "kernels/cuda/factoring.hpp"

namespace tegula::cuda {
namespace {

/// Each matrix takes several launches, so the CPU is far quicker on a long stack.
constexpr Index most_matrices = 16;

// The inner kernels leave the last status word free. It gets the failed matrix, counted from 1.
const OwnKernel blame_kernel{"blame_matrix", R"(
KERNEL blame_matrix(i64* status, i64 matrix) {
  if (LOCAL_ID == 0 && status[0] != 0 && status[3] == 0) status[3] = matrix + 1;
})"};

const DeviceKernel* inner_kernel(Device& device, const EachMatrix& each) {
  return device_kernel(device, kernel_named(each.inner), each.arguments);
}

class Stack {
 public:
  Stack(Device& device, const EachMatrix& each)
      : each_(each),
        inner_(*inner_kernel(device, each)),
        scratch_(inner_.scratch == nullptr ? 0 : inner_.scratch(device, each.arguments)) {}

  Index scratch() const { return scratch_; }

  void enqueue(const DeviceCall& call) const {
    for (Index matrix = 0; matrix < each_.count; ++matrix) {
      const auto inputs = shares_of(call.inputs, matrix);
      const auto outputs = shares_of(call.outputs, matrix);
      inner_.enqueue({{inputs, outputs, each_.arguments}, call.device, call.scratch, call.status});
      blame_kernel.launch(call.device, DType::float32, 1, {call.status}, {matrix});
    }
  }

 private:
  std::vector<TileBytes> shares_of(std::span<const TileBytes> tiles, Index matrix) const {
    std::vector<TileBytes> shares(tiles.begin(), tiles.end());
    for (TileBytes& share : shares) {
      share.size /= each_.count;
      share.data += matrix * share.size;
    }
    return shares;
  }

  EachMatrix each_;
  const DeviceKernel& inner_;
  Index scratch_;
};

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

const WorkEntry<EachMatrix, Stack> entry({.supports = is_short_factorisation,
                                          .explain = explain_matrix});

}  // namespace
}  // namespace tegula::cuda
