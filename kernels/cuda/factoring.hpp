#pragma once

#include "kernels/cuda/tile_kernel.hpp"
#include "kernels/gpu/pivots.hpp"
#include "kernels/gpu/triangles.hpp"

namespace tegula::cuda {

using gpu::explain_pivot;
using gpu::Merge;
using gpu::Part;
using gpu::View;

/// One of cuSOLVER's factorisations, in place on a dense column-major matrix.
class Factoring {
 public:
  enum class Method : std::uint8_t {
    cholesky,  ///< Of the lower triangle. It leaves the extras to the caller.
    lu,        ///< The extras are the row, counted from 1, with which each row changes places.
    qr,        ///< The extras are the reflectors' factors.
  };

  /// Takes its room in `scratch`.
  Factoring(Device& device, Method method, DType dtype, Index rows, Index columns,
            ScratchLayout& scratch);

  void enqueue(const DeviceCall& call, std::byte* matrix) const;
  std::byte* extras(const DeviceCall& call) const { return call.scratch + extras_; }
  /// An int: for Cholesky, the pivot at which it stopped, counted from 1.
  std::byte* info(const DeviceCall& call) const { return call.scratch + info_; }

 private:
  Method method_;
  DType dtype_;
  Index rows_;
  Index columns_;
  std::size_t device_bytes_ = 0;
  std::size_t host_bytes_ = 0;
  Index extras_;
  Index info_;
  Index workspace_ = 0;
};

/// Fails the task at the first pivot that is not positive, or at which Cholesky's method stopped.
/// `factors` is what cuSOLVER has left, and `original` the diagonal as it was.
void require_positive_pivots(const DeviceCall& call, const View& factors, Index first_pivot,
                             std::byte* info, std::byte* original);

}  // namespace tegula::cuda
