#include "kernels/cuda/factoring.hpp"

#include <algorithm>

#include "kernels/cuda/gpu.hpp"

namespace tegula::cuda {
namespace {

// cuSOLVER leaves a NaN where Cholesky's method fails, so that pivot is worked out again.
const OwnKernel pivot_kernel{"check_pivots", R"(
KERNEL check_pivots(i64* status, const T* pivots, const int* info, const T* original, i64 count,
                    i64 stride, i64 first_pivot, i64 fault) {
  SHARED i64 first;
  if (LOCAL_ID == 0) first = *info > 0 ? *info - 1 : count;
  BARRIER();
  for (i64 i = LOCAL_ID; i < count; i += GROUP_SIZE) {
    if (!(pivots[i * stride] > 0)) atomicMin(&first, i);
  }
  BARRIER();
  if (LOCAL_ID != 0 || first == count || status[0] != 0) return;
  T value = original[first];
  for (i64 k = 0; k < first; ++k) {
    value -= pivots[k * count + first] * pivots[k * count + first];
  }
  status[0] = fault;
  status[1] = first_pivot + first;
  status[2] = bits_of_double(value);
})"};

}  // namespace

Factoring::Factoring(Device& device, Method method, DType dtype, Index rows, Index columns,
                     ScratchLayout& scratch)
    : method_(method),
      dtype_(dtype),
      rows_(rows),
      columns_(columns),
      extras_(scratch.add(std::min(rows, columns) * Index{sizeof(Index)})),
      info_(scratch.add(sizeof(int))) {
  if (rows == 0 || columns == 0) return;
  Gpu& gpu = Gpu::of(device);
  const cudaDataType_t type = cuda_type(dtype);
  if (method == Method::cholesky) {
    TEGULA_CUDA_CALL(cusolver, cusolverDnXpotrf_bufferSize, gpu.solver_for_sizes(),
                     gpu.solver_options(), CUBLAS_FILL_MODE_LOWER, rows, type, nullptr, rows, type,
                     &device_bytes_, &host_bytes_);
  } else if (method == Method::lu) {
    TEGULA_CUDA_CALL(cusolver, cusolverDnXgetrf_bufferSize, gpu.solver_for_sizes(),
                     gpu.solver_options(), rows, columns, type, nullptr, rows, type, &device_bytes_,
                     &host_bytes_);
  } else {
    TEGULA_CUDA_CALL(cusolver, cusolverDnXgeqrf_bufferSize, gpu.solver_for_sizes(),
                     gpu.solver_options(), rows, columns, type, nullptr, rows, type, nullptr, type,
                     &device_bytes_, &host_bytes_);
  }
  workspace_ = scratch.add(static_cast<Index>(device_bytes_));
}

void Factoring::enqueue(const DeviceCall& call, std::byte* matrix) const {
  if (rows_ == 0 || columns_ == 0) return;
  Gpu& gpu = Gpu::of(call.device);
  const cudaDataType_t type = cuda_type(dtype_);
  std::byte* on_device = call.scratch + workspace_;
  std::byte* on_host = gpu.host_workspace(host_bytes_);
  auto* outcome = reinterpret_cast<int*>(info(call));
  if (method_ == Method::cholesky) {
    TEGULA_CUDA_CALL(cusolver, cusolverDnXpotrf, gpu.solver(), gpu.solver_options(),
                     CUBLAS_FILL_MODE_LOWER, rows_, type, matrix, rows_, type, on_device,
                     device_bytes_, on_host, host_bytes_, outcome);
  } else if (method_ == Method::lu) {
    TEGULA_CUDA_CALL(cusolver, cusolverDnXgetrf, gpu.solver(), gpu.solver_options(), rows_,
                     columns_, type, matrix, rows_, reinterpret_cast<Index*>(extras(call)), type,
                     on_device, device_bytes_, on_host, host_bytes_, outcome);
  } else {
    TEGULA_CUDA_CALL(cusolver, cusolverDnXgeqrf, gpu.solver(), gpu.solver_options(), rows_,
                     columns_, type, matrix, rows_, type, extras(call), type, on_device,
                     device_bytes_, on_host, host_bytes_, outcome);
  }
}

void require_positive_pivots(const DeviceCall& call, const View& factors, Index first_pivot,
                             std::byte* info, std::byte* original) {
  const View pivots = factors.diagonal();
  const auto fault = factors.dtype == DType::float64 ? gpu::BadPivot::not_positive_double
                                                     : gpu::BadPivot::not_positive_float;
  pivot_kernel.launch(
      call.device, factors.dtype, 1, {call.status, pivots.data(), info, original},
      {pivots.rows(), pivots.frame.row_stride, first_pivot, static_cast<Word>(fault)});
}

}  // namespace tegula::cuda
