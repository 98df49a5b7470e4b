#include "kernels/orthogonal.hpp"

#include "kernels/cuda/factoring.hpp"
#include "kernels/gpu/copies.hpp"

namespace tegula::cuda {
namespace {

class PanelQr {
 public:
  PanelQr(Device& device, const FactorPanel& panel)
      : panel_(panel),
        // Rows of zeros make a wide panel square, and change nothing.
        rows_(std::max(panel.rows, panel.width)),
        v_(layout_.add(rows_ * panel.width * size_of(panel.dtype))),
        gram_(layout_.add(panel.width * panel.width * size_of(panel.dtype))),
        factoring_(device, Factoring::Method::qr, panel.dtype, rows_, panel.width, layout_) {}

  Index scratch() const { return layout_.bytes(); }

  void enqueue(const DeviceCall& call) const {
    const Index width = panel_.width;
    const View v = View::column_major(call.scratch + v_, panel_.dtype, rows_, width);
    Index row = 0;
    for (WordSpan pieces = panel_.pieces; !pieces.empty();) {
      const View piece = View::in(call, panel_.dtype, take<Frame>(pieces));
      copy(call.device, v.row_part(row, piece.rows()), piece);
      row += piece.rows();
    }
    fill(call.device, v.row_part(row, rows_ - row), 0);
    factoring_.enqueue(call, v.data());
    copy_triangle(call.device, View::row_major(call.outputs[0].data, panel_.dtype, width, width), v,
                  true);
    if (call.outputs.size() == 1) return;
    copy_triangle(call.device, v, v, false);
    write_pieces(call, v, 1);
    turn_into_y(call, v);
    write_pieces(call, v, 2);
  }

 private:
  /// Y·(I + U·D) = V·D, where D holds the reflectors' factors and U is VᵀV above its diagonal.
  void turn_into_y(const DeviceCall& call, const View& v) const {
    const View factors{factoring_.extras(call), panel_.dtype, {.row_stride = 0}};
    const View gram =
        View::column_major(call.scratch + gram_, panel_.dtype, panel_.width, panel_.width);
    multiply(call.device, 1, v.transposed(), v, 0, gram);
    merge(call.device, gram, factors, Merge::multiply);
    merge(call.device, v, factors, Merge::multiply);
    substitute(call.device, {.matrix = gram.transposed(), .unit_diagonal = true}, v.transposed());
  }

  void write_pieces(const DeviceCall& call, const View& whole, std::size_t first_output) const {
    Index row = 0;
    for (std::size_t i = first_output; i < call.outputs.size(); i += 2) {
      const Index height = call.outputs[i].size / (panel_.width * size_of(panel_.dtype));
      copy(call.device,
           View::column_major(call.outputs[i].data, panel_.dtype, height, panel_.width),
           whole.row_part(row, height));
      row += height;
    }
  }

  FactorPanel panel_;
  Index rows_;
  ScratchLayout layout_;
  Index v_;
  Index gram_;
  Factoring factoring_;
};

// A group takes a column. The steps of a sweep touch different rows, so its warps share them out.
const OwnKernel sweeps_kernel{"apply_sweeps", R"(
KERNEL apply_sweeps(T* strip, const T* record, i64 columns, i64 order, i64 width, i64 first,
                    i64 count, i64 transposed) {
  const int lane = LOCAL_ID % 32;
  for (i64 turn = 0; turn < count; ++turn) {
    const i64 sweep = transposed ? turn : count - 1 - turn;
    for (i64 step = LOCAL_ID / 32;; step += GROUP_SIZE / 32) {
      const i64 start = first + sweep + 1 + step * width, length = min(width, order - start);
      if (length <= 0) break;
      const T* v = record + (step * count + sweep) * width;
      T* x = strip + start * columns + GROUP_X;
      T sum = 0;
      for (i64 i = lane; i < length; i += 32) sum = fma(i == 0 ? T(1) : v[i], x[i * columns], sum);
      for (int other = 16; other > 0; other /= 2) sum += __shfl_xor_sync(~0u, sum, other);
      sum *= -v[0];
      for (i64 i = lane; i < length; i += 32) {
        x[i * columns] = fma(i == 0 ? T(1) : v[i], sum, x[i * columns]);
      }
    }
    BARRIER();
  }
})"};

void apply_sweeps(const ApplySweeps& apply, const DeviceCall& call) {
  gpu::resume_output(call);
  const auto& [band, first, count] = apply.sweeps;
  sweeps_kernel.launch(call.device, band.dtype, apply.columns,
                       {call.outputs[0].data, call.inputs[1].data},
                       {apply.columns, band.order, band.width, first, count, apply.transposed});
}

const WorkEntry<FactorPanel, PanelQr> panel_entry;
const FunctionEntry<ApplySweeps, apply_sweeps> sweeps_entry;

}  // namespace
}  // namespace tegula::cuda
