#include "kernels/rows.hpp"

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <cmath>
#include <limits>
#include <vector>

#include "base/fail.hpp"
#include "kernels/cpu/exponential-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

/// Calls `body(tag, position)` for whole vectors, and then for single elements.
template <class T, class Body>
HWY_INLINE void sweep(Index width, Body body) {
  const hn::ScalableTag<T> tag;
  const auto step = static_cast<Index>(hn::Lanes(tag));
  Index i = 0;
  for (; i + step <= width; i += step) body(tag, i);
  for (; i < width; ++i) body(hn::CappedTag<T, 1>(), i);
}

/// The sum of `term(tag, position)`. Stretches meet in double, so long rows keep their digits.
template <class T, class Term>
HWY_INLINE T sum_of(Index width, Term term) {
  constexpr Index stretch = 512;
  const hn::ScalableTag<T> tag;
  const auto step = static_cast<Index>(hn::Lanes(tag));
  double total = 0;
  Index i = 0;
  while (i + step <= width) {
    auto sums = hn::Zero(tag);
    for (const Index end = std::min(i + stretch, width); i + step <= end; i += step) {
      sums = sums + term(tag, i);
    }
    total += hn::GetLane(hn::SumOfLanes(tag, sums));
  }
  for (; i < width; ++i) total += hn::GetLane(term(hn::CappedTag<T, 1>(), i));
  return static_cast<T>(total);
}

/// A row, less its mean and scaled to a mean square of one.
template <class T>
struct Standardised {
  HWY_INLINE Standardised(const T* row, Index width, RowNorm norm) : x(row) {
    const auto size = static_cast<T>(width);
    if (norm.centres) {
      mean = sum_of<T>(width, [&](auto tag, Index i) HWY_ATTR { return hn::LoadU(tag, x + i); }) /
             size;
    }
    const T squares = sum_of<T>(width, [&](auto tag, Index i) HWY_ATTR {
      const auto deviation = hn::LoadU(tag, x + i) - hn::Set(tag, mean);
      return deviation * deviation;
    });
    scale = 1 / std::sqrt(squares / size + static_cast<T>(norm.eps));
  }

  template <class Tag>
  HWY_INLINE hn::Vec<Tag> at(Tag tag, Index i) const {
    return (hn::LoadU(tag, x + i) - hn::Set(tag, mean)) * hn::Set(tag, scale);
  }

  const T* x;
  T mean = 0;
  T scale = 1;
};

template <class T>
void compute(const NormaliseRows& how, const KernelCall& call) {
  const Index width = how.rows.width;
  const T* weight = call.input<T>(1);
  const T* bias = how.norm.centres ? call.input<T>(2) : nullptr;
  for (Index row = 0; row < how.rows.count; ++row) {
    const Standardised<T> x(call.input<T>(0) + row * width, width, how.norm);
    T* result = call.output<T>() + row * width;
    sweep<T>(width, [=](auto tag, Index i) HWY_ATTR {
      const auto scaled = x.at(tag, i) * hn::LoadU(tag, weight + i);
      hn::StoreU(bias == nullptr ? scaled : scaled + hn::LoadU(tag, bias + i), tag, result + i);
    });
  }
}

template <class T>
void compute(const NormaliseRowsGradient& how, const KernelCall& call) {
  const Index width = how.rows.width;
  const auto size = static_cast<T>(width);
  const T* weight = call.input<T>(1);
  T* weight_sums = call.output<T>(1);
  T* bias_sums = call.output<T>(2);
  std::fill_n(weight_sums, width, T{});
  std::fill_n(bias_sums, width, T{});
  for (Index row = 0; row < how.rows.count; ++row) {
    const Standardised<T> x(call.input<T>(0) + row * width, width, how.norm);
    const T* gradient = call.input<T>(2) + row * width;
    T* result = call.output<T>() + row * width;
    const auto weighted = [=](auto tag, Index i) HWY_ATTR {
      return hn::LoadU(tag, gradient + i) * hn::LoadU(tag, weight + i);
    };
    const auto aligned = [=](auto tag, Index i)
                             HWY_ATTR { return weighted(tag, i) * x.at(tag, i); };
    const T shift = how.norm.centres ? sum_of<T>(width, weighted) / size : 0;
    const T stretch = sum_of<T>(width, aligned) / size;
    sweep<T>(width, [=](auto tag, Index i) HWY_ATTR {
      const auto own = hn::LoadU(tag, gradient + i);
      const auto standard = x.at(tag, i);
      const auto rest =
          weighted(tag, i) - hn::MulAdd(standard, hn::Set(tag, stretch), hn::Set(tag, shift));
      hn::StoreU(hn::MulAdd(own, standard, hn::LoadU(tag, weight_sums + i)), tag, weight_sums + i);
      hn::StoreU(own + hn::LoadU(tag, bias_sums + i), tag, bias_sums + i);
      hn::StoreU(rest * hn::Set(tag, x.scale), tag, result + i);
    });
  }
}

