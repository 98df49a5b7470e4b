#pragma once

#include <algorithm>

#include "kernels/blocks.hpp"
#include "kernels/cpu/blas.hpp"

namespace tegula {

template <class T>
blas::View<T> view_in(TileBytes tile, const Frame& frame) {
  return {reinterpret_cast<T*>(tile.data) + frame.offset, frame.rows, frame.columns,
          frame.row_stride, frame.column_stride};
}

template <class T>
blas::View<T> view_in(const KernelCall& call, const Frame& frame) {
  return view_in<T>(frame.slot < 0 ? call.outputs[static_cast<std::size_t>(~frame.slot)]
                                   : call.inputs[static_cast<std::size_t>(frame.slot)],
                    frame);
}

/// Makes output 0 equal input 0, if it has not taken over its buffer.
inline void start_from_input(const KernelCall& call) {
  const TileBytes from = call.inputs[0];
  if (from.data != call.outputs[0].data) std::copy_n(from.data, from.size, call.outputs[0].data);
}

}  // namespace tegula
