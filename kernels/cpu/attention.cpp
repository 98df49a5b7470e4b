#include "kernels/attention.hpp"

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <limits>

#include "kernels/cpu/exponential-inl.hpp"
#include "kernels/cpu/panels-inl.hpp"

// A block of queries lies along the lanes of a panel, with a row for each key. So the softmax needs
// no sum across lanes, and a causal block stops at its last key.

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

template <class T>
class Attender {
 public:
  Attender(const Attention& how, const KernelCall& call)
      : how_(how),
        call_(call),
        scale_(static_cast<T>(how.scoring.scale)),
        weights_(how.keys),
        slopes_(how.is_gradient ? how.keys : 0),
        operand_(std::max(how.width, how.value_width)),
        rows_(panel_width<T>),
        key_sums_(how.is_gradient ? how.keys * panels_for(how.width) : 0),
        value_sums_(how.is_gradient ? how.keys * panels_for(how.value_width) : 0) {}

  void run() {
    Index matrices = 1;
    for (const Index length : how_.stack) matrices *= length;
    for (matrix_ = 0; matrix_ < matrices; ++matrix_) {
      key_sums_.clear();
      value_sums_.clear();
      for (first_ = 0; first_ < how_.queries; first_ += panel_width<T>) {
        count_ = std::min(panel_width<T>, how_.queries - first_);
        seen_ = how_.scoring.is_causal ? std::min(how_.keys, first_ + count_) : how_.keys;
        weigh();
        if (how_.is_gradient) {
          differentiate();
        } else {
          combine(values(call_.inputs[2]), weights_, block(call_.outputs[0], how_.value_width));
        }
      }
      if (!how_.is_gradient) continue;
      unpack_sums(key_sums_, matrix(call_.outputs[1], how_.keys, how_.width));
      unpack_sums(value_sums_, matrix(call_.outputs[2], how_.keys, how_.value_width));
    }
  }

 private:
  using View = blas::View<T>;
  static constexpr T hidden = -std::numeric_limits<T>::infinity();

  static Index panels_for(Index width) { return (width + panel_width<T> - 1) / panel_width<T>; }

  View matrix(TileBytes tile, Index length, Index width) const {
    const Index heads = how_.scoring.interleaves_heads ? how_.stack.back() : 1;
    const Index start = (matrix_ / heads * length * heads + matrix_ % heads) * width;
    return {reinterpret_cast<T*>(tile.data) + start, length, width, heads * width, 1};
  }
  /// The rows of the queries at hand, and those of the keys and values that they see.
  View block(TileBytes tile, Index width) const {
    return matrix(tile, how_.queries, width).row_range(first_, first_ + count_);
  }
  View keys(TileBytes tile) const {
    return matrix(tile, how_.keys, how_.width).row_range(0, seen_);
  }
  View values(TileBytes tile) const {
    return matrix(tile, how_.keys, how_.value_width).row_range(0, seen_);
  }

  void weigh() {
    operand_.pack(block(call_.inputs[0], how_.width).transposed(), scale_);
    multiply_panel(keys(call_.inputs[1]), operand_.row(0), weights_.row(0), false);
    if (!how_.mask_strides.empty()) add_mask();
    for (Index key = first_ + 1; how_.scoring.is_causal && key < seen_; ++key) {
      std::fill_n(weights_.row(key), key - first_, hidden);
    }
    for (Index lane = 0; lane < panel_width<T>; lane += lanes<T>) softmax(lane);
  }

  void add_mask() {
    const WordSpan strides = how_.mask_strides;
    const Index query_stride = strides[how_.stack.size()];
    const T* mask = call_.input<T>(3) + first_ * query_stride;
    Index rest = matrix_;
    for (std::size_t axis = how_.stack.size(); axis-- > 0; rest /= how_.stack[axis]) {
      mask += rest % how_.stack[axis] * strides[axis];
    }
    for (Index key = 0; key < seen_; ++key, mask += strides.back()) {
      T* scores = weights_.row(key);
      if (query_stride == 0) {
        const hn::ScalableTag<T> tag;
        const auto term = hn::Set(tag, *mask);
        hn::Store(hn::Load(tag, scores) + term, tag, scores);
        hn::Store(hn::Load(tag, scores + lanes<T>) + term, tag, scores + lanes<T>);
        continue;
      }
      for (Index query = 0; query < count_; ++query) scores[query] += mask[query * query_stride];
    }
  }

