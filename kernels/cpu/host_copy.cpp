#include "kernels/host_copy.hpp"

#include "base/axes.hpp"
#include "kernels/cpu/box_copy.hpp"

namespace tegula {
namespace {

void run_host_copy(const HostCopy& copy, const KernelCall& call) {
  auto* host = std::bit_cast<std::byte*>(copy.address);
  const Shape dense = strides_of({copy.lengths.begin(), copy.lengths.end()});
  if (call.inputs.empty()) {
    copy_box(call.outputs[0].data, dense, host, copy.strides, copy.lengths, copy.element_size);
  } else {
    copy_box(host, copy.strides, call.inputs[0].data, dense, copy.lengths, copy.element_size);
  }
}

const KernelEntry<HostCopy, run_host_copy> entry;

}  // namespace
}  // namespace tegula
