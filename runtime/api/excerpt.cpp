#include "api/excerpt.hpp"

#include <algorithm>
#include <span>

#include <tegula/elementwise.hpp>

#include "api/number_text.hpp"
#include "base/axes.hpp"

namespace tegula {
namespace {

// NumPy's defaults.
constexpr Index most_shown_whole = 1000;
constexpr Index edge_items = 3;
constexpr std::size_t line_width = 75;

template <class Element>
std::function<std::vector<Scalar>()> read_as(Tensor x) {
  auto future = astype(std::move(x), dtype_of<Element>()).template to_vector_async<Element>();
  return [future]() mutable {
    const std::vector<Element> elements = future.get();
    return std::vector<Scalar>(elements.begin(), elements.end());
  };
}

/// Arranges the texts of the shown elements in brackets and lines.
class Layout {
 public:
  Layout(const Shape& shape, const Shape& shown, std::span<const std::string> texts)
      : shape_(shape), shown_(shown), texts_(texts) {}

  std::string take_text() {
    write_axis(0);
    return std::move(text_);
  }

 private:
  void write_axis(std::size_t axis) {
    const bool innermost = axis + 1 == shape_.size();
    text_ += '[';
    for (Index i = 0; i < shown_[axis]; ++i) {
      if (i == edge_items && shown_[axis] < shape_[axis]) {
        separate(axis, "...");
        text_ += "...";
      }
      if (i > 0) separate(axis, texts_.front());
      if (innermost) {
        text_ += texts_.front();
        texts_ = texts_.subspan(1);
      } else {
        write_axis(axis + 1);
      }
    }
    text_ += ']';
  }

  void separate(std::size_t axis, std::string_view next_word) {
    const std::size_t inner_axes = shape_.size() - 1 - axis;
    const std::size_t column = text_.size() - line_start_;
    // Room is left for every closing bracket.
    if (inner_axes == 0 && column + 1 + next_word.size() + shape_.size() <= line_width) {
      text_ += ' ';
      return;
    }
    text_.resize(text_.find_last_not_of(' ') + 1);
    text_.append(std::max<std::size_t>(inner_axes, 1), '\n');
    line_start_ = text_.size();
    text_.append(axis + 1, ' ');
  }

  const Shape& shape_;
  const Shape& shown_;
  std::span<const std::string> texts_;
  std::string text_;
  std::size_t line_start_ = 0;
};

}  // namespace

Excerpt::Excerpt(Tensor x) : dtype_(x.dtype()), shape_(x.shape()), shown_(shape_) {
  if (dtype_ == DType::object || x.size() == 0) return;
  if (x.size() <= most_shown_whole) {
    corners_.push_back({std::move(x), shape_, 0});
    return;
  }
  for (Index& length : shown_) length = std::min(length, 2 * edge_items);
  std::vector<Slice> slices;
  cut_corners(x, slices, 0);
}

void Excerpt::cut_corners(const Tensor& x, std::vector<Slice>& slices, Index offset) {
  const std::size_t axis = slices.size();
  if (axis == shape_.size()) {
    Tensor corner = slice(x, slices);
    Shape shape = corner.shape();
    corners_.push_back({std::move(corner), std::move(shape), offset});
    return;
  }
  const bool has_gap = shown_[axis] < shape_[axis];
  slices.push_back({.stop = has_gap ? edge_items : shape_[axis]});
  cut_corners(x, slices, offset);
  if (has_gap) {
    slices.back() = {.start = shape_[axis] - edge_items};
    cut_corners(x, slices, offset + edge_items * strides_of(shown_)[axis]);
  }
  slices.pop_back();
}

void Excerpt::start_reading() {
  const auto read = is_floating(dtype_)       ? read_as<double>
                    : dtype_ == DType::uint64 ? read_as<std::uint64_t>
                                              : read_as<std::int64_t>;
  for (Corner& corner : corners_) corner.take_elements = read(std::move(corner.value));
}

std::vector<Scalar> Excerpt::take_elements() {
  const Shape strides = strides_of(shown_);
  std::vector<Scalar> shown(static_cast<std::size_t>(element_count(shown_)), 0);
  for (Corner& corner : corners_) {
    Index count = 0;
    for (const Scalar& element : corner.take_elements()) {
      Index position = corner.offset;
      Index rest = count++;
      for (std::size_t axis = strides.size(); axis-- > 0; rest /= corner.shape[axis]) {
        position += rest % corner.shape[axis] * strides[axis];
      }
      shown[static_cast<std::size_t>(position)] = element;
    }
  }
  return shown;
}

std::string Excerpt::take_text() {
  if (dtype_ == DType::object) return "<object>";
  if (corners_.empty()) return "[]";
  const std::vector<Scalar> elements = take_elements();
  if (shape_.empty()) return number_text(elements.front(), dtype_);
  return Layout(shape_, shown_, aligned_texts(elements, dtype_)).take_text();
}

}  // namespace tegula