  void softmax(Index lane) {
    const hn::ScalableTag<T> tag;
    T* const first = weights_.row(0) + lane;
    const Index end = seen_ * panel_width<T>;
    auto peak = hn::Set(tag, hidden);
    for (Index i = 0; i < end; i += panel_width<T>) peak = hn::Max(peak, hn::Load(tag, first + i));
    peak = hn::IfThenZeroElse(peak == hn::Set(tag, hidden), peak);
    auto total = hn::Zero(tag);
    for (Index i = 0; i < end; i += panel_width<T>) {
      const auto term = normal_exponential<T>(hn::Load(tag, first + i) - peak);
      hn::Store(term, tag, first + i);
      total = total + term;
    }
    const auto share = hn::IfThenZeroElse(total == hn::Zero(tag), hn::Set(tag, 1) / total);
    for (Index i = 0; i < end; i += panel_width<T>) {
      hn::Store(hn::Load(tag, first + i) * share, tag, first + i);
    }
  }

  /// For each query, the sum of `rows` times its lane of `factors`.
  void combine(View rows, const Panel<T>& factors, View result) {
    multiply_panel(rows.transposed(), factors.row(0), operand_.row(0), false);
    operand_.unpack(result.transposed());
  }

  void differentiate() {
    const View gradient = block(call_.inputs.back(), how_.value_width);
    operand_.pack(gradient.transposed());
    multiply_panel(values(call_.inputs[2]), operand_.row(0), slopes_.row(0), false);
    for (Index lane = 0; lane < panel_width<T>; lane += lanes<T>) softmax_gradient(lane);
    combine(keys(call_.inputs[1]), slopes_, block(call_.outputs[0], how_.width));
    add_to_sums(slopes_, block(call_.inputs[0], how_.width), key_sums_);
    add_to_sums(weights_, gradient, value_sums_);
  }

  /// Turns the gradient of the weights into that of the unscaled scores.
  void softmax_gradient(Index lane) {
    const hn::ScalableTag<T> tag;
    const T* const weights = weights_.row(0) + lane;
    T* const slopes = slopes_.row(0) + lane;
    const Index end = seen_ * panel_width<T>;
    auto expected = hn::Zero(tag);
    for (Index i = 0; i < end; i += panel_width<T>) {
      expected = hn::MulAdd(hn::Load(tag, weights + i), hn::Load(tag, slopes + i), expected);
    }
    const auto scale = hn::Set(tag, scale_);
    for (Index i = 0; i < end; i += panel_width<T>) {
      const auto excess = hn::Load(tag, slopes + i) - expected;
      hn::Store(hn::Load(tag, weights + i) * excess * scale, tag, slopes + i);
    }
  }

  /// Each key gets the sum of the queries' `rows` times its row of `factors`. `sums` holds the keys
  /// once for each panel's width of columns.
  void add_to_sums(const Panel<T>& factors, View rows, Panel<T>& sums) {
    const View by_key{factors.row(0), seen_, count_, panel_width<T>, 1};
    for (Index panel = 0; panel < panels_for(rows.columns); ++panel) {
      rows_.pack(columns_of(rows, panel));
      multiply_panel(by_key, rows_.row(0), sums.row(panel * how_.keys), true);
    }
  }

  void unpack_sums(const Panel<T>& sums, View result) const {
    for (Index panel = 0; panel < panels_for(result.columns); ++panel) {
      sums.unpack(columns_of(result, panel), panel * how_.keys);
    }
  }

  static View columns_of(View whole, Index panel) {
    const Index first = panel * panel_width<T>;
    return whole.column_range(first, std::min(first + panel_width<T>, whole.columns));
  }

  const Attention& how_;
  const KernelCall& call_;
  T scale_;
  Panel<T> weights_;
  Panel<T> slopes_;
  Panel<T> operand_;
  Panel<T> rows_;
  Panel<T> key_sums_;
  Panel<T> value_sums_;
  Index matrix_ = 0;
  /// The block of queries at hand, and how many keys it sees.
  Index first_ = 0;
  Index count_ = 0;
  Index seen_ = 0;
};

void attend(const Attention& how, const KernelCall& call) {
  if (how.dtype == DType::float32) {
    Attender<float>(how, call).run();
  } else {
    Attender<double>(how, call).run();
  }
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
namespace {

HWY_EXPORT(attend);

void run_attention(const Attention& how, const KernelCall& call) {
  HWY_DYNAMIC_DISPATCH(attend)(how, call);
}

const KernelEntry<Attention, run_attention> entry;

}  // namespace
}  // namespace tegula
#endif
