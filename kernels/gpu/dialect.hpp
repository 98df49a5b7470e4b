#pragma once

#include <tegula/shape.hpp>

// The language of a `KernelSource`: what C99, OpenCL C 1.2 and CUDA C++ have in common, and the
// names below, which each back end's prelude defines.
//
//   name                      CUDA                        OpenCL
//   i8 u8 … i64 u64           integers of so many bits
//   KERNEL                    extern "C" __global__ void  kernel void
//   FUNCTION                  static __device__ inline    static inline
//   GLOBAL                    nothing                     global, in a pointer's type
//   SHARED                    __shared__                  local, before a kernel's array
//   TO_SHARED                 nothing                     local, in a pointer's type
//   ALIGNED(bytes)            __align__(bytes)            the attribute; follows `struct`
//   BUFFER(name)              u8* name                    the parameters for one buffer
//   ADDRESS(name)             name                        where it starts, as a `GLOBAL u8*`
//   LOCAL_ID, GROUP_SIZE      threadIdx.x, blockDim.x     as `int`
//   GROUP_X, GROUP_Y          blockIdx.x, blockIdx.y      as `i64`
//   GROUPS_X, GROUPS_Y        gridDim.x, gridDim.y        as `i64`
//   BARRIER()                 __syncthreads()             orders shared and global memory
//
//   float float_from_bits(u32)      u32 bits_of_float(float)
//   double double_from_bits(u64)    u64 bits_of_double(double)
//   float float_from_half(u16)      u16 half_from_float(float)
//
// A half is the bits of an IEEE float16, rounded once and to the nearest even. The functions of
// <math.h> have their names for `double`, overloaded for `float`. Division and `sqrt` round
// correctly, subnormals are kept, and nothing is contracted: only `fma` fuses.
//
// A kernel is `KERNEL name(BUFFER(a), …, i64 n, …)`. A buffer may start anywhere in an allocation,
// several may be the same, and one that is never read may be null. Kernels of one name may differ.

namespace tegula::gpu {

/// No kernel is launched with larger groups.
constexpr Index largest_group = 256;
/// Nor with more groups along the second axis. There is one along the third.
constexpr Index most_groups_y = 65535;

}  // namespace tegula::gpu
