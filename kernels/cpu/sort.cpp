#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>

#include "kernels/float_bits.hpp"
#include "kernels/lines.hpp"

namespace tegula {
namespace {

using Key = std::uint64_t;
/// A key above a position, so that equal keys stay in their order.
__extension__ using PlacedKey = unsigned __int128;

/// Maps elements of any type to keys and back, so that one sort serves every type.
class KeyCode {
 public:
  explicit KeyCode(const SortOrder& order)
      : sign_(is_floating(order.dtype) || is_signed_integer(order.dtype)
                  ? Key{1} << (8 * size_of(order.dtype) - 1)
                  : 0),
        infinity_(is_floating(order.dtype) ? float_bits(INFINITY, order.dtype) : 0),
        nan_(is_floating(order.dtype) ? float_bits(NAN, order.dtype) : 0),
        reversal_(order.descending ? ~Key{0} : 0),
        zeros_are_equal_(order.with_positions) {}

  Key encode(Key bits) const {
    if (infinity_ == 0) return bits ^ sign_ ^ reversal_;
    const Key magnitude = bits & (sign_ - 1);
    if (magnitude > infinity_) return nan_key;
    const bool negative = bits >= sign_ && (magnitude != 0 || !zeros_are_equal_);
    return (negative ? sign_ - 1 - magnitude : sign_ + magnitude) ^ reversal_;
  }

  Key decode(Key key) const {
    if (infinity_ == 0) return key ^ sign_ ^ reversal_;
    if (key == nan_key) return nan_;
    key ^= reversal_;
    return key >= sign_ ? key - sign_ : sign_ + (sign_ - 1 - key);
  }

 private:
  static constexpr Key nan_key = ~Key{0};
  Key sign_;
  Key infinity_;  ///< 0 for a type that has none.
  Key nan_;
  Key reversal_;
  bool zeros_are_equal_;
};

/// Calls `visit(place in the tile, place among the runs, place along the axis)` for each element,
/// a few neighbouring lines at a time so that both sides use whole cache lines.
template <class Visit>
void for_each_element(const AxisLayout layout, Visit visit) {
  constexpr Index width = 8;
  for (Index block = 0; block < layout.outer; ++block) {
    const Index base = block * layout.length * layout.inner;
    for (Index first = 0; first < layout.inner; first += width) {
      const Index end = std::min(first + width, layout.inner);
      for (Index i = 0; i < layout.length; ++i) {
        for (Index k = first; k < end; ++k) {
          visit(base + i * layout.inner + k, base + k * layout.length + i, i);
        }
      }
    }
  }
}

template <class AnyKey>
void sort_lines(AnyKey* keys, const AxisLayout& layout) {
  for (Index line = 0; line < layout.lines(); ++line, keys += layout.length) {
    boost::sort::pdqsort_branchless(keys, keys + layout.length);
  }
}

void run_sort_runs(const SortRuns& sort, const KernelCall& call) {
  const KeyCode code(sort.order);
  auto* const keys = call.output<Key>();
  auto* const placed_keys = call.output<PlacedKey>();
  with_unsigned_of(size_of(sort.order.dtype), [&]<class Bits>(Bits /*type*/) {
    const auto* const elements = call.input<Bits>(0);
    for_each_element(sort.layout, [=](Index in_tile, Index in_runs, Index along) {
      const Key key = code.encode(elements[in_tile]);
      if (sort.order.with_positions) {
        placed_keys[in_runs] =
            PlacedKey{key} << 64U | static_cast<Key>(sort.first_position + along);
      } else {
        keys[in_runs] = key;
      }
    });
  });
  if (sort.order.with_positions) return sort_lines(placed_keys, sort.layout);
  sort_lines(keys, sort.layout);
}

/// The first `count` keys of a merge. `own` has that many, so only `other` can run out.
template <class From, class To, class Before>
void merge_first(From own, Index count, From other, Index other_count, To output, Before before) {
  Index taken = 0;
  Index done = 0;
  for (; done < count && taken < other_count; ++done) {
    const auto mine = own[done - taken];
    const auto theirs = other[taken];
    const bool takes = before(theirs, mine);
    output[done] = takes ? theirs : mine;
    taken += takes ? 1 : 0;
  }
  std::copy_n(own + (done - taken), count - done, output + done);
}

template <class AnyKey>
void merge_lines(const MergeRuns& merge, const KernelCall& call) {
  const Index low_length = call.inputs[0].size / merge.order.key_size() / merge.lines;
  const Index high_length = call.inputs[1].size / merge.order.key_size() / merge.lines;
  for (Index line = 0; line < merge.lines; ++line) {
    const AnyKey* const low = call.input<AnyKey>(0) + line * low_length;
    const AnyKey* const high = call.input<AnyKey>(1) + line * high_length;
    if (merge.keeps_last) {
      using std::make_reverse_iterator;
      merge_first(make_reverse_iterator(high + high_length), high_length,
                  make_reverse_iterator(low + low_length), low_length,
                  make_reverse_iterator(call.output<AnyKey>() + (line + 1) * high_length),
                  std::greater<>{});
    } else {
      merge_first(low, low_length, high, high_length, call.output<AnyKey>() + line * low_length,
                  std::less<>{});
    }
  }
}

void run_merge_runs(const MergeRuns& merge, const KernelCall& call) {
  if (merge.order.with_positions) return merge_lines<PlacedKey>(merge, call);
  merge_lines<Key>(merge, call);
}

void run_decode_runs(const DecodeRuns& decode, const KernelCall& call) {
  if (decode.order.with_positions) {
    return for_each_element(decode.layout, [&call](Index in_tile, Index in_runs, Index /*along*/) {
      call.output<Key>()[in_tile] = static_cast<Key>(call.input<PlacedKey>(0)[in_runs]);
    });
  }
  const KeyCode code(decode.order);
  with_unsigned_of(size_of(decode.order.dtype), [&]<class Bits>(Bits /*type*/) {
    for_each_element(decode.layout, [&call, code](Index in_tile, Index in_runs, Index /*along*/) {
      call.output<Bits>()[in_tile] = static_cast<Bits>(code.decode(call.input<Key>(0)[in_runs]));
    });
  });
}

void run_count_below(const CountBelow& count, const KernelCall& call) {
  const KeyCode code({count.dtype, false, true});
  with_unsigned_of(size_of(count.dtype), [&]<class Bits>(Bits /*type*/) {
    const std::span sought(call.input<Bits>(0), call.inputs[0].size / sizeof(Bits));
    const std::span sorted(call.input<Bits>(1), call.inputs[1].size / sizeof(Bits));
    for (std::size_t i = 0; i < sought.size(); ++i) {
      const auto is_below = [&code, &count, key = code.encode(sought[i])](Bits element) {
        return count.or_equal ? code.encode(element) <= key : code.encode(element) < key;
      };
      Index below = call.inputs.size() > 2 ? call.input<Index>(2)[i] : 0;
      // Most of a long vector's tiles lie wholly on one side.
      if (!sorted.empty() && is_below(sorted.front())) {
        below +=
            is_below(sorted.back())
                ? std::ssize(sorted)
                : std::partition_point(sorted.begin(), sorted.end(), is_below) - sorted.begin();
      }
      call.output<Index>()[i] = below;
    }
  });
}

const KernelEntry<SortRuns, run_sort_runs> sort_entry;
const KernelEntry<MergeRuns, run_merge_runs> merge_entry;
const KernelEntry<DecodeRuns, run_decode_runs> decode_entry;
const KernelEntry<CountBelow, run_count_below> count_entry;

}  // namespace
}  // namespace tegula
