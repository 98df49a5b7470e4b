#include "kernels/cpu/simd_targets.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sparse.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "base/fail.hpp"
#include "kernels/copies.hpp"
#include "kernels/sparse.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Index end_of_list = -1;

/// Where in the matrix's tile the rows start that one sample lists.
std::span<const Index> find_rows(const RowLists& lists, const Index* list, Index* offsets) {
  std::size_t count = 0;
  for (Index i = 0; i < lists.list_length && list[i] != end_of_list; ++i) {
    if (list[i] < 0 || list[i] >= lists.all_rows) {
      refuse("index {} is out of range for {} inputs", list[i], lists.all_rows);
    }
    const Index row = list[i] - lists.first_row;
    if (row >= 0 && row < lists.rows) offsets[count++] = row * lists.columns;
  }
  return {offsets, count};
}

/// Both of these take four vectors of columns at a time, from `column` on while so many are left,
/// and keep the sample's side in registers. They give the first column that remains.
struct Summing {
  template <class Tag, class T>
  static Index sweep(Tag tag, Index column, Index columns, std::span<const Index> offsets,
                     const T* matrix, T* sample) {
    const auto lanes = static_cast<Index>(hn::Lanes(tag));
    for (; column + 4 * lanes <= columns; column += 4 * lanes) {
      T* sums = sample + column;
      auto a = hn::LoadU(tag, sums);
      auto b = hn::LoadU(tag, sums + lanes);
      auto c = hn::LoadU(tag, sums + 2 * lanes);
      auto d = hn::LoadU(tag, sums + 3 * lanes);
      for (const Index offset : offsets) {
        const T* row = matrix + offset + column;
        a = hn::Add(a, hn::LoadU(tag, row));
        b = hn::Add(b, hn::LoadU(tag, row + lanes));
        c = hn::Add(c, hn::LoadU(tag, row + 2 * lanes));
        d = hn::Add(d, hn::LoadU(tag, row + 3 * lanes));
      }
      hn::StoreU(a, tag, sums);
      hn::StoreU(b, tag, sums + lanes);
      hn::StoreU(c, tag, sums + 2 * lanes);
      hn::StoreU(d, tag, sums + 3 * lanes);
    }
    return column;
  }

  template <class T>
  static void add(const T& of_matrix, T& of_sample) {
    of_sample += of_matrix;
  }
};

struct Spreading {
  template <class Tag, class T>
  static Index sweep(Tag tag, Index column, Index columns, std::span<const Index> offsets,
                     T* matrix, const T* sample) {
    const auto lanes = static_cast<Index>(hn::Lanes(tag));
    for (; column + 4 * lanes <= columns; column += 4 * lanes) {
      const T* values = sample + column;
      const auto a = hn::LoadU(tag, values);
      const auto b = hn::LoadU(tag, values + lanes);
      const auto c = hn::LoadU(tag, values + 2 * lanes);
      const auto d = hn::LoadU(tag, values + 3 * lanes);
      for (const Index offset : offsets) {
        T* row = matrix + offset + column;
        hn::StoreU(hn::Add(hn::LoadU(tag, row), a), tag, row);
        hn::StoreU(hn::Add(hn::LoadU(tag, row + lanes), b), tag, row + lanes);
        hn::StoreU(hn::Add(hn::LoadU(tag, row + 2 * lanes), c), tag, row + 2 * lanes);
        hn::StoreU(hn::Add(hn::LoadU(tag, row + 3 * lanes), d), tag, row + 3 * lanes);
      }
    }
    return column;
  }

  template <class T>
  static void add(T& of_matrix, const T& of_sample) {
    of_matrix += of_sample;
  }
};

template <class Direction, class OfMatrix, class OfSamples>
void for_each_sample(const RowLists& lists, const Index* list, OfMatrix* matrix,
                     OfSamples* sample) {
  using T = std::remove_const_t<OfMatrix>;
  const Index columns = lists.columns;
  std::vector<Index> room(static_cast<std::size_t>(lists.list_length));
  for (Index i = 0; i < lists.samples; ++i, list += lists.list_length, sample += columns) {
    const std::span<const Index> offsets = find_rows(lists, list, room.data());
    if (offsets.empty()) continue;
    Index rest = Direction::sweep(hn::ScalableTag<T>(), 0, columns, offsets, matrix, sample);
    // Four vectors of AVX-512 are more than a narrow layer has.
    rest = Direction::sweep(hn::CappedTag<T, 32 / sizeof(T)>(), rest, columns, offsets, matrix,
                            sample);
    rest = Direction::sweep(hn::CappedTag<T, 2>(), rest, columns, offsets, matrix, sample);
    for (Index column = rest; column < columns; ++column) {
      for (const Index offset : offsets) Direction::add(matrix[offset + column], sample[column]);
    }
  }
}

template <class T>
void visit_typed(const RowLists& lists, bool spreads, const KernelCall& call) {
  const auto* list = call.input<Index>(call.inputs.size() - 2);
  const T* source = call.input<T>(call.inputs.size() - 1);
  if (spreads) return for_each_sample<Spreading>(lists, list, call.output<T>(), source);
  for_each_sample<Summing>(lists, list, source, call.output<T>());
}

}  // namespace

void visit_listed_rows(const RowLists& lists, bool spreads, const KernelCall& call) {
  start_sums(call, lists.resumes);
  if (lists.dtype == DType::float64) return visit_typed<double>(lists, spreads, call);
  visit_typed<float>(lists, spreads, call);
}

}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
namespace {

HWY_EXPORT(visit_listed_rows);

void run_sum(const SumListedRows& sum, const KernelCall& call) {
  HWY_DYNAMIC_DISPATCH(visit_listed_rows)(sum.lists, false, call);
}

void run_add(const AddToListedRows& add, const KernelCall& call) {
  HWY_DYNAMIC_DISPATCH(visit_listed_rows)(add.lists, true, call);
}

void run_check(const CheckBuckets& check, const KernelCall& call) {
  for (const Index bucket : std::span(call.input<Index>(0), call.inputs[0].size / sizeof(Index))) {
    if (bucket < 0 || bucket >= check.count) {
      refuse("bucket {} is out of range for {} buckets", bucket, check.count);
    }
  }
  resume_output(call);
}

const KernelEntry<SumListedRows, run_sum> sum_entry;
const KernelEntry<AddToListedRows, run_add> add_entry;
const KernelEntry<CheckBuckets, run_check> check_entry;

}  // namespace
}  // namespace tegula
#endif
