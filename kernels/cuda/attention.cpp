// Attention to short sequences in one launch, with the scores in registers and shared memory.
// cuBLAS is slow on such small matrices. All other attention goes to kernels/gpu/attention.cpp.

#include "kernels/attention.hpp"

#include <fmt/core.h>

#include "kernels/cuda/gpu.hpp"
#include "kernels/cuda/tile_kernel.hpp"
#include "kernels/gpu/launch.hpp"

namespace tegula::cuda {
namespace {

/// Of the blocks of queries and of keys.
constexpr Index side = 64;
constexpr Index longest_sequence = 256;
constexpr std::size_t most_stack_axes = 4;

// The threads form a square of 16 × 16. Each has four neighbouring rows of a block: every
// sixteenth score of them, and `FEW` neighbouring columns of their results. Rows in shared memory
// are padded, so that the threads of a warp read different banks.
constexpr std::string_view blocks = R"(
constexpr int SIDE = 64, STRIDE = WIDTH + 4, SCORE_STRIDE = SIDE + 4, FEW = WIDTH / 16;
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)
#define OWN_ROW(r) (LOCAL_ID / 16 * 4 + r)
#define OWN_KEY(c) (LOCAL_ID % 16 + 16 * c)
#define OWN_COLUMN(c) (LOCAL_ID % 16 * FEW + c)
struct ALIGNED(16) Four { float at[4]; };
struct ALIGNED(4 * FEW) Few { float at[FEW]; };
typedef float Scores[4][4];
typedef float Results[4][FEW];

struct Head {
  __device__ Head(float* stack, i64 heads, int rows, int columns)
      : data(stack + (GROUP_X / heads * rows * heads + GROUP_X % heads) * columns),
        stride(heads * columns), rows(rows), columns(columns) {}

  __device__ void load(float* block, int first) const {
    EACH(turn, SIDE * WIDTH / 256) {
      const int r = (turn * 256 + LOCAL_ID) / WIDTH, c = LOCAL_ID % WIDTH;
      block[r * STRIDE + c] = first + r < rows && c < columns ? data[(first + r) * stride + c] : 0;
    }
  }
  __device__ void store(const Results& results, int first, bool adds) const {
    EACH(r, 4) EACH(c, FEW) {
      if (first + OWN_ROW(r) >= rows || OWN_COLUMN(c) >= columns) continue;
      float& element = data[(first + OWN_ROW(r)) * stride + OWN_COLUMN(c)];
      element = adds ? element + results[r][c] : results[r][c];
    }
  }

  float* data;
  i64 stride;
  int rows, columns;
};

FUNCTION void dot_rows(Scores& dots, const float* a, const float* b) {
  EACH(r, 4) EACH(c, 4) dots[r][c] = 0;
#pragma unroll 2
  for (int k = 0; k < WIDTH; k += 4) {
    Four x[4], y[4];
    EACH(n, 4) {
      x[n] = *(const Four*)(a + OWN_ROW(n) * STRIDE + k);
      y[n] = *(const Four*)(b + OWN_KEY(n) * STRIDE + k);
    }
    EACH(n, 4) EACH(r, 4) EACH(c, 4) dots[r][c] = fma(x[r].at[n], y[c].at[n], dots[r][c]);
  }
}

template <bool transposed>
FUNCTION void add_mixed_rows(Results& sums, const float* weights, const float* block) {
#pragma unroll 4
  for (int k = 0; k < SIDE; k += 4) {
    Four w[4];
    Few x[4];
    EACH(n, 4) {
      w[n] = *(const Four*)(weights + (transposed ? (k + n) * SCORE_STRIDE + OWN_ROW(0)
                                                  : OWN_ROW(n) * SCORE_STRIDE + k));
      x[n] = *(const Few*)(block + (k + n) * STRIDE + OWN_COLUMN(0));
    }
    EACH(n, 4) EACH(r, 4) EACH(c, FEW) {
      sums[r][c] = fma(transposed ? w[n].at[r] : w[r].at[n], x[n].at[c], sums[r][c]);
    }
  }
}

FUNCTION void publish(float* weights, const Scores& own) {
  EACH(r, 4) EACH(c, 4) weights[OWN_ROW(r) * SCORE_STRIDE + OWN_KEY(c)] = own[r][c];
  BARRIER();
}
FUNCTION float row_sum(float x) {
  EACH(step, 4) x += __shfl_xor_sync(~0u, x, 1 << step);
  return x;
}
FUNCTION float row_peak(float x) {
  EACH(step, 4) x = fmax(x, __shfl_xor_sync(~0u, x, 1 << step));
  return x;
})";

