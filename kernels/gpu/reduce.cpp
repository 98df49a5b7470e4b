#include "kernels/gpu/reduce.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/axes.hpp"
#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/instructions.hpp"
#include "kernels/gpu/map.hpp"
#include "kernels/gpu/partials.hpp"

// The lanes of a group take a result's elements in turns, and then meet on a tree. A long reduction
// is split among groups, whose partial results a second launch reduces in the same way.

namespace tegula::gpu {
namespace {

/// Who reduces which elements. It depends on the box and the axes alone, and so do the bits.
struct Division {
  Division(const Axes& kept_axes, const Axes& reduced_axes)
      : kept(joined(kept_axes)),
        reduced(joined(reduced_axes)),
        results(count_of(kept)),
        terms(count_of(reduced)),
        lanes_are_neighbours(kept.empty() || kept.back().stride != 1) {
    constexpr Index pack = 4;
    constexpr Index fewest_turns = 4;
    constexpr Index warp = 32;
    if (lanes_are_neighbours && results * terms > few_elements && !reduced.empty() &&
        reduced.back().length % pack == 0) {
      width = pack;
    }
    const Index side_by_side = lanes_are_neighbours ? 1 : std::min(warp, results);
    while (2 * lanes * side_by_side <= largest_group && lanes * width * fewest_turns < terms) {
      lanes *= 2;
    }
  }

  Index groups() const { return ceil_div(results, largest_group / lanes); }
  /// Among how many groups the terms of a result are split.
  Index parts() const {
    constexpr Index enough_groups = 2048;
    constexpr Index turns = 8;
    if (results * terms <= few_elements) return 1;
    const Index worthwhile = std::min(terms / (lanes * width * turns), enough_groups / groups());
    return worthwhile < 4 ? 1 : worthwhile;
  }

  Axes kept;
  Axes reduced;
  Index results;
  Index terms;
  /// The last axis is reduced. Otherwise neighbouring threads have neighbouring results.
  bool lanes_are_neighbours;
  Index width = 1;
  Index lanes = 1;
};

bool is_reduced(const Reduce& reduce, std::size_t axis) { return ((reduce.axes >> axis) & 1) != 0; }

Division division_of(const Reduce& reduce) {
  const WordSpan box = reduce.elements.lengths;
  Axes kept;
  Axes reduced;
  Index stride = 1;
  for (std::size_t axis = box.size(); axis-- > 0; stride *= box[axis]) {
    Axes& own = is_reduced(reduce, axis) ? reduced : kept;
    own.insert(own.begin(), {box[axis], stride});
  }
  return {kept, reduced};
}

constexpr std::string_view frame = R"(
SHARED Partial room[THREADS];
const int beside = THREADS / (int)lanes;
const int lane = lanes_are_neighbours ? LOCAL_ID % (int)lanes : LOCAL_ID / beside;
const int spacing = lanes_are_neighbours ? 1 : beside;
const i64 result =
    GROUP_X * beside + (lanes_are_neighbours ? LOCAL_ID / (int)lanes : LOCAL_ID % beside);
const i64 origin = kept_offset(result), end = result < results ? terms : 0;
const i64 turn = GROUPS_Y * lanes * {width};
Partial total = neutral(start);
#pragma unroll {unroll}
for (i64 term = (GROUP_Y * lanes + lane) * {width}; term < end; term += turn) {{
  const i64 at = origin + reduced_offset(term);
  {take}
}}
room[LOCAL_ID] = total;
for (int gap = THREADS / 2; gap > 0; gap /= 2) {{
  BARRIER();
  if (gap < lanes && lane < gap) {{
    room[LOCAL_ID] = merged(room[LOCAL_ID], room[LOCAL_ID + gap * spacing]);
  }}
}}
if (lane == 0 && result < results) {{
  total = room[LOCAL_ID];
  {finish}
}})";

class Reduction {
 public:
  Reduction(const Reduce& reduce, const DeviceCall& call)
      : reduce_(reduce),
        call_(call),
        division_(division_of(reduce)),
        dtype_(ProgramView(reduce.elements.program).result_type()) {}

  void run() const {
    const Index parts = division_.parts();
    Launch first = start("reduce", division_);
    const std::string take = elements_text(first, reduce_.elements, call_.inputs, division_.width,
                                           "total = merged(total, single(value, term + member));");
    if (parts == 1) return launch(first, division_, 1, take, finish_text(first));
    first.buffer("partials", "Partial", call_.scratch);
    launch(first, division_, parts, take, "partials[GROUP_Y * results + result] = total;");

    const Division of_parts(Axes{Axis{division_.results, 1}}, Axes{Axis{parts, division_.results}});
    Launch second = start("reduce_parts", of_parts);
    second.buffer("partials", "Partial", call_.scratch);
    launch(second, of_parts, 1, "total = merged(total, partials[at]);", finish_text(second));
  }

 private:
  Launch start(std::string_view name, const Division& division) const {
    Launch launch(call_.device, name, division.results * division.terms);
    define_partials(launch.define(narrowing_functions), reduce_.reducer, dtype_);
    return launch;
  }

