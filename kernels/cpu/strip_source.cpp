#include "kernels/cpu/strip_source.hpp"

#include "base/axes.hpp"
#include "kernels/cpu/strip_table.hpp"
#include "kernels/float_bits.hpp"

namespace tegula {

void fill_elements(std::byte* target, const void* element, Index size, Index count) {
  with_unsigned_of(size, [&](auto value) {
    std::memcpy(&value, element, sizeof(value));
    std::fill_n(reinterpret_cast<decltype(value)*>(target), count, value);
  });
}

StripSource::StripSource(TileBytes tile, Index element_size, WordSpan box, Word span,
                         std::byte* room)
    : tile_(tile), element_size_(element_size), room_(room) {
  Index tile_elements = 1;
  Index box_elements = 1;
  for (std::size_t axis = box.size(); axis-- > 0;) {
    const bool has_axis = ((span >> axis) & 1) != 0;
    if (lengths_.empty() || has_axis != (strides_.back() != 0)) {
      lengths_.push_back(1);
      strides_.push_back(has_axis ? tile_elements : 0);
    }
    lengths_.back() *= box[axis];
    box_elements *= box[axis];
    if (has_axis) tile_elements *= box[axis];
  }
  if (tile_elements == 1) {
    period_ = 1;
    fill_elements(room_, tile_.data, element_size_, std::min(box_elements, strip_length));
  } else if (strides_.back() == 0 && box_elements / lengths_.back() <= strip_length) {
    period_ = box_elements / lengths_.back();
    gather(0, std::min(box_elements, period_ + strip_length));
  }
}

Index StripSource::row_start(Index row) const {
  const std::size_t last = lengths_.size() - 1;
  Index start = 0;
  for (std::size_t axis = 1; axis < last; ++axis) {
    start += row % lengths_[axis] * strides_[axis];
    row /= lengths_[axis];
  }
  return start + row * strides_[last];
}

template <class Element>
void StripSource::gather_as(Index start, Index count) {
  const auto* source = reinterpret_cast<const Element*>(tile_.data);
  auto* target = reinterpret_cast<Element*>(room_);
  const Index width = lengths_[0];
  for (Index row = start / width, column = start % width; count > 0; ++row, column = 0) {
    const Index run = std::min(count, width - column);
    const Element* first = source + row_start(row);
    target = strides_[0] == 0 ? std::fill_n(target, run, Element{*first})
                              : std::copy_n(first + column, run, target);
    count -= run;
  }
}

void StripSource::gather(Index start, Index count) {
  with_unsigned_of(element_size_, [&](auto value) { gather_as<decltype(value)>(start, count); });
}

void StripSource::prefetch_after(Index start, Index count) const {
  constexpr Index cache_line = 64;
  constexpr Index distance = 8192;
  if (lengths_.size() > 1) return;
  const Index end = std::min(tile_.size, (start + count) * element_size_ + distance);
  for (Index offset = start * element_size_ + distance; offset < end; offset += cache_line) {
    __builtin_prefetch(tile_.data + offset);
  }
}

const std::byte* StripSource::strip(Index start, Index count) {
  if (period_ != 0) return room_ + start % period_ * element_size_;
  Index offset = start;
  if (lengths_.size() > 1) {
    const Index column = start % lengths_[0];
    if (strides_[0] == 0 || column + count > lengths_[0]) {
      gather(start, count);
      return room_;
    }
    offset = row_start(start / lengths_[0]) + column;
  }
  const std::byte* first = tile_.data + offset * element_size_;
  if ((offset + round_up(count, strip_padding)) * element_size_ <= tile_.size) return first;
  std::memcpy(room_, first, static_cast<std::size_t>(count * element_size_));
  return room_;
}

}  // namespace tegula
