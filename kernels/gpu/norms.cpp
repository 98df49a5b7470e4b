#include "kernels/norms.hpp"

#include <limits>

#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/map.hpp"
#include "kernels/gpu/reduce.hpp"

// Two reductions: one finds the element that counts most, and one adds the powers of the elements
// that were divided by it.

namespace tegula::gpu {
namespace {

/// Writes a program in float64.
class Formula : public Program {
 public:
  Slot input(Index index, DType dtype = DType::float64) {
    const Slot read = add({.op = Opcode::input, .type = dtype, .immediate = index});
    return dtype == DType::float64 ? read : apply(Opcode::cast, read);
  }
  Slot number(double value) {
    return add(
        {.op = Opcode::constant, .type = DType::float64, .immediate = std::bit_cast<Word>(value)});
  }
  Slot apply(Opcode op, Slot a, Slot b = no_slot, Slot c = no_slot) {
    return add({op, op == Opcode::equal ? DType::boolean : DType::float64, {a, b, c}});
  }
};

class Norms {
 public:
  explicit Norms(const TileNorms& tile) : tile_(tile) {
    for (std::size_t axis = 0; axis < tile.lengths.size(); ++axis) {
      if (tile.strides[axis] == 0) continue;
      spans_[1] |= Word{1} << axis;
      count_ *= tile.lengths[axis];
    }
    sizes_.apply(Opcode::abs, sizes_.input(0, tile.dtype));
    write_scale();
    const Slot size = powers_.apply(Opcode::abs, powers_.input(0, tile.dtype));
    const Slot share = powers_.apply(Opcode::divide, size, powers_.input(1));
    Slot root = root_.input(0);
    if (tile.power == 2) {
      powers_.apply(Opcode::multiply, share, share);
      root = root_.apply(Opcode::sqrt, root);
    } else {
      powers_.apply(Opcode::pow, share, powers_.number(tile.power));
      root = root_.apply(Opcode::pow, root, root_.number(1 / tile.power));
    }
    root_.apply(Opcode::multiply, root, root_.input(1));
  }

  Index scratch(Device& device) const {
    ScratchParts parts;
    parts.take(count_ * Index{sizeof(double)});
    return parts.size() + reduce_scratch(device, reduction(Reducer::sum, powers_));
  }

  void run(const DeviceCall& call) const {
    ScratchParts parts(call.scratch);
    const TileBytes scales{parts.take(call.outputs[0].size), call.outputs[0].size};
    std::byte* const rest = parts.take(0);
    Reduce peaks = reduction(tile_.power > 0 ? Reducer::maximum : Reducer::minimum, sizes_);
    peaks.ending = scale_.words();
    enqueue_reduce(peaks, {{call.inputs, {&scales, 1}, {}}, call.device, rest});
    const std::array scaled{call.inputs[0], scales};
    enqueue_reduce(reduction(Reducer::sum, powers_),
                   {{scaled, call.outputs, {}}, call.device, rest});
    run_map(call.device, {root_.words(), {&count_, 1}, std::array<Word, 2>{1, 1}},
            std::array{call.outputs[0], scales}, call.outputs[0].data);
  }

 private:
  void write_scale() {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    Slot scale = scale_.input(0);
    for (const double unusable : {0.0, infinity}) {
      const Slot is_unusable = scale_.apply(Opcode::equal, scale, scale_.number(unusable));
      scale = scale_.apply(Opcode::where, is_unusable, scale_.number(1), scale);
    }
    if (tile_.power != 2) return;
    // The exponent alone: a power of two rounds nothing.
    scale = scale_.apply(Opcode::bitwise_and, scale, scale_.number(infinity));
    scale_.apply(Opcode::maximum, scale, scale_.number(std::numeric_limits<double>::min()));
  }

  Reduce reduction(Reducer reducer, const Program& elements) const {
    return {reducer, {elements.words(), tile_.lengths, spans_}, ~spans_[1], 0, {}};
  }

  const TileNorms& tile_;
  std::array<Word, 2> spans_{-1, 0};
  Index count_ = 1;
  Formula sizes_;
  Formula scale_;
  Formula powers_;
  Formula root_;
};

Index norms_scratch(Device& device, const TileNorms& tile) { return Norms(tile).scratch(device); }

void enqueue_norms(const TileNorms& tile, const DeviceCall& call) {
  if (call.outputs[0].size > 0) Norms(tile).run(call);
}

const Entry<TileNorms, enqueue_norms, norms_scratch> entry;

}  // namespace
}  // namespace tegula::gpu
