#include "base/fail.hpp"
#include "kernels/copies.hpp"
#include "kernels/cpu/indexed.hpp"
#include "kernels/float_bits.hpp"
#include "kernels/lines.hpp"

namespace tegula {
namespace {

template <class Bits>
void gather_bits(const Gather gather, const Bits* source, const Index* indices, Bits* output) {
  const HeldPart part{gather.source_start, gather.source_length, gather.axis_length};
  for_each_indexed(gather.output, gather.shared, indices, part,
                   [=](Index to, Index from, Index count) {
                     if (count == 1) {
                       output[to] = source[from];
                     } else {
                       std::copy_n(source + from, count, output + to);
                     }
                   });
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
