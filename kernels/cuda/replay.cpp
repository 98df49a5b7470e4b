// A replayed series is a CUDA graph, between two launches that move its tiles in and out.

#include <algorithm>

#include "kernels/cuda/gpu.hpp"
#include "kernels/cuda/tile_kernel.hpp"

namespace tegula::cuda {
namespace {

/// It travels as the kernel's parameter, which may take 4 KiB.
using CopyList = std::array<DeviceCopy, 128>;

const OwnKernel copy_kernel{"copy_each", R"(
struct Copy { u8* to; const u8* from; i64 bytes; };
struct CopyList { Copy copies[128]; };
KERNEL copy_each(const CopyList list) {
  const Copy copy = list.copies[GROUP_Y];
  const i64 first = GROUP_X * GROUP_SIZE + LOCAL_ID, step = GROUPS_X * GROUP_SIZE;
  const i64 wide = ((u64)copy.to | (u64)copy.from) % 16 == 0 ? copy.bytes / 16 : 0;
  for (i64 i = first; i < wide; i += step) ((uint4*)copy.to)[i] = ((const uint4*)copy.from)[i];
  for (i64 i = 16 * wide + first; i < copy.bytes; i += step) copy.to[i] = copy.from[i];
})"};

}  // namespace

void Gpu::copy_each(std::span<const DeviceCopy> copies) {
  if (copier_ == nullptr) {
    const CompiledKernel kernel = compile(copy_kernel.source(DType::float32));
    copier_ = functions_[static_cast<std::size_t>(kernel)].entry;
  }
  CUstream handle = stream();
  CopyList list;
  void* parameter = &list;
  while (!copies.empty()) {
    const auto some = copies.first(std::min(copies.size(), list.size()));
    copies = copies.subspan(some.size());
    std::copy(some.begin(), some.end(), list.begin());
    Index longest = 1;
    for (const DeviceCopy& each : some) longest = std::max(longest, each.bytes);
    constexpr Index bytes_per_group = 64 * OwnKernel::group_size;
    const Index groups = std::min<Index>(ceil_div(longest, bytes_per_group), 1024);
    TEGULA_CUDA_CALL(driver, cuLaunchKernel, copier_, static_cast<unsigned>(groups),
                     static_cast<unsigned>(some.size()), 1, OwnKernel::group_size, 1, 1, 0, handle,
                     &parameter, nullptr);
  }
}

std::optional<CapturedWork> Gpu::capture(const std::function<void()>& enqueue) {
  CUstream handle = stream();
  TEGULA_CUDA_CALL(driver, cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_RELAXED);
  branches_.emplace(handle);
  bool is_whole = true;
  try {
    enqueue();
  } catch (const std::exception&) {
    // A library may refuse to be captured. A true fault shows again when the work is run as it is.
    is_whole = false;
  }
  branches_.reset();
  CUgraph made = nullptr;
  if (TEGULA_CUDA_FUNCTION(driver, cuStreamEndCapture)(handle, &made) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  const Owned<CUgraph> graph(made, TEGULA_CUDA_FUNCTION(driver, cuGraphDestroy));
  CUgraphExec runnable = nullptr;
  if (!is_whole || TEGULA_CUDA_FUNCTION(driver, cuGraphInstantiateWithFlags)(&runnable, made, 0) !=
                       CUDA_SUCCESS) {
    return std::nullopt;
  }
  const auto work = std::bit_cast<CapturedWork>(runnable);
  graphs_[work] = {runnable, TEGULA_CUDA_FUNCTION(driver, cuGraphExecDestroy)};
  return work;
}

void Gpu::replay(CapturedWork work) {
  CUstream handle = stream();
  TEGULA_CUDA_CALL(driver, cuGraphLaunch, graphs_.at(work).get(), handle);
}

// The driver keeps a graph until its launches have ended.
void Gpu::forget(CapturedWork work) noexcept {
  TEGULA_CUDA_FUNCTION(driver, cuCtxSetCurrent)(context_.get());
  graphs_.erase(work);
}

}  // namespace tegula::cuda
