#pragma once

#include "kernels/cpu/blas.hpp"

// The loops of single Householder reflectors, I − τ·v·vᵀ. They are too short for BLIS's calls.

namespace tegula {

/// Matrices are column-major, and vectors are dense.
template <class T>
struct Reflections {
  T (*dot)(const T* x, const T* y, Index length);
  /// y = a·x
  void (*times)(blas::View<T> a, const T* x, T* y);
  /// y = aᵀ·x
  void (*transpose_times)(blas::View<T> a, const T* x, T* y);
  /// a −= x·yᵀ
  void (*subtract_one)(blas::View<T> a, const T* x, const T* y);
  /// a −= x·yᵀ + u·vᵀ
  void (*subtract_two)(blas::View<T> a, const T* x, const T* y, const T* u, const T* v);
  /// Applies `count` reflectors of `width` > 1 elements, with τ in place of the 1, to rows of
  /// `chunk` elements, `stride` apart. Each lies just before the last in memory, and starts one row
  /// higher. All are cut short at `room` rows past `rows`.
  void (*reflect_chunk)(T* rows, Index stride, const T* reflector, Index count, Index width,
                        Index room);
  Index chunk;

  /// Finds the reflector that maps `x` to a multiple of the first axis. Leaves that multiple and
  /// zeros in `x`, and returns τ. `v` starts with a 1. No size of the elements over- or underflows.
  T annihilate(T* x, T* v, Index length) const;
};

/// For this processor, in float or double.
template <class T>
const Reflections<T>& reflections();

}  // namespace tegula