  std::string finish_text(Launch& launch) const {
    std::string text;
    if (finds_position(reduce_.reducer)) {
      Axes steps;
      for (std::size_t axis = 0; axis < reduce_.elements.lengths.size(); ++axis) {
        if (!is_reduced(reduce_, axis)) continue;
        steps.push_back({reduce_.elements.lengths[axis], reduce_.position_steps[axis]});
      }
      launch.number("first_position", reduce_.first_position).offsets("position_offset", steps);
      text = "total.plane1 = first_position + position_offset(total.plane1);\n";
    }
    if (reduce_.ending.empty()) {
      return text + store_planes(launch, reduce_.reducer, call_.outputs, "result");
    }
    const ProgramView ending(reduce_.ending);
    const std::array<std::string, most_planes> planes{"total.plane0", "total.plane1",
                                                      "total.plane2"};
    launch.buffer("output", stored_type(ending.result_type()), call_.outputs[0].data);
    return text + program_text(launch, ending, planes, "ending") + "output[result] = ending;";
  }

  void launch(Launch& launch, const Division& division, Index parts, std::string_view take,
              std::string_view finish) const {
    // Unrolling keeps more loads in flight, which a costly program has no need of.
    constexpr Index costly = 40;
    const int unroll = prefers_general_kernel(call_.device, division.results * division.terms) ? 1
                       : ProgramView(reduce_.elements.program).cost() > costly                 ? 2
                                                                                               : 4;
    launch.offsets("kept_offset", division.kept)
        .offsets("reduced_offset", division.reduced)
        .number("results", division.results)
        .number("terms", division.terms)
        .number("lanes", division.lanes)
        .number("lanes_are_neighbours", division.lanes_are_neighbours ? 1 : 0)
        .number("start", neutral_bits(reduce_.reducer, dtype_))
        .run(fmt::format(frame, fmt::arg("unroll", unroll), fmt::arg("width", division.width),
                         fmt::arg("take", take), fmt::arg("finish", finish)),
             division.groups(), parts);
  }

  const Reduce& reduce_;
  const DeviceCall& call_;
  Division division_;
  DType dtype_;
};

/// A small reduction runs its programs apart, so that one kernel serves for all of them.
struct Stages {
  Stages(const Division& division, ScratchParts& scratch) {
    const auto words = [&scratch](Index count) {
      const Index bytes = count * Index{sizeof(Word)};
      return TileBytes{scratch.take(bytes), bytes};
    };
    elements = words(division.results * division.terms);
    for (TileBytes& plane : planes) plane = words(division.results);
  }

  TileBytes elements;
  std::array<TileBytes, most_planes> planes;
};

bool goes_in_stages(const Device& device, const Division& division) {
  return prefers_general_kernel(device, division.results * division.terms);
}

void run_in_stages(const Reduce& reduce, const Division& division, const DeviceCall& call) {
  ScratchParts scratch(call.scratch);
  const Stages stages(division, scratch);
  run_map(call.device, reduce.elements, call.inputs, stages.elements.data);

  Program identity;
  identity.add({Opcode::input, ProgramView(reduce.elements.program).result_type()});
  const std::array<Word, most_planes> whole{-1, -1, -1};
  Reduce plain = reduce;
  plain.elements = {identity.words(), reduce.elements.lengths, whole};
  plain.ending = {};
  const auto planes = std::span(stages.planes).first(plane_count(reduce.reducer));
  const DeviceCall inner{{{&stages.elements, 1}, reduce.ending.empty() ? call.outputs : planes, {}},
                         call.device};
  Reduction(plain, inner).run();
  if (reduce.ending.empty()) return;
  run_map(call.device, {reduce.ending, {&division.results, 1}, whole}, planes,
          call.outputs[0].data);
}

/// An empty box does not say how many results there are, but they are all the same.
void store_identity(const Reduce& reduce, const DeviceCall& call) {
  const DType dtype = ProgramView(reduce.elements.program).result_type();
  const Word bits = reduce.reducer == Reducer::product ? neutral_bits(reduce.reducer, dtype) : 0;
  if (reduce.ending.empty()) {
    for (const TileBytes& plane : call.outputs) fill_ramp(call.device, plane, sizeof(Word), bits);
    return;
  }
  const TileBytes plane{call.scratch, sizeof(Word)};
  fill_ramp(call.device, plane, sizeof(Word), bits);
  const Index count = call.outputs[0].size / size_of(ProgramView(reduce.ending).result_type());
  run_map(call.device, {reduce.ending, {&count, 1}, std::array<Word, most_planes>{}},
          std::array{plane, plane, plane}, call.outputs[0].data);
}

const Entry<Reduce, enqueue_reduce, reduce_scratch> entry;

}  // namespace

Index reduce_scratch(Device& device, const Reduce& reduce) {
  if (count_of(reduce.elements.lengths) == 0) return sizeof(Word);
  const Division division = division_of(reduce);
  if (goes_in_stages(device, division)) {
    ScratchParts scratch;
    const Stages stages(division, scratch);
    return scratch.size();
  }
  return division.parts() == 1 ? 0 : division.parts() * division.results * partial_bytes;
}

void enqueue_reduce(const Reduce& reduce, const DeviceCall& call) {
  if (call.outputs[0].size == 0) return;
  if (count_of(reduce.elements.lengths) == 0) return store_identity(reduce, call);
  const Division division = division_of(reduce);
  if (goes_in_stages(call.device, division)) return run_in_stages(reduce, division, call);
  Reduction(reduce, call).run();
}

}  // namespace tegula::gpu
