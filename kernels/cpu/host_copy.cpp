#include "kernels/host_copy.hpp"

#include <bit>

#include "kernels/copies.hpp"
#include "kernels/cpu/box_copy.hpp"

namespace tegula {
namespace {

void run_duplicate(const Duplicate& duplicate, const KernelCall& call) {
  if (!duplicate.is_object) return resume_output(call);
  const TileBytes source = call.inputs[0];
  call.object->assign(source.data, source.data + source.size);
}

void run_host_copy(const HostCopy& copy, const KernelCall& call) {
  auto* array = std::bit_cast<std::byte*>(copy.address);
  const Index offset = copy.tile_offset * copy.element_size;
  if (copy.to_host) {
    copy_box(array, copy.array_strides, call.inputs[0].data + offset, copy.tile_strides,
             copy.lengths, copy.element_size);
    return;
  }
  if (!call.inputs.empty()) resume_output(call);
  copy_box(call.outputs[0].data + offset, copy.tile_strides, array, copy.array_strides,
           copy.lengths, copy.element_size);
}

void run_host_object(const HostObject& copy, const KernelCall& call) {
  auto& bytes = *std::bit_cast<std::vector<std::byte>*>(copy.address);
  if (call.inputs.empty()) {
    *call.object = bytes;
  } else {
    bytes.assign(call.inputs[0].data, call.inputs[0].data + call.inputs[0].size);
  }
}

const KernelEntry<HostCopy, run_host_copy> host_copy_entry;
const KernelEntry<HostObject, run_host_object> host_object_entry;
const KernelEntry<Duplicate, run_duplicate> duplicate_entry;

}  // namespace
}  // namespace tegula
