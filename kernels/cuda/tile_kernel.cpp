#include "kernels/cuda/tile_kernel.hpp"

namespace tegula::cuda {

OwnKernel::OwnKernel(const char* name, std::string text) : name_(name), text_(std::move(text)) {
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

}  // namespace tegula::cuda
