// The steps of Householder factorisations outside their panels.

#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/triangles.hpp"
#include "kernels/orthogonal.hpp"

namespace tegula::gpu {
namespace {

void run_step(const DeviceCall& call, DType dtype, const BlockStep& step) {
  const auto view = [&](const Frame& frame) { return View::in(call, dtype, frame); };
  const View to = view(step.to);
  switch (step.action) {
    case BlockAction::copy:
      return copy(call.device, to, view(step.a));
    case BlockAction::copy_upper:
      return copy(call.device, to, view(step.a), Part::upper);
    case BlockAction::add:
      return merge(call.device, to, view(step.a), Merge::add);
    case BlockAction::set_diagonal:
      return fill(call.device, to.diagonal(), step.factor);
    case BlockAction::product:
      return multiply(call.device, step.factor, view(step.a), view(step.b), 1, to);
    case BlockAction::lower_product:
      return add_lower_product(call.device, step.factor, view(step.a), view(step.b), to);
  }
}

void run_steps(const BlockSteps& program, const DeviceCall& call) {
  if (program.updates) resume_output(call);
  for (const TileBytes& output : call.outputs.subspan(program.updates ? 1 : 0)) {
    fill_zeros(call.device, output);
  }
  for (WordSpan steps = program.steps; !steps.empty();) {
    run_step(call, program.dtype, take<BlockStep>(steps));
  }
}

constexpr Index columns_per_group = 8;

/// A group takes a few columns. The steps of a sweep touch different rows, so its threads share
/// them out.
constexpr std::string_view reflect_columns = R"(
const i64 column = GROUP_X * beside + LOCAL_ID % beside, end = column < columns ? order : 0;
for (i64 turn = 0; turn < count; ++turn) {
  const i64 sweep = transposed ? turn : count - 1 - turn, top = first + sweep + 1;
  for (i64 step = LOCAL_ID / beside; top + step * width < end; step += THREADS / beside) {
    const i64 start = top + step * width, length = order - start < width ? order - start : width;
    GLOBAL T* const v = record + (step * count + sweep) * width;
    GLOBAL T* const x = strip + start * columns + column;
    T sum = x[0];
    for (i64 i = 1; i < length; ++i) sum = fma(v[i], x[i * columns], sum);
    sum *= -v[0];
    x[0] += sum;
    for (i64 i = 1; i < length; ++i) x[i * columns] = fma(v[i], sum, x[i * columns]);
  }
  BARRIER();
})";

void apply_sweeps(const ApplySweeps& apply, const DeviceCall& call) {
  resume_output(call);
  const auto& [band, first, count] = apply.sweeps;
  Launch(call.device, "apply_sweeps")
      .type("T", band.dtype)
      .buffer("strip", "T", call.outputs[0].data)
      .buffer("record", "T", call.inputs[1].data)
      .number("columns", apply.columns)
      .number("beside", columns_per_group)
      .number("order", band.order)
      .number("width", band.width)
      .number("first", first)
      .number("count", count)
      .number("transposed", apply.transposed ? 1 : 0)
      .run(reflect_columns, ceil_div(apply.columns, columns_per_group));
}

const Entry<BlockSteps, run_steps> steps_entry;
const Entry<ApplySweeps, apply_sweeps> sweeps_entry;

}  // namespace
}  // namespace tegula::gpu
