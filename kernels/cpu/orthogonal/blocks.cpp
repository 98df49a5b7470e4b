#include "kernels/copies.hpp"
#include "kernels/cpu/orthogonal/frames.hpp"

namespace tegula {
namespace {

using blas::View;

template <class T>
void copy_upper(View<T> from, View<T> to) {
  constexpr Index block = 16;
  const Index side = std::min(to.rows, to.columns);
  for (Index top = 0; top < side; top += block) {
    const Index end = std::min(top + block, side);
    for (Index row = top; row < end; ++row) {
      for (Index column = row; column < end; ++column) to(row, column) = from(row, column);
    }
    blas::copy(from.block(top, end, end - top, to.columns - end),
               to.block(top, end, end - top, to.columns - end));
  }
}

template <class T>
void add(View<T> from, View<T> to) {
  for (Index row = 0; row < to.rows; ++row) {
    for (Index column = 0; column < to.columns; ++column) to(row, column) += from(row, column);
  }
}

template <class T>
void run_step(const BlockStep& step, const KernelCall& call) {
  const auto view = [&call](const Frame& frame) { return view_in<T>(call, frame); };
  const View<T> to = view(step.to);
  const auto factor = static_cast<T>(step.factor);
  switch (step.action) {
    case BlockAction::copy:
      return blas::copy(view(step.a), to);
    case BlockAction::copy_upper:
      return copy_upper(view(step.a), to);
    case BlockAction::add:
      return add(view(step.a), to);
    case BlockAction::set_diagonal:
      for (Index i = 0; i < std::min(to.rows, to.columns); ++i) to(i, i) = factor;
      return;
    case BlockAction::product:
      return blas::panel_gemm(factor, view(step.a), view(step.b), 1, to);
    case BlockAction::lower_product:
      return blas::gemmt(blas::Triangle::lower, factor, view(step.a), view(step.b), 1, to);
  }
}

void run_steps(const BlockSteps& program, const KernelCall& call) {
  if (program.updates) resume_output(call);
  for (const TileBytes& output : call.outputs.subspan(program.updates ? 1 : 0)) {
    std::fill_n(output.data, output.size, std::byte{});
  }
  blas::with_real_type(program.dtype, [&](auto zero) {
    for (WordSpan steps = program.steps; !steps.empty();) {
      run_step<decltype(zero)>(take<BlockStep>(steps), call);
    }
  });
}

const KernelEntry<BlockSteps, run_steps> entry;

}  // namespace
}  // namespace tegula