/// It may pass over a NaN, which then shows in the row's exponentials.
template <class T>
HWY_INLINE T peak_of(const T* row, Index width) {
  const hn::ScalableTag<T> tag;
  const auto step = static_cast<Index>(hn::Lanes(tag));
  if (width < step) return *std::max_element(row, row + width);
  auto peaks = hn::LoadU(tag, row + width - step);
  for (Index i = 0; i + step < width; i += step) peaks = hn::Max(peaks, hn::LoadU(tag, row + i));
  return hn::GetLane(hn::MaxOfLanes(tag, peaks));
}

/// Calls `visit(row, peak, exp(logits - peak), their sum)`. The exponentials of several rows are
/// taken together, so that short rows fill vectors too.
template <class T, class Visit>
HWY_INLINE void for_each_exponentiated(const T* logits, Rows rows, Visit visit) {
  const hn::ScalableTag<T> whole;
  const auto step = static_cast<Index>(hn::Lanes(whole));
  const Index width = rows.width;
  const Index batch = std::min(rows.count, std::max<Index>(1, exponential_batch / width));
  std::vector<T> room(batch * width + step + batch);
  T* const terms = room.data();
  T* const peaks = terms + batch * width + step;
  for (Index first = 0; first < rows.count; first += batch) {
    const Index count = std::min(batch, rows.count - first);
    for (Index row = 0; row < count; ++row) {
      const T* from = logits + (first + row) * width;
      const T peak = peaks[row] = peak_of(from, width);
      sweep<T>(width, [=](auto tag, Index i) HWY_ATTR {
        hn::StoreU(hn::LoadU(tag, from + i) - hn::Set(tag, peak), tag, terms + row * width + i);
      });
    }
    for (Index i = 0; i < count * width; i += step) {
      hn::StoreU(exponential<T>(hn::LoadU(whole, terms + i)), whole, terms + i);
    }
    for (Index row = 0; row < count; ++row) {
      const T* own = terms + row * width;
      const auto term = [own](auto tag, Index i) HWY_ATTR { return hn::LoadU(tag, own + i); };
      visit(first + row, peaks[row], own, sum_of<T>(width, term));
    }
  }
}

template <class T>
void compute(const LabelLosses& how, const KernelCall& call) {
  const Index width = how.rows.width;
  const T* logits = call.input<T>(0);
  const auto* labels = call.input<Index>(1);
  const T* gradients = call.inputs.size() > 2 ? call.input<T>(2) : nullptr;
  T* result = call.output<T>();
  for (const Index label : std::span(labels, how.rows.count)) {
    if (label < 0 || label >= width)
      refuse("label {} is out of range for {} classes", label, width);
  }
  const auto visit = [=](Index row, T peak, const T* terms, T total) HWY_ATTR {
    const Index labelled = row * width + labels[row];
    if (gradients == nullptr) {
      result[row] = std::log(total) + (peak - logits[labelled]);
      return;
    }
    const T share = gradients[row] / total;
    sweep<T>(width, [=](auto tag, Index i) HWY_ATTR {
      hn::StoreU(hn::LoadU(tag, terms + i) * hn::Set(tag, share), tag, result + row * width + i);
    });
    result[labelled] = (terms[labels[row]] - total) * share;
  };
  for_each_exponentiated(logits, how.rows, visit);
}

template <class Arguments>
void compute_in_type(const Arguments& how, const KernelCall& call) {
  if (how.rows.dtype == DType::float32) {
    compute<float>(how, call);
  } else {
    compute<double>(how, call);
  }
}

// Highway exports no templates.
void normalise(const NormaliseRows& how, const KernelCall& call) { compute_in_type(how, call); }
void normalise_gradient(const NormaliseRowsGradient& how, const KernelCall& call) {
  compute_in_type(how, call);
}
void label_losses(const LabelLosses& how, const KernelCall& call) { compute_in_type(how, call); }

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
namespace {

#define TEGULA_ROW_KERNEL(Arguments, name)                        \
  HWY_EXPORT(name);                                               \
  void run_##name(const Arguments& how, const KernelCall& call) { \
    HWY_DYNAMIC_DISPATCH(name)(how, call);                        \
  }                                                               \
  const KernelEntry<Arguments, run_##name> name##_entry;

TEGULA_ROW_KERNEL(NormaliseRows, normalise)
TEGULA_ROW_KERNEL(NormaliseRowsGradient, normalise_gradient)
TEGULA_ROW_KERNEL(LabelLosses, label_losses)

}  // namespace
}  // namespace tegula
#endif
