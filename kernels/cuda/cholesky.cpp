#include "kernels/cuda/factoring.hpp"
#include "kernels/triangular.hpp"

namespace tegula::cuda {
namespace {

class Cholesky {
 public:
  Cholesky(Device& device, const FactorCholesky& tile)
      : tile_(tile),
        factoring_(device, Factoring::Method::cholesky, tile.dtype, tile.side, tile.side, layout_) {
  }

  Index scratch() const { return layout_.bytes(); }

  /// cuSOLVER is quicker on what it sees as the lower triangle, which is our upper one.
  void enqueue(const DeviceCall& call) const {
    if (tile_.side == 0) return;
    const View a = View::row_major(call.inputs[0].data, tile_.dtype, tile_.side, tile_.side);
    const View l = View::row_major(call.outputs[0].data, tile_.dtype, tile_.side, tile_.side);
    copy(call.device, l, a.transposed(), Part::upper);
    const View diagonal = View::row_major(factoring_.extras(call), tile_.dtype, tile_.side, 1);
    copy(call.device, diagonal, a.diagonal());
    factoring_.enqueue(call, l.data());
    require_positive_pivots(call, l, tile_.first_pivot, factoring_.info(call), diagonal.data());
    copy(call.device, l, l.transposed(), Part::strictly_lower);
    fill(call.device, l, 0, Part::strictly_upper);
  }

 private:
  FactorCholesky tile_;
  ScratchLayout layout_;
  Factoring factoring_;
};

const WorkEntry<FactorCholesky, Cholesky> cholesky_entry({.explain = explain_pivot});

}  // namespace
}  // namespace tegula::cuda
