#include "kernels/cuda/dense_convolution.hpp"

#include "kernels/cuda/gpu.hpp"

namespace tegula::cuda {
namespace {

// These are deterministic, and sum products directly, with no transform that would spread a NaN.
constexpr auto output_algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
constexpr auto input_algorithm = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
constexpr auto weight_algorithm = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;

cudnnDataType_t dnn_type(DType dtype) {
  return dtype == DType::float64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

int narrow(Index number) {
  if (number > std::numeric_limits<int>::max()) fail_in("a convolution", "it is too large");
  return static_cast<int>(number);
}

Owned<cudnnTensorDescriptor_t> describe_planes(DType dtype, const Lengths& shape) {
  auto made = TEGULA_CUDA_OWNED(cudnn, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  TEGULA_CUDA_CALL(cudnn, cudnnSetTensor4dDescriptor, made.get(), CUDNN_TENSOR_NCHW,
                   dnn_type(dtype), narrow(shape[0]), narrow(shape[1]), narrow(shape[2]),
                   narrow(shape[3]));
  return made;
}

}  // namespace

DenseConvolution::DenseConvolution(Device& device, DType dtype, ConvolutionRole result,
                                   const std::array<Lengths, 3>& shapes, const Slide& rows,
                                   const Slide& columns)
    : dtype_(dtype),
      result_(result),
      input_(describe_planes(dtype, shapes[0])),
      weight_(TEGULA_CUDA_OWNED(cudnn, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor)),
      output_(describe_planes(dtype, shapes[2])),
      window_(TEGULA_CUDA_OWNED(cudnn, cudnnCreateConvolutionDescriptor,
                                cudnnDestroyConvolutionDescriptor)) {
  Gpu& gpu = Gpu::of(device);
  const Lengths& filters = shapes[1];
  TEGULA_CUDA_CALL(cudnn, cudnnSetFilter4dDescriptor, weight_.get(), dnn_type(dtype),
                   CUDNN_TENSOR_NCHW, narrow(filters[0]), narrow(filters[1]), narrow(filters[2]),
                   narrow(filters[3]));
  TEGULA_CUDA_CALL(cudnn, cudnnSetConvolution2dDescriptor, window_.get(), narrow(rows.padding),
                   narrow(columns.padding), narrow(rows.stride), narrow(columns.stride),
                   narrow(rows.dilation), narrow(columns.dilation), CUDNN_CROSS_CORRELATION,
                   dnn_type(dtype));
  TEGULA_CUDA_CALL(cudnn, cudnnSetConvolutionGroupCount, window_.get(),
                   narrow(shapes[0][1] / filters[1]));
  TEGULA_CUDA_CALL(cudnn, cudnnSetConvolutionMathType, window_.get(),
                   gpu.allows_tf32() ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH);
  if (result == ConvolutionRole::output) {
    TEGULA_CUDA_CALL(cudnn, cudnnGetConvolutionForwardWorkspaceSize, gpu.dnn_for_sizes(),
                     input_.get(), weight_.get(), window_.get(), output_.get(), output_algorithm,
                     &workspace_bytes_);
  } else if (result == ConvolutionRole::input) {
    TEGULA_CUDA_CALL(cudnn, cudnnGetConvolutionBackwardDataWorkspaceSize, gpu.dnn_for_sizes(),
                     weight_.get(), output_.get(), window_.get(), input_.get(), input_algorithm,
                     &workspace_bytes_);
  } else {
    TEGULA_CUDA_CALL(cudnn, cudnnGetConvolutionBackwardFilterWorkspaceSize, gpu.dnn_for_sizes(),
                     input_.get(), output_.get(), window_.get(), weight_.get(), weight_algorithm,
                     &workspace_bytes_);
  }
}

void DenseConvolution::enqueue(Device& device, const std::array<std::byte*, 3>& arrays, bool adds,
                               std::byte* workspace) const {
  cudnnHandle_t dnn = Gpu::of(device).dnn();
  const auto [x, w, y] = arrays;
  const Factor one(dtype_, 1);
  const Factor kept(dtype_, adds ? 1 : 0);
  if (result_ == ConvolutionRole::output) {
    TEGULA_CUDA_CALL(cudnn, cudnnConvolutionForward, dnn, one.address(), input_.get(), x,
                     weight_.get(), w, window_.get(), output_algorithm, workspace, workspace_bytes_,
                     kept.address(), output_.get(), y);
  } else if (result_ == ConvolutionRole::input) {
    TEGULA_CUDA_CALL(cudnn, cudnnConvolutionBackwardData, dnn, one.address(), weight_.get(), w,
                     output_.get(), y, window_.get(), input_algorithm, workspace, workspace_bytes_,
                     kept.address(), input_.get(), x);
  } else {
    TEGULA_CUDA_CALL(cudnn, cudnnConvolutionBackwardFilter, dnn, one.address(), input_.get(), x,
                     output_.get(), y, window_.get(), weight_algorithm, workspace, workspace_bytes_,
                     kept.address(), weight_.get(), w);
  }
}

}  // namespace tegula::cuda
