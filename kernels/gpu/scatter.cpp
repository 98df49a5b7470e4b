#include "kernels/scatter.hpp"

#include <bit>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "kernels/gpu/checks.hpp"
#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/lines.hpp"
#include "kernels/sparse.hpp"

// Sums at places that indices name, without atomics. The rows of the output are dealt out by their
// low bits. Each owner reads all indices and adds its own values in order, as the CPU does.

namespace tegula::gpu {
namespace {

/// A power of two.
Index owners_for(Index rows, Index entries, Index most) {
  const Index wanted = std::max<Index>(1, std::min({rows, entries, most}));
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(wanted)));
}

/// A group owns rows, and its threads a line each. They share the search: each marks the owner's
/// entries among 32 and puts them on a list, which all then follow with several loads in flight.
constexpr std::string_view add_to_rows = R"(
SHARED u16 counts[THREADS], list[THREADS * 32];
const i64 line = GROUP_X * THREADS + LOCAL_ID;
GLOBAL T* const sums = output + line / inner * rows * inner + line % inner;
GLOBAL T* const terms = values + line / inner * along * inner + line % inner;
const i64 entries = along * entries_per_value;
i64 held = -1, first = 0;
T sum = 0;
do {
  u32 marks = 0;
  int found = 0, before = 0, listed = 0;
  for (int bit = 0; bit < 32; ++bit) {
    const i64 entry = first + LOCAL_ID * 32 + bit;
    const i64 row = entry < entries ? row_of(indices[entry]) : -1;
    if (row >= 0 && (row & (GROUPS_Y - 1)) == GROUP_Y) marks |= 1U << bit, ++found;
  }
  counts[LOCAL_ID] = (u16)found;
  BARRIER();
  for (int thread = 0; thread < THREADS; listed += counts[thread++]) {
    if (thread == LOCAL_ID) before = listed;
  }
  for (int bit = 0; bit < 32; ++bit) {
    if ((marks >> bit) & 1) list[before++] = (u16)(LOCAL_ID * 32 + bit);
  }
  BARRIER();
  for (int at = 0; at < listed && line < outer * inner; at += AT_ONCE) {
    i64 index[AT_ONCE];
    T term[AT_ONCE];
#pragma unroll
    for (int n = 0; n < AT_ONCE; ++n) {
      const i64 entry = first + list[at + n < listed ? at + n : at];
      index[n] = indices[entry];
      term[n] = terms[value_of(entry) * inner];
    }
#pragma unroll
    for (int n = 0; n < AT_ONCE; ++n) {
      const i64 row = row_of(index[n]);
      if (at + n < listed && row != held) {
        if (held >= 0) sums[held * inner] = sum;
        sum = sums[(held = row) * inner];
      }
      if (at + n < listed) sum += term[n];
    }
  }
  BARRIER();
  first += THREADS * 32;
} while (first < entries);
if (held >= 0) sums[held * inner] = sum;)";

/// Every line has its own indices, so each thread is an owner.
constexpr std::string_view add_to_elements = R"(
const i64 line = i % (outer * inner), owner = i / (outer * inner);
for (i64 at = 0; at < along; ++at) {
  const i64 from = (line / inner * along + at) * inner + line % inner, row = row_of(indices[from]);
  if (row < 0 || (row & (owners - 1)) != owner) continue;
  output[(line / inner * rows + row) * inner + line % inner] += values[from];
})";

Launch start_adding(std::string_view name, const ScatterAdd& how, const DeviceCall& call,
                    std::byte* values, std::byte* indices) {
  start_sums(call, how.resumes);
  Launch launch(call.device, name);
  define_rows(launch, how.output_start, how.output_length, how.axis_length);
  pass_layout(launch, how.values)
      .type("T", how.dtype)
      .buffer("output", "T", call.outputs[0].data)
      .buffer("values", "T", values)
      .buffer("indices", "i64", indices);
  return launch;
}

