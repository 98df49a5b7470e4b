#include "kernels/float_bits.hpp"
#include "kernels/generators.hpp"

namespace tegula {
namespace {

void run_whole_ramp(const WholeRamp& ramp, const KernelCall& call) {
  with_unsigned_of(ramp.element_size, [&]<class Bits>(Bits /*type*/) {
    auto* const output = call.output<Bits>();
    const Index count = call.outputs[0].size / ramp.element_size;
    const auto step = static_cast<Bits>(ramp.step);
    auto value = static_cast<Bits>(ramp.start);
    for (Index i = 0; i < count; ++i, value += step) output[i] = value;
  });
}

void run_real_ramp(const RealRamp& ramp, const KernelCall& call) {
  const auto [data, bytes] = call.outputs[0];
  store_floats(data, ramp.dtype, bytes / size_of(ramp.dtype), [ramp](Index i) {
    const Index position = ramp.first + i;
    return position == ramp.pinned ? ramp.stop
                                   : ramp.start + static_cast<double>(position) * ramp.step;
  });
}

const KernelEntry<WholeRamp, run_whole_ramp> whole_entry;
const KernelEntry<RealRamp, run_real_ramp> real_entry;

}  // namespace
}  // namespace tegula