// A group takes one head. For each block of queries it walks the keys twice: forwards for the sums
// of the softmax, and then backwards, from the block that it still holds. For a gradient one group
// takes all queries in turn, so that the keys' and values' sums have a fixed order.
constexpr std::string_view body = R"((
    float* q, float* k, float* v, const float* mask, float* gradient, float* result, float* of_k,
    float* of_v, i64 heads, i64 queries, i64 keys, i64 width, i64 value_width, i64 scale_bits,
    i64 is_causal, i64 length1, i64 length2, i64 length3, i64 stride0, i64 stride1, i64 stride2,
    i64 stride3, i64 query_stride, i64 key_stride) {
  extern SHARED float4 room[];
  float* const weights = (float*)room;
  float* const q_block = weights + SIDE * SCORE_STRIDE;
  float* const k_block = q_block + SIDE * STRIDE;
  float* const v_block = k_block + SIDE * STRIDE;
  float* const gradient_block = v_block + SIDE * STRIDE;
  const float scale = double_from_bits(scale_bits);
  if (mask) {
    const i64 outer = GROUP_X / length3 / length2;
    mask += outer / length1 * stride0 + outer % length1 * stride1 +
            GROUP_X / length3 % length2 * stride2 + GROUP_X % length3 * stride3;
  }
  for (int top = GROUP_Y * SIDE; top < queries; top += GROUPS_Y * SIDE) {
    BARRIER();
    Head(q, heads, queries, width).load(q_block, top);
    if (IS_GRADIENT) Head(gradient, heads, queries, value_width).load(gradient_block, top);
    Scores scores, slopes;
    const auto score = [&](int left) {
      Head(k, heads, keys, width).load(k_block, left);
      Head(v, heads, keys, value_width).load(v_block, left);
      BARRIER();
      dot_rows(scores, q_block, k_block);
      if (IS_GRADIENT) dot_rows(slopes, gradient_block, v_block);
      EACH(r, 4) EACH(c, 4) {
        const int query = top + OWN_ROW(r), key = left + OWN_KEY(c);
        const bool is_seen = query < (int)queries && key < (int)keys && (!is_causal || key <= query);
        scores[r][c] = is_seen ? scores[r][c] * scale : -INFINITY;
        if (is_seen && mask) scores[r][c] += mask[query * query_stride + key * key_stride];
        if (!is_seen) slopes[r][c] = 0;
      }
    };

    // The first queries start the gradients of all keys, also of those that they do not see.
    const bool skips = is_causal && !(IS_GRADIENT && top == 0);
    const int last = skips && top < keys ? top : ((int)keys - 1) / SIDE * SIDE;
    float peak[4], base[4], total[4] = {}, expected[4] = {};
    EACH(r, 4) peak[r] = -INFINITY;
    for (int left = 0; left <= last; left += SIDE) {
      if (left > 0) BARRIER();
      score(left);
      EACH(r, 4) {
        const float before = peak[r];
        EACH(c, 4) peak[r] = fmax(peak[r], scores[r][c]);
        peak[r] = row_peak(peak[r]);
        base[r] = peak[r] == -INFINITY ? 0 : peak[r];
        const float fade = exp(before - base[r]);
        total[r] *= fade;
        expected[r] *= fade;
        EACH(c, 4) {
          total[r] += scores[r][c] = exp(scores[r][c] - base[r]);
          if (IS_GRADIENT) expected[r] = fma(scores[r][c], slopes[r][c], expected[r]);
        }
      }
    }
    float share[4];
    EACH(r, 4) {
      const float sum = row_sum(total[r]);
      share[r] = sum == 0 ? 0 : 1 / sum;
      if (IS_GRADIENT) expected[r] = row_sum(expected[r]) * share[r];
    }

    Results results = {};
    for (int left = last; left >= 0; left -= SIDE) {
      if (left < last) {
        BARRIER();
        score(left);
        EACH(r, 4) EACH(c, 4) scores[r][c] = exp(scores[r][c] - base[r]);
      }
      EACH(r, 4) EACH(c, 4) scores[r][c] *= share[r];
      publish(weights, scores);
      if (IS_GRADIENT) {
        Results for_values = {}, for_keys = {};
        add_mixed_rows<true>(for_values, weights, gradient_block);
        Head(of_v, heads, keys, value_width).store(for_values, left, top > 0);
        EACH(r, 4) EACH(c, 4) scores[r][c] *= (slopes[r][c] - expected[r]) * scale;
        BARRIER();
        publish(weights, scores);
        add_mixed_rows<true>(for_keys, weights, q_block);
        Head(of_k, heads, keys, width).store(for_keys, left, top > 0);
      }
      add_mixed_rows<false>(results, weights, IS_GRADIENT ? k_block : v_block);
    }
    Head(result, heads, queries, IS_GRADIENT ? width : value_width).store(results, top, false);
  }
})";