void add_rows(const ScatterAdd& how, const DeviceCall& call, std::byte* values, std::byte* indices,
              Index entries_per_value) {
  constexpr Index enough_groups = 1024;
  const Index groups = ceil_div(how.values.lines(), largest_group);
  // Rounding the rows up gives each of a few an owner of its own.
  const Index owners = owners_for(2 * how.output_length - 1, how.values.length * entries_per_value,
                                  enough_groups / std::max<Index>(1, groups));
  start_adding("add_to_rows", how, call, values, indices)
      .number("entries_per_value", entries_per_value)
      .define(call.device.kind() == DeviceKind::cuda ? "#define AT_ONCE 16" : "#define AT_ONCE 2")
      .define(entries_per_value == 1 ? "#define value_of(entry) (entry)"
                                     : "#define value_of(entry) ((entry) / entries_per_value)")
      .run(add_to_rows, groups, owners);
}

void enqueue_scatter(const ScatterAdd& how, const DeviceCall& call) {
  constexpr Index enough_threads = 32768;
  const TileBytes indices = call.inputs.back();
  std::byte* const values = call.inputs[call.inputs.size() - 2].data;
  require_within(call, indices, -how.axis_length, how.axis_length);
  if (how.shared) return add_rows(how, call, values, indices.data, 1);
  const Index lines = how.values.lines();
  const Index owners =
      owners_for(how.output_length, how.values.length, enough_threads / std::max<Index>(1, lines));
  start_adding("add_to_elements", how, call, values, indices.data)
      .number("owners", owners)
      .for_each(lines * owners, add_to_elements);
}

void explain_scatter(const ScatterAdd& how, Word index) {
  refuse("index {} is out of range for an axis of length {}", index, how.axis_length);
}

Launch start_listing(std::string_view name, const RowLists& lists, const DeviceCall& call) {
  Launch launch(call.device, name);
  launch.buffer("lists", "i64", call.inputs[call.inputs.size() - 2].data)
      .may_refuse(call)
      .number("list_length", lists.list_length)
      .number("all_rows", lists.all_rows);
  return launch;
}

void enqueue_sum_listed(const SumListedRows& how, const DeviceCall& call) {
  const RowLists& lists = how.lists;
  Launch launch = start_listing("sum_listed_rows", lists, call);
  define_rows(launch, lists.first_row, lists.rows, 0)
      .type("T", lists.dtype)
      .buffer("output", "T", call.outputs[0].data)
      .buffer("so_far", "T", call.inputs[0].data)
      .buffer("matrix", "T", call.inputs.back().data)
      .number("resumes", lists.resumes ? 1 : 0)
      .number("columns", lists.columns)
      .for_each(lists.samples * lists.columns, R"(
GLOBAL i64* const list = lists + i / columns * list_length;
T sum = resumes ? so_far[i] : 0;
for (i64 at = 0; at < list_length && list[at] != -1; ++at) {
  const i64 index = list[at], row = row_of(index);
  if (index < 0 || index >= all_rows) refuse(index);
  if (row >= 0) sum += matrix[row * columns + i % columns];
}
output[i] = sum;)");
}

Index listed_scratch(Device& /*device*/, const AddToListedRows& how) {
  return how.lists.samples * how.lists.list_length * Index{sizeof(Index)};
}

void enqueue_add_listed(const AddToListedRows& how, const DeviceCall& call) {
  const RowLists& lists = how.lists;
  start_listing("end_lists", lists, call)
      .buffer("ended", "i64", call.scratch)
      .for_each(lists.samples, R"(
int has_ended = 0;
for (i64 at = i * list_length; at < (i + 1) * list_length; ++at) {
  const i64 index = lists[at];
  if (index == -1) has_ended = 1;
  if (!has_ended && (index < 0 || index >= all_rows)) refuse(index);
  ended[at] = has_ended ? -1 : index;
})");
  // On an axis of length 0, a negative index points nowhere.
  const ScatterAdd scatter{lists.dtype,     lists.resumes, true, {1, lists.samples, lists.columns},
                           lists.first_row, lists.rows,    0};
  add_rows(scatter, call, call.inputs.back().data, call.scratch, lists.list_length);
}

template <class Listing>
void explain_listed(const Listing& how, Word index) {
  refuse("index {} is out of range for {} inputs", index, how.lists.all_rows);
}

const Entry<ScatterAdd, enqueue_scatter, nullptr, explain_scatter> scatter_entry;
const Entry<SumListedRows, enqueue_sum_listed, nullptr, explain_listed<SumListedRows>> sum_entry;
const Entry<AddToListedRows, enqueue_add_listed, listed_scratch, explain_listed<AddToListedRows>>
    add_entry;

}  // namespace
}  // namespace tegula::gpu
