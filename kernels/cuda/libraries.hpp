#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>
#include <string_view>

// NVIDIA's libraries are loaded when they are first called. A machine may lack the driver, and a
// job should neither need nor wait for a library that it does not use.

namespace tegula::cuda {

enum class Library : std::uint8_t { driver, nvrtc, cublas, cublas_lt, cusolver, cudnn };

/// Throws with the reason if the library or the function is missing.
void* find_function(Library library, const char* name);

/// Errors on this thread name that device from now on.
void blame(int position);
[[noreturn]] void fail_in(std::string_view function, std::string_view reason);

std::string describe(CUresult result);
std::string describe(Library library, int status);

template <class Status>
void check(Library library, const char* function, Status status) {
  if (status != Status{}) fail_in(function, describe(library, static_cast<int>(status)));
}

}  // namespace tegula::cuda

// The headers give many functions versioned names by macros, which this indirection expands.
#define TEGULA_CUDA_QUOTE(name) #name

/// A library's function, looked up once.
#define TEGULA_CUDA_FUNCTION(library, name)                                                        \
  ([] {                                                                                            \
    static const auto looked_up = reinterpret_cast<decltype(&(name))>(                             \
        ::tegula::cuda::find_function(::tegula::cuda::Library::library, TEGULA_CUDA_QUOTE(name))); \
    return looked_up;                                                                              \
  }())

/// Calls a library's function, and throws if it fails.
#define TEGULA_CUDA_CALL(library, name, ...)                     \
  ::tegula::cuda::check(::tegula::cuda::Library::library, #name, \
                        TEGULA_CUDA_FUNCTION(library, name)(__VA_ARGS__))
