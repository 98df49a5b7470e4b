#pragma once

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

}  // namespace tegula
