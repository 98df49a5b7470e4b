#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/channels_last/transforms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/convolution/channels_last/blocks-inl.hpp"

// Winograd's transforms of inputs and outputs, along one axis and then the other. With M the
// product of x - p over the finite points p, an input's term for p has the coefficients of
// M / (x - p), and that for infinity those of M. Output i is the sum of p^i times the terms, and
// the last output takes that for infinity too. `packing.cpp` has the filters' side.

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

constexpr float a = near_point;
constexpr float b = far_point;

/// For the points 0, 1, -1 and infinity.
HWY_INLINE void input_terms(Channels (&x)[4]) {
  const Channels x1 = x[1];
  const Channels x2 = x[2];
  x[0] = x2 - x[0];
  x[1] = x2 + x1;
  x[2] = x2 - x1;
  x[3] = x[3] - x1;
}

HWY_INLINE void outputs_of(const Channels (&terms)[4], Channels (&y)[2]) {
  y[0] = terms[0] + terms[1] + terms[2];
  y[1] = terms[1] - terms[2] + terms[3];
}

/// For the points 0, a, -a, b, -b and infinity.
HWY_INLINE void input_terms(Channels (&x)[6]) {
  const Channels product = splat(a * a * b * b);
  const Channels sum = splat(a * a + b * b);
  const Channels near_even = hn::NegMulAdd(splat(b * b), x[2], x[4]);
  const Channels near_odd = hn::NegMulAdd(splat(b * b), x[1], x[3]);
  const Channels far_even = hn::NegMulAdd(splat(a * a), x[2], x[4]);
  const Channels far_odd = hn::NegMulAdd(splat(a * a), x[1], x[3]);
  x[0] = hn::MulAdd(product, x[0], hn::NegMulAdd(sum, x[2], x[4]));
  x[5] = hn::MulAdd(product, x[1], hn::NegMulAdd(sum, x[3], x[5]));
  x[1] = hn::MulAdd(splat(a), near_odd, near_even);
  x[2] = hn::NegMulAdd(splat(a), near_odd, near_even);
  x[3] = hn::MulAdd(splat(b), far_odd, far_even);
  x[4] = hn::NegMulAdd(splat(b), far_odd, far_even);
}

HWY_INLINE void outputs_of(const Channels (&terms)[6], Channels (&y)[4]) {
  const Channels near_even = terms[1] + terms[2];
  const Channels near_odd = terms[1] - terms[2];
  const Channels far_even = terms[3] + terms[4];
  const Channels far_odd = terms[3] - terms[4];
  y[0] = terms[0] + near_even + far_even;
  y[1] = hn::MulAdd(splat(a), near_odd, splat(b) * far_odd);
  y[2] = hn::MulAdd(splat(a * a), near_even, splat(b * b) * far_even);
  y[3] = hn::MulAdd(splat(a * a * a), near_odd, hn::MulAdd(splat(b * b * b), far_odd, terms[5]));
}

template <Index Side>
void transform_square_inputs(const TapRuns& runs, Index channels, const TermMatrices& terms) {
  constexpr Index span = Side + 2;
  const Index term_stride = terms.term_stride;
  for (Index square = 0; square < runs.positions; ++square) {
    const float* inputs[span * span];
    for (Index tap = 0; tap < span * span; ++tap) {
      inputs[tap] = runs.starts[tap * runs.pitch + square];
    }
    for (Index next = 0; next < channels; next += channel_lanes) {
      const Index channel = vector_start(next, channels);
      Channels halfway[span][span];
      HWY_UNROLL(1)
      for (Index column = 0; column < span; ++column) {
        Channels line[span];
        HWY_UNROLL(6)
        for (Index i = 0; i < span; ++i) {
          line[i] = load_channels(inputs[i * span + column] + channel);
        }
        input_terms(line);
        HWY_UNROLL(6)
        for (Index i = 0; i < span; ++i) halfway[i][column] = line[i];
      }
      float* to = terms.data + square * terms.square_stride + channel;
      HWY_UNROLL(1)
      for (Index row = 0; row < span; ++row) {
        Channels line[span];
        HWY_UNROLL(6)
        for (Index i = 0; i < span; ++i) line[i] = halfway[row][i];
        input_terms(line);
        HWY_UNROLL(6)
        for (Index i = 0; i < span; ++i, to += term_stride) hn::StoreU(line[i], ChannelTag(), to);
      }
    }
  }
}

template <Index Side>
bool transform_square_outputs(TermMatrices terms, SquarePart part, Destination to) {
  constexpr Index span = Side + 2;
  const Index filters = to.stride;
  // Zero, until something that is not finite is multiplied by zero.
  Channels check = splat(0);
  for (Index next = 0; next < filters; next += channel_lanes) {
    const Index filter = vector_start(next, filters);
    Channels halfway[Side][span];
    HWY_UNROLL(1)
    for (Index column = 0; column < span; ++column) {
      const float* from = terms.data + column * terms.term_stride + filter;
      Channels line[span];
      HWY_UNROLL(6)
      for (Index i = 0; i < span; ++i) line[i] = load_channels(from + i * span * terms.term_stride);
      Channels outputs[Side];
      outputs_of(line, outputs);
      HWY_UNROLL(4)
      for (Index i = 0; i < Side; ++i) halfway[i][column] = outputs[i];
    }
    const Channels bias = load_channels(to.bias + filter);
    HWY_UNROLL(1)
    for (Index row = 0; row < part.rows; ++row) {
      Channels outputs[Side];
      outputs_of(halfway[row], outputs);
      SumBlock<Side, 1> block;
      Channels total = outputs[0];
      HWY_UNROLL(4)
      for (Index i = 0; i < Side; ++i) {
        if (i > 0) total += outputs[i];
        block.sums[i][0] = outputs[i] + bias;
      }
      check = hn::MulAdd(total, splat(0), check);
      block.deliver(to.at(row * part.width, filter), part.columns, 0);
    }
  }
  return hn::AllFalse(ChannelTag(), hn::IsNaN(check));
}

void inputs_to_terms(ConvolutionMethod method, const TapRuns& runs, Index channels,
                     const TermMatrices& terms) {
  if (square_side(method) == 2) return transform_square_inputs<2>(runs, channels, terms);
  transform_square_inputs<4>(runs, channels, terms);
}

bool terms_to_outputs(ConvolutionMethod method, const TermMatrices& terms, const SquarePart& part,
                      const Destination& to) {
  return square_side(method) == 2 ? transform_square_outputs<2>(terms, part, to)
                                  : transform_square_outputs<4>(terms, part, to);
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {

HWY_EXPORT(inputs_to_terms);
HWY_EXPORT(terms_to_outputs);

void transform_inputs(ConvolutionMethod method, const TapRuns& runs, Index channels,
                      const TermMatrices& terms) {
  HWY_DYNAMIC_DISPATCH(inputs_to_terms)(method, runs, channels, terms);
}

bool transform_outputs(ConvolutionMethod method, const TermMatrices& terms, const SquarePart& part,
                       const Destination& to) {
  return HWY_DYNAMIC_DISPATCH(terms_to_outputs)(method, terms, part, to);
}

}  // namespace tegula
#endif