/// The kernel for heads up to a width.
struct Variant {
  Variant(const char* name, Index widest, bool for_gradient)
      : kernel(name, fmt::format("namespace {0}_parts {{ constexpr int WIDTH = {1}; "
                                 "constexpr bool IS_GRADIENT = {2}; {3}\n"
                                 "KERNEL __launch_bounds__(256, 2) {0}{4} }}",
                                 name, widest, for_gradient, blocks, body)),
        width(widest),
        is_gradient(for_gradient),
        shared_bytes(side * (side + 4 + (is_gradient ? 4 : 3) * (width + 4)) *
                     size_of(DType::float32)) {}

  OwnKernel kernel;
  Index width;
  bool is_gradient;
  Index shared_bytes;
};

const std::array<Variant, 4> variants{{{"attend_narrow", 32, false},
                                       {"attend_wide", 64, false},
                                       {"attend_narrow_gradient", 32, true},
                                       {"attend_wide_gradient", 64, true}}};

const Variant* variant_for(const Attention& how) {
  for (const Variant& each : variants) {
    if (each.is_gradient == how.is_gradient && each.width >= std::max(how.width, how.value_width)) {
      return &each;
    }
  }
  return nullptr;
}

bool is_short(Device& device, WordSpan arguments) {
  const auto how = unpack<Attention>(arguments);
  const Variant* variant = variant_for(how);
  return how.dtype == DType::float32 && how.stack.size() <= most_stack_axes &&
         std::min(how.queries, how.keys) > 0 &&
         std::max(how.queries, how.keys) <= longest_sequence && variant != nullptr &&
         variant->shared_bytes <= Gpu::of(device).most_shared_bytes();
}

void attend(const Attention& how, const DeviceCall& call) {
  std::array<Word, most_stack_axes> lengths{1, 1, 1, 1};
  std::array<Word, most_stack_axes + 2> strides{};
  std::copy_backward(how.stack.begin(), how.stack.end(), lengths.end());
  std::copy_backward(how.mask_strides.begin(), how.mask_strides.end(), strides.end());
  const std::array<std::byte*, 8> buffers{call.inputs[0].data,
                                          call.inputs[1].data,
                                          call.inputs[2].data,
                                          how.mask_strides.empty() ? nullptr : call.inputs[3].data,
                                          call.inputs.back().data,
                                          call.outputs[0].data,
                                          how.is_gradient ? call.outputs[1].data : nullptr,
                                          call.outputs.back().data};
  Words numbers{how.scoring.interleaves_heads ? lengths.back() : 1,
                how.queries,
                how.keys,
                how.width,
                how.value_width,
                std::bit_cast<Word>(how.scoring.scale),
                how.scoring.is_causal ? 1 : 0};
  numbers.insert(numbers.end(), lengths.begin() + 1, lengths.end());
  numbers.insert(numbers.end(), strides.begin(), strides.end());
  const Variant& variant = *variant_for(how);
  Gpu& gpu = Gpu::of(call.device);
  gpu.launch_sharing(
      {gpu.compile(variant.kernel.source(how.dtype)),
       {gpu::count_of(how.stack), how.is_gradient ? 1 : ceil_div(how.queries, side), 1},
       OwnKernel::group_size,
       buffers,
       numbers},
      variant.shared_bytes);
}

const FunctionEntry<Attention, attend> entry({.supports = is_short});

}  // namespace
}  // namespace tegula::cuda
