#pragma once

#include <memory>
#include <type_traits>

#include "kernels/cuda/libraries.hpp"

namespace tegula::cuda {

/// One of the libraries' handles, which are all pointers. Its release cannot fail.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// The handle that `create` gives in its first parameter.
template <class Status, class Handle, class... Parameters, class Destroy, class... Arguments>
Owned<Handle> make_owned(Library library, const char* name,
                         Status (*create)(Handle*, Parameters...), Destroy destroy,
                         Arguments... arguments) {
  Handle handle = nullptr;
  check(library, name, create(&handle, arguments...));
  return {handle, destroy};
}

}  // namespace tegula::cuda

/// Takes the functions that create and destroy a handle, and the other arguments of the first.
#define TEGULA_CUDA_OWNED(library, create, destroy, ...)                \
  ::tegula::cuda::make_owned(::tegula::cuda::Library::library, #create, \
                             TEGULA_CUDA_FUNCTION(library, create),     \
                             TEGULA_CUDA_FUNCTION(library, destroy) __VA_OPT__(, ) __VA_ARGS__)
