#include "kernels/gpu/partials.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/instructions.hpp"

namespace tegula::gpu {
namespace {

constexpr std::string_view values = R"(
typedef struct { T plane0; } Partial;
FUNCTION Partial single(T value, i64 position) { Partial p = {value}; return p; }
FUNCTION Partial neutral(i64 bits) { return single(element_from(bits), 0); }
FUNCTION Partial merged(Partial a, Partial b) { return single(combined(a.plane0, b.plane0), 0); })";

constexpr std::string_view positions = R"(
typedef struct { T plane0; i64 plane1; } Partial;
FUNCTION Partial single(T value, i64 position) { Partial p = {value, position}; return p; }
FUNCTION Partial neutral(i64 bits) { return single(element_from(bits), 0x7FFFFFFFFFFFFFFFL); }
FUNCTION int wins(T a, T b) { return beats(a, b) || (a != a && b == b); }
FUNCTION Partial merged(Partial a, Partial b) {
  if (wins(b.plane0, a.plane0) || (!wins(a.plane0, b.plane0) && b.plane1 < a.plane1)) return b;
  return a;
})";

/// The update of Chan, Golub and LeVeque.
constexpr std::string_view moments = R"(
typedef struct { double plane0, plane1, plane2, count; } Partial;
FUNCTION Partial single(T value, i64 position) { Partial p = {value, 0, 0, 1}; return p; }
FUNCTION Partial neutral(i64 bits) { Partial p = {0, 0, 0, 0}; return p; }
FUNCTION Partial merged(Partial a, Partial b) {
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  const double share = b.count / (a.count + b.count);
  const double gap = (b.plane0 - a.plane0) + (b.plane1 - a.plane1);
  Partial p = {a.plane0, a.plane1 + gap * share,
               a.plane2 + b.plane2 + gap * gap * (share * a.count), a.count + b.count};
  return p;
})";

bool seeks_largest(Reducer reducer) {
  return reducer == Reducer::maximum || reducer == Reducer::first_maximum;
}

bool is_arithmetic(Reducer reducer) {
  return reducer == Reducer::sum || reducer == Reducer::product;
}

std::string_view plane_type(Reducer reducer, std::size_t plane) {
  return finds_position(reducer) && plane == 1 ? "i64" : "T";
}

void enqueue_merge(const MergePartials& merge, const DeviceCall& call) {
  Launch launch(call.device, "merge_partials");
  define_partials(launch, merge.reducer, merge.dtype);
  const std::size_t planes = call.outputs.size();
  std::string body = "Partial left = neutral(0), right = left;\n";
  for (std::size_t input = 0; input < 2 * planes; ++input) {
    const std::size_t plane = input < planes ? input : input - planes;
    launch.buffer(fmt::format("input{}", input), plane_type(merge.reducer, plane),
                  call.inputs[input].data);
    body +=
        fmt::format("{}.plane{} = input{}[i];\n", input < planes ? "left" : "right", plane, input);
  }
  if (merge.reducer == Reducer::moments) {
    launch.number("left_count", merge.left_count).number("right_count", merge.right_count);
    body += "left.count = (double)left_count;\nright.count = (double)right_count;\n";
  }
  body += "const Partial total = merged(left, right);\n";
  body += store_planes(launch, merge.reducer, call.outputs, "i");
  launch.for_each(call.outputs[0].size / Index{sizeof(Word)}, body);
}

const Entry<MergePartials, enqueue_merge> entry;

}  // namespace

void define_partials(Launch& launch, Reducer reducer, DType dtype) {
  // Unsigned arithmetic wraps, and gives the bits that signed arithmetic should.
  if (is_arithmetic(reducer) && dtype == DType::int64) dtype = DType::uint64;
  launch.type("T", dtype).define("#define element_from(bits) " + from_bits(dtype, "bits"));
  launch.define(seeks_largest(reducer) ? "#define beats(a, b) (a > b)"
                                       : "#define beats(a, b) (a < b)");
  launch.define(reducer == Reducer::sum ? "#define combined(a, b) (a + b)"
                : reducer == Reducer::product
                    ? "#define combined(a, b) (a * b)"
                    : "#define combined(a, b) (a != a || beats(a, b) ? a : b)");
  launch.define(reducer == Reducer::moments ? moments
                : finds_position(reducer)   ? positions
                                            : values);
}

Word neutral_bits(Reducer reducer, DType dtype) {
  const bool is_real = dtype == DType::float64;
  if (reducer == Reducer::product) return is_real ? std::bit_cast<Word>(1.0) : 1;
  if (reducer == Reducer::sum) return is_real ? std::bit_cast<Word>(-0.0) : 0;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (is_real) return std::bit_cast<Word>(std::copysign(infinity, seeks_largest(reducer) ? -1 : 1));
  const Word least = dtype == DType::int64 ? std::numeric_limits<Word>::min() : 0;
  return seeks_largest(reducer) ? least : ~least;
}

std::string store_planes(Launch& launch, Reducer reducer, std::span<const TileBytes> planes,
                         std::string_view index) {
  std::string text;
  for (std::size_t plane = 0; plane < planes.size(); ++plane) {
    launch.buffer(fmt::format("output{}", plane), plane_type(reducer, plane), planes[plane].data);
    text += fmt::format("output{0}[{1}] = total.plane{0};\n", plane, index);
  }
  return text;
}

}  // namespace tegula::gpu
