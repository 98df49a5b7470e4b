#include "kernels/cuda/libraries.hpp"

#include <cublas_api.h>
#include <cudnn_version.h>
#include <cusolver_common.h>
#include <dlfcn.h>

#include "base/fail.hpp"

namespace tegula::cuda {
namespace {

thread_local int blamed = -1;

/// Of the major version whose headers this was built with.
std::string file_of(Library library) {
  switch (library) {
    case Library::driver:
      return "libcuda.so.1";
    case Library::nvrtc:
      return fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000);
    case Library::cublas:
      return fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR);
    case Library::cublas_lt:
      return fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR);
    case Library::cusolver:
      return fmt::format("libcusolver.so.{}", CUSOLVER_VER_MAJOR);
    case Library::cudnn:
      break;
  }
  return fmt::format("libcudnn.so.{}", CUDNN_MAJOR);
}

std::string ask_for_text(Library library, const char* function, int status) {
  return reinterpret_cast<const char* (*)(int)>(find_function(library, function))(status);
}

}  // namespace

void* find_function(Library library, const char* name) {
  const std::string file = file_of(library);
  void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) {
    if (library == Library::driver) fail("no NVIDIA driver is installed ({})", dlerror());
    fail("cuda: cannot load a library ({}); put its folder in LD_LIBRARY_PATH", dlerror());
  }
  void* function = dlsym(handle, name);
  if (function == nullptr) fail("cuda: {} is too old: it has no {}", file, name);
  return function;
}

void blame(int position) { blamed = position; }

void fail_in(std::string_view function, std::string_view reason) {
  fail("cuda{}: {} failed: {}", blamed < 0 ? "" : fmt::format(":{}", blamed), function, reason);
}

std::string describe(CUresult result) {
  const char* text = nullptr;
  TEGULA_CUDA_FUNCTION(driver, cuGetErrorString)(result, &text);
  return text != nullptr ? text : fmt::format("error {}", static_cast<int>(result));
}

std::string describe(Library library, int status) {
  switch (library) {
    case Library::driver:
      return describe(static_cast<CUresult>(status));
    case Library::nvrtc:
      return ask_for_text(library, "nvrtcGetErrorString", status);
    case Library::cublas:
    case Library::cublas_lt:
      return ask_for_text(Library::cublas_lt, "cublasLtGetStatusString", status);
    case Library::cudnn:
      return ask_for_text(library, "cudnnGetErrorString", status);
    case Library::cusolver:
      break;
  }
  return status == CUSOLVER_STATUS_ALLOC_FAILED ? "out of memory"
                                                : fmt::format("status {}", status);
}

}  // namespace tegula::cuda
