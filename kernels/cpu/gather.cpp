#include "base/fail.hpp"
#include "kernels/copies.hpp"
#include "kernels/float_bits.hpp"
#include "kernels/lines.hpp"

namespace tegula {
namespace {

template <class Bits>
void gather_bits(const Gather gather, const Bits* source, const Index* indices, Bits* output) {
  const auto [outer, length, inner] = gather.output;
  const Index per_index = gather.shared ? inner : 1;
  for (Index block = 0; block < outer; ++block, source += gather.source_length * inner) {
    const Index* next = gather.shared ? indices : indices + block * length * inner;
    for (Index i = 0; i < length; ++i, output += inner) {
      for (Index k = 0; k < inner; k += per_index) {
        const Index index = *next++;
        const Index row = (index < 0 ? index + gather.axis_length : index) - gather.source_start;
        if (row < 0 || row >= gather.source_length) continue;
        if (per_index == 1) {
          output[k] = source[row * inner + k];
        } else {
          std::copy_n(source + row * inner, inner, output);
        }
      }
    }
  }
}

void run_gather(const Gather& gather, const KernelCall& call) {
  const std::size_t last = call.inputs.size() - 1;
  const std::span indices(call.input<Index>(last), call.inputs[last].size / sizeof(Index));
  if (gather.resumes) {
    resume_output(call);
  } else {
    for (const Index index : indices) {
      if (index < -gather.axis_length || index >= gather.axis_length) {
        refuse("index {} is out of range for axis {}, of length {}", index, gather.axis,
               gather.axis_length);
      }
    }
  }
  with_unsigned_of(gather.element_size, [&]<class Bits>(Bits /*type*/) {
    gather_bits(gather, call.input<Bits>(last - 1), indices.data(), call.output<Bits>());
  });
}

const KernelEntry<Gather, run_gather> entry;

}  // namespace
}  // namespace tegula
