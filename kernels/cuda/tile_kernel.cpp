#include "kernels/cuda/tile_kernel.hpp"

#include "kernels/cuda/gpu.hpp"

namespace tegula::cuda {

OwnKernel::OwnKernel(const char* name, const char* text) : name_(name), text_(text) {
  all().push_back(this);
}

std::vector<const OwnKernel*>& OwnKernel::all() {
  static std::vector<const OwnKernel*> kernels;
  return kernels;
}

KernelSource OwnKernel::source(DType dtype) const {
  return {name_,
          std::string(dtype == DType::float64 ? "typedef double T;" : "typedef float T;") + text_};
}

void OwnKernel::launch(Device& device, DType dtype, Index groups,
                       std::initializer_list<std::byte*> buffers,
                       std::initializer_list<Word> numbers) const {
  device.launch({device.compile(source(dtype)), {groups, 1, 1}, group_size, buffers, numbers});
}

void resume_on_device(const DeviceCall& call) {
  const auto [data, size] = call.inputs[0];
  std::byte* output = call.outputs[0].data;
  if (data != output) call.device.copy(Queue::compute, output, data, size);
}

void clear(Device& device, TileBytes tile) {
  if (tile.size == 0) return;
  CUstream stream = Gpu::of(device).stream();
  TEGULA_CUDA_CALL(driver, cuMemsetD32Async, address_of(tile.data), 0,
                   static_cast<std::size_t>(tile.size / 4), stream);
}

}  // namespace tegula::cuda
