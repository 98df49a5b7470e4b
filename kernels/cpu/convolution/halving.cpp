#include "kernels/cpu/convolution/halving.hpp"

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/halving.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The tiles of a task, and what it does for one vector of windows.
template <class Tag>
struct Windows {
  using Floats = hn::Vec<Tag>;
  using ChoiceTag = hn::RebindToSigned<Tag>;

  const float* from;
  const void* guide;
  void* to;
  Index width;

  HWY_INLINE void load(Index input, Floats (&taps)[4]) const {
    hn::LoadInterleaved2(Tag(), from + input, taps[0], taps[1]);
    hn::LoadInterleaved2(Tag(), from + input + width, taps[2], taps[3]);
  }

  HWY_INLINE void max(Index input, Index output) const {
    Floats taps[4];
    load(input, taps);
    Floats best = taps[0];
    HWY_UNROLL(4)
    for (int tap = 1; tap < 4; ++tap) {
      best = hn::IfThenElse(hn::Or(hn::Gt(taps[tap], best), hn::IsNaN(taps[tap])), taps[tap], best);
    }
    hn::StoreU(best, Tag(), static_cast<float*>(to) + output);
  }

  HWY_INLINE void choose(Index input, Index output) const {
    const ChoiceTag tag;
    Floats taps[4];
    load(input, taps);
    const Floats best = hn::LoadU(Tag(), static_cast<const float*>(guide) + output);
    auto choice = hn::Set(tag, 3);
    HWY_UNROLL(4)
    for (int tap = 2; tap >= 0; --tap) {
      const auto is_best = hn::Or(hn::Eq(taps[tap], best), hn::IsNaN(taps[tap]));
      choice = hn::IfThenElse(hn::RebindMask(tag, is_best), hn::Set(tag, tap), choice);
    }
    hn::StoreU(choice, tag, static_cast<std::int32_t*>(to) + output);
  }

  HWY_INLINE void place(Index input, Index output) const {
    const ChoiceTag tag;
    const auto choice = hn::LoadU(tag, static_cast<const std::int32_t*>(guide) + output);
    const Floats value = hn::LoadU(Tag(), from + output);
    Floats taps[4];
    HWY_UNROLL(4)
    for (int tap = 0; tap < 4; ++tap) {
      taps[tap] =
          hn::IfThenElseZero(hn::RebindMask(Tag(), hn::Eq(choice, hn::Set(tag, tap))), value);
    }
    hn::StoreInterleaved2(taps[0], taps[1], Tag(), static_cast<float*>(to) + input);
    hn::StoreInterleaved2(taps[2], taps[3], Tag(), static_cast<float*>(to) + input + width);
  }
};

/// The last vector of a row overlaps the one before.
template <class Tag, auto Step>
void sweep(const Pool& task, const KernelCall& call) {
  constexpr Index lanes = hn::MaxLanes(Tag());
  const Windows<Tag> windows{call.input<float>(0), call.inputs.back().data, call.outputs[0].data,
                             task.columns.input.size()};
  const Index rows = task.rows.output.size();
  const Index columns = task.columns.output.size();
  Index output = 0;
  for (Index plane = 0; plane < task.planes; ++plane) {
    Index input = plane * task.rows.input.size() * windows.width;
    for (Index row = 0; row < rows; ++row, input += 2 * windows.width, output += columns) {
      for (Index next = 0; next < columns; next += lanes) {
        const Index column = std::min(next, columns - lanes);
        (windows.*Step)(input + 2 * column, output + column);
      }
    }
  }
}

template <std::size_t Lanes>
void halve_with(const Pool& task, const KernelCall& call) {
  using Tag = hn::CappedTag<float, Lanes>;
  if (task.how == Pooling::max) return sweep<Tag, &Windows<Tag>::max>(task, call);
  if (task.how == Pooling::choose) return sweep<Tag, &Windows<Tag>::choose>(task, call);
  sweep<Tag, &Windows<Tag>::place>(task, call);
}

void halve(const Pool& task, const KernelCall& call) {
  (task.columns.output.size() >= 8 ? halve_with<8> : halve_with<4>)(task, call);
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
HWY_EXPORT(halve);

bool pool_by_halving(const Pool& task, const KernelCall& call) {
  const auto halves = [](const Passage& passage) {
    const auto& [slide, input, output] = passage;
    return slide.taps == 2 && slide.stride == 2 && slide.dilation == 1 &&
           slide.input_at(output.start, 0) == input.start && input.size() / 2 == output.size();
  };
  const bool is_known =
      task.how == Pooling::max || task.how == Pooling::choose || task.how == Pooling::place;
  if (!is_known || task.dtype != DType::float32 || task.resumes || !halves(task.rows) ||
      !halves(task.columns) || task.columns.output.size() < 4) {
    return false;
  }
  const bool has_rest = task.rows.input.size() % 2 == 1 || task.columns.input.size() % 2 == 1;
  if (task.how == Pooling::place && has_rest) {
    std::fill_n(call.outputs[0].data, call.outputs[0].size, std::byte{});
  }
  HWY_DYNAMIC_DISPATCH(halve)(task, call);
  return true;
}

}  // namespace tegula
#endif
