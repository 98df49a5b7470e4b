#include "kernels/slab_products.hpp"

#include <vector>

#include "kernels/cpu/slab_gemm.hpp"

namespace tegula {
namespace {

/// Calls `part` with each slab and the numbers of its first row and of the row after its last.
template <class T>
std::vector<RowsOfProduct<T>> parts_by_slab(const Slabs<T>& slabs, const auto& part) {
  std::vector<RowsOfProduct<T>> parts;
  parts.reserve(slabs.tiles.size());
  Index first = 0;
  for (const TileBytes& slab : slabs.tiles) {
    const Index end = std::min(first + slabs.slab_height(), slabs.height);
    parts.push_back(part(blas::view_of<T>(slab, end - first, slabs.width), first, end));
    first = end;
  }
  return parts;
}

void run_times_slabs(const TimesSlabs& how, const KernelCall& call) {
  blas::with_real_type(how.dtype, [&](auto zero) {
    using T = decltype(zero);
    const Slabs<T> weight{call.inputs.subspan(1), how.height, how.width};
    const auto x =
        blas::view_of<T>(call.inputs[0], how.rows, how.transposed ? how.width : how.height);
    const auto y =
        blas::view_of<T>(call.outputs[0], how.rows, how.transposed ? how.height : how.width);
    // Yᵀ = W·Xᵀ turns X and Y about instead of W, where they are the smaller.
    if (how.transposed && how.rows * (how.height + how.width) < how.height * how.width) {
      const auto parts = parts_by_slab(weight, [&y](auto slab, Index first, Index end) {
        return RowsOfProduct<T>{slab, y.column_range(first, end).transposed()};
      });
      slab_gemm(parts, Slabs<T>{call.inputs.first(1), how.rows, how.width}, true);
    } else {
      const RowsOfProduct<T> whole{x, y};
      slab_gemm({&whole, 1}, weight, how.transposed);
    }
  });
}

void run_into_slabs(const IntoSlabs& how, const KernelCall& call) {
  blas::with_real_type(how.dtype, [&](auto zero) {
    using T = decltype(zero);
    for (std::size_t pair = 0; pair < call.inputs.size(); pair += 2) {
      const auto a = blas::view_of<T>(call.inputs[pair], how.rows, how.height);
      const auto parts = parts_by_slab(
          Slabs<T>{call.outputs, how.height, how.width}, [&](auto slab, Index first, Index end) {
            return RowsOfProduct<T>{a.column_range(first, end).transposed(), slab, pair > 0};
          });
      const Slabs<T> b{call.inputs.subspan(pair + 1, 1), how.rows, how.width};
      slab_gemm(parts, b, false);
    }
  });
}

const KernelEntry<TimesSlabs, run_times_slabs> times_slabs_entry;
const KernelEntry<IntoSlabs, run_into_slabs> into_slabs_entry;

}  // namespace
}  // namespace tegula
