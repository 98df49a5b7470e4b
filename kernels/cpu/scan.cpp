#include <functional>

#include "kernels/lines.hpp"

namespace tegula {
namespace {

/// Scans `length` rows of `inner`. `output` may be `input`; `carry` may be null.
template <class T, class Combine>
void scan_block(const T* input, const T* carry, T* output, Index length, Index inner,
                Combine combine) {
  for (Index k = 0; k < inner; ++k) {
    output[k] = carry == nullptr ? input[k] : combine(carry[k], input[k]);
  }
  if (inner == 1) {
    T running = output[0];
    for (Index i = 1; i < length; ++i) output[i] = running = combine(running, input[i]);
    return;
  }
  for (Index row = inner; row < length * inner; row += inner) {
    const T* const before = output + row - inner;
    for (Index k = 0; k < inner; ++k) output[row + k] = combine(before[k], input[row + k]);
  }
}

template <class T>
void scan_tile(const Scan& scan, const KernelCall& call) {
  const auto [outer, length, inner] = scan.layout;
  for (Index block = 0; block < outer; ++block) {
    const T* const input = call.input<T>(0) + block * length * inner;
    const T* const carry = call.inputs.size() > 1 ? call.input<T>(1) + block * inner : nullptr;
    T* const output = call.output<T>(0) + block * length * inner;
    if (scan.multiplies) {
      scan_block(input, carry, output, length, inner, std::multiplies<>{});
    } else {
      scan_block(input, carry, output, length, inner, std::plus<>{});
    }
    if (call.outputs.size() > 1) {
      std::copy_n(output + (length - 1) * inner, inner, call.output<T>(1) + block * inner);
    }
  }
}

void run_scan(const Scan& scan, const KernelCall& call) {
  if (scan.dtype == DType::float64) return scan_tile<double>(scan, call);
  if (scan.dtype == DType::float32) return scan_tile<float>(scan, call);
  // Unsigned arithmetic wraps, and gives the bits that signed arithmetic should.
  scan_tile<std::uint64_t>(scan, call);
}

const KernelEntry<Scan, run_scan> entry;

}  // namespace
}  // namespace tegula
