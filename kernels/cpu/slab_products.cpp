#include "kernels/slab_products.hpp"

#include "kernels/cpu/blas.hpp"

// A slab is thin enough for BLIS's path for small matrices, which packs nothing.

namespace tegula {
namespace {

/// Calls `body` with each slab and the numbers of its first row and of the row after its last.
template <class T>
void for_each_slab(std::span<const TileBytes> slabs, Index width, const auto& body) {
  Index first = 0;
  for (const TileBytes& slab : slabs) {
    const Index rows = slab.size / (width * Index{sizeof(T)});
    body(blas::view_of<T>(slab, rows, width), first, first + rows);
    first += rows;
  }
}

void run_times_slabs(const TimesSlabs& how, const KernelCall& call) {
  blas::with_real_type(how.dtype, [&](auto zero) {
    using T = decltype(zero);
    const auto x =
        blas::view_of<T>(call.inputs[0], how.rows, how.transposed ? how.width : how.height);
    const auto y =
        blas::view_of<T>(call.outputs[0], how.rows, how.transposed ? how.height : how.width);
    for_each_slab<T>(call.inputs.subspan(1), how.width, [&](auto slab, Index first, Index end) {
      if (how.transposed) {
        blas::gemm<T>(1, x, slab.transposed(), 0, y.column_range(first, end));
      } else {
        blas::gemm<T>(1, x.column_range(first, end), slab, first == 0 ? 0 : 1, y);
      }
    });
  });
}

void run_into_slabs(const IntoSlabs& how, const KernelCall& call) {
  blas::with_real_type(how.dtype, [&](auto zero) {
    using T = decltype(zero);
    const auto a = blas::view_of<T>(call.inputs[0], how.rows, how.height);
    const auto b = blas::view_of<T>(call.inputs[1], how.rows, how.width);
    for_each_slab<T>(call.outputs, how.width, [&](auto slab, Index first, Index end) {
      blas::gemm<T>(1, a.column_range(first, end).transposed(), b, 0, slab);
    });
  });
}

const KernelEntry<TimesSlabs, run_times_slabs> times_slabs_entry;
const KernelEntry<IntoSlabs, run_into_slabs> into_slabs_entry;

}  // namespace
}  // namespace tegula
