#include "kernels/cpu/box_copy.hpp"

#include <cstring>

namespace tegula {

void copy_box(std::byte* target, WordSpan target_strides, const std::byte* source,
              WordSpan source_strides, WordSpan lengths, Index element_size) {
  if (lengths.empty()) {
    std::memcpy(target, source, static_cast<std::size_t>(element_size));
    return;
  }
  if (lengths.size() == 1 && lengths[0] > 0 && target_strides[0] == 1 && source_strides[0] == 1) {
    std::memcpy(target, source, static_cast<std::size_t>(lengths[0] * element_size));
    return;
  }
  for (Index i = 0; i < lengths[0]; ++i) {
    copy_box(target + i * target_strides[0] * element_size, target_strides.subspan(1),
             source + i * source_strides[0] * element_size, source_strides.subspan(1),
             lengths.subspan(1), element_size);
  }
}

}  // namespace tegula
