#include "kernels/gpu/pivots.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/lu.hpp"

namespace tegula::gpu {
namespace {

constexpr std::string_view find_first_zero = R"(
SHARED i64 firsts[THREADS];
i64 first = count;
for (i64 i = count - 1 - LOCAL_ID; i >= 0; i -= THREADS) {
  if (factors(i, i) == 0) first = i;
}
firsts[LOCAL_ID] = first;
BARRIER();
if (LOCAL_ID == 0 && status[0] == 0) {
  for (int lane = 1; lane < THREADS; ++lane) first = firsts[lane] < first ? firsts[lane] : first;
  if (first < count) refuse(first_pivot + first);
})";

/// `before` and `after` are `PivotProduct`s.
constexpr std::string_view multiply_diagonal = R"(
double fraction = (resumes ? double_from_bits((u64)before[0]) : 1.0) * (double)signs[0];
i64 exponent = resumes ? before[1] : 0;
for (i64 at = 0; at < count; ++at) {
  int own = 0, carried = 0;
  fraction = frexp(fraction * frexp((double)factors(at, at), &own), &carried);
  exponent += own + carried;
}
if (!is_last) {
  after[0] = (i64)bits_of_double(fraction);
  after[1] = exponent;
  return;
}
if (fraction == 0) fraction = 0;
const double size = fabs(fraction);
const double value = ldexp(fraction, exponent < -4096 ? -4096 : exponent > 4096 ? 4096 : (int)exponent);
const int is_normal = isfinite(value) && fabs(value) >= 0x1p-1022;
determinant[0] = (T)value;
its_sign[0] = (T)(size > 0 ? copysign(1.0, fraction) : fraction);
logarithm[0] = (T)(is_normal ? log(fabs(value)) : log(size) + (double)exponent * 0.6931471805599453);)";

Launch start_on_diagonal(Device& device, std::string_view name, const View& factors) {
  Launch launch(device, name);
  pass_view(launch, "factors", factors)
      .type("T", factors.dtype)
      .number("count", factors.diagonal().rows());
  return launch;
}

void split_tile(const SplitFactors& split, const DeviceCall& call) {
  split_factors(call.device,
                View::row_major(call.inputs[0].data, split.dtype, split.rows, split.columns),
                split.upper, call.outputs[0]);
}

void multiply_top(const MultiplyPivots& top, const DeviceCall& call) {
  multiply_pivots(call, View::row_major(call.inputs[0].data, top.dtype, top.side, top.side),
                  call.inputs[1].data, call.inputs.size() > 2 ? call.inputs[2].data : nullptr);
}

const Entry<SplitFactors, split_tile> split_entry;
const Entry<MultiplyPivots, multiply_top> multiply_entry;

}  // namespace

void require_nonzero_pivots(const DeviceCall& call, const View& factors, Index first_pivot) {
  start_on_diagonal(call.device, "require_pivots", factors)
      .may_refuse(call)
      .number("first_pivot", first_pivot)
      .run(find_first_zero, 1);
}

void explain_pivot(WordSpan /*arguments*/, WordSpan status) {
  const auto fault = static_cast<BadPivot>(status[0]);
  if (fault == BadPivot::zero) fail("the matrix is singular: pivot {} is 0", status[1]);
  const auto value = std::bit_cast<double>(status[2]);
  fail("the matrix is not positive definite: pivot {} is {}", status[1],
       fault == BadPivot::not_positive_double ? fmt::format("{}", value)
                                              : fmt::format("{}", static_cast<float>(value)));
}

void multiply_pivots(const DeviceCall& call, const View& factors, std::byte* sign,
                     std::byte* before) {
  const bool is_last = call.outputs.size() > 1;
  start_on_diagonal(call.device, "multiply_pivots", factors)
      .buffer("signs", "i64", sign)
      .buffer("before", "i64", before)
      .buffer("after", "i64", is_last ? nullptr : call.outputs[0].data)
      .buffer("determinant", "T", call.outputs[0].data)
      .buffer("its_sign", "T", is_last ? call.outputs[1].data : nullptr)
      .buffer("logarithm", "T", is_last ? call.outputs[2].data : nullptr)
      .number("resumes", before != nullptr ? 1 : 0)
      .number("is_last", is_last ? 1 : 0)
      .for_each(1, multiply_diagonal);
}

void split_factors(Device& device, const View& both, bool upper, TileBytes output) {
  const Index pivots = std::min(both.rows(), both.columns());
  copy_triangle(device,
                View::row_major(output.data, both.dtype, upper ? pivots : both.rows(),
                                upper ? both.columns() : pivots),
                both, upper);
}

}  // namespace tegula::gpu
