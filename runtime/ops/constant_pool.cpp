#include "ops/constant_pool.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "base/sizes.hpp"
#include "io/checksum.hpp"
#include "ops/run_steps.hpp"

namespace tegula {

/// A function of constants, and its results.
class Prelude {
 public:
  Prelude(Trace trace, std::vector<NodePtr> sources)
      : steps_(run_steps_of(std::move(trace))), sources_(std::move(sources)) {}

  const NodePtr& result(std::size_t output) {
    if (run_.outcome && run_.outcome->settled()) {
      // It may have been cancelled, or short of memory.
      if (run_.outcome->failure()) run_.results.clear();
      run_.outcome = nullptr;
    }
    if (run_.results.empty()) run_ = Graph::current().add_run(steps_, sources_);
    return run_.results[output];
  }

 private:
  RunSteps steps_;
  std::vector<NodePtr> sources_;
  Graph::Run run_;
};

namespace {

using Positions = std::vector<std::size_t>;

Positions positions_between(std::size_t first, std::size_t end) {
  Positions positions(end - first);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

/// By position: whether the value depends on no input but constants.
std::vector<bool> find_constants(const Trace& trace) {
  std::vector<bool> is_constant(trace.values.size());
  for (std::size_t i = trace.first_constant; i < trace.values.size(); ++i) {
    const auto& inputs = trace.values[i].inputs;
    is_constant[i] = std::all_of(inputs.begin(), inputs.end(),
                                 [&](std::size_t input) { return is_constant[input]; });
  }
  return is_constant;
}

/// A folded value exists whole and for good, whereas in a run it could stream. So they may take
/// only a few times the room of the constants. Packing a convolution's weights widens them most.
///
/// The budget may have a say, since this settles only when a value is computed. The cuts are chosen
/// by now, and the one pass that changes rounding does not look at which nodes are held.
Index room_for_folding(const Trace& trace) {
  Index given = 0;
  for (std::size_t i = trace.first_constant; i < trace.input_count; ++i) {
    given += trace.values[i].step->bytes();
  }
  return std::min((trace.shards.count > 0 ? 8 : 2) * given + 16 * mebibyte, session_capacity() / 2);
}

/// The constants that a run would read: those from outside, and those that are to be folded.
Positions constants_read(const Trace& trace) {
  const std::vector<bool> is_constant = find_constants(trace);
  std::vector<bool> is_read(trace.values.size());
  for (const std::size_t output : trace.outputs) is_read[output] = true;
  Index room = room_for_folding(trace);
  Positions found;
  for (std::size_t i = trace.values.size(); i-- > trace.first_constant;) {
    if (!is_read[i]) continue;
    const Step& step = *trace.values[i].step;
    if (i < trace.input_count) {
      found.push_back(i);
    } else if (is_constant[i] && step.dtype != DType::object && step.bytes() <= room) {
      room -= step.bytes();
      found.push_back(i);
    } else {
      for (const std::size_t input : trace.values[i].inputs) is_read[input] = true;
    }
  }
  std::reverse(found.begin(), found.end());
  return found;
}

/// The part of `trace` that leads from the values at `inputs` to those at `outputs`.
Trace part_of(const Trace& trace, const Positions& inputs, const Positions& outputs) {
  constexpr std::size_t absent = SIZE_MAX;
  Trace part;
  Positions moved(trace.values.size(), absent);
  for (const std::size_t input : inputs) {
    moved[input] = part.values.size();
    part.values.push_back({trace.values[input].step, {}});
  }
  std::vector<bool> is_needed(trace.values.size());
  for (const std::size_t output : outputs) is_needed[output] = true;
  for (std::size_t i = trace.values.size(); i-- > 0;) {
    if (!is_needed[i] || moved[i] != absent) continue;
    for (const std::size_t input : trace.values[i].inputs) is_needed[input] = true;
  }
  for (std::size_t i = 0; i < trace.values.size(); ++i) {
    if (!is_needed[i] || moved[i] != absent) continue;
    moved[i] = part.values.size();
    for (std::size_t& input : part.values.emplace_back(trace.values[i]).inputs)
      input = moved[input];
  }
  for (const std::size_t output : outputs) part.outputs.push_back(moved[output]);
  part.input_count = inputs.size();
  return part;
}

/// By position, for the constants. A key may hold a resource's address, since the prelude that it
/// leads to holds the resource.
std::vector<ConstantPool::Key> keys_of(const Trace& trace, const std::vector<NodePtr>& given) {
  const std::vector<bool> is_constant = find_constants(trace);
  std::vector<ConstantPool::Key> keys(trace.values.size());
  for (std::size_t i = trace.first_constant; i < keys.size(); ++i) {
    if (i < trace.input_count) {
      keys[i] = {static_cast<std::uint64_t>(given[i - trace.first_constant]->id), 0};
    } else if (is_constant[i]) {
      const Step& step = *trace.values[i].step;
      Words words{static_cast<Word>(step.op->id), static_cast<Word>(step.dtype),
                  static_cast<Word>(step.device),
                  reinterpret_cast<Word>(step.attributes.resource.get())};
      pack(words, WordSpan(step.grid.shape()));
      pack(words, WordSpan(step.grid.tile()));
      pack(words, WordSpan(step.attributes.words));
      for (const std::size_t input : trace.values[i].inputs) {
        for (const std::uint64_t half : keys[input]) words.push_back(static_cast<Word>(half));
      }
      const std::string_view bytes(reinterpret_cast<const char*>(words.data()),
                                   words.size() * sizeof(Word));
      keys[i] = {io::checksum_of(bytes, 1), io::checksum_of(bytes, 2)};
    }
  }
  return keys;
}

}  // namespace

const NodePtr& RunConstant::node() const { return prelude_ ? prelude_->result(output_) : given_; }

std::vector<NodePtr> nodes_to_fold(const Trace& trace, const std::vector<NodePtr>& results) {
  std::unordered_set<const Step*> folded;
  for (const std::size_t i : constants_read(trace)) folded.insert(trace.values[i].step.get());
  std::vector<NodePtr> found;
  std::unordered_set<const Node*> seen;
  for (std::vector<NodePtr> open = results; !open.empty();) {
    const NodePtr node = std::move(open.back());
    open.pop_back();
    if (!seen.insert(node.get()).second) continue;
    if (folded.contains(node->step.get())) {
      found.push_back(node);
    } else {
      open.insert(open.end(), node->inputs.begin(), node->inputs.end());
    }
  }
  return found;
}

std::vector<RunConstant> ConstantPool::fold(Trace& trace, const std::vector<NodePtr>& given) {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.prelude.expired(); });
  const Positions read = constants_read(trace);
  const std::vector<Key> keys = keys_of(trace, given);
  Positions missing;
  for (const std::size_t i : read) {
    if (i >= trace.input_count && !entries_.contains(keys[i])) missing.push_back(i);
  }
  std::shared_ptr<Prelude> prelude;
  if (!missing.empty()) {
    Trace part =
        part_of(trace, positions_between(trace.first_constant, trace.input_count), missing);
    part.may_replay = false;
    part.first_constant = part.input_count;
    // Constants of one tile lie on rank 0, and so stay there.
    part.shards = {1, manager_rank};
    prelude = std::make_shared<Prelude>(std::move(part), given);
    for (std::size_t i = 0; i < missing.size(); ++i) entries_[keys[missing[i]]] = {prelude, i};
  }

  std::vector<RunConstant> constants;
  Positions inputs = positions_between(0, trace.first_constant);
  for (const std::size_t i : read) {
    inputs.push_back(i);
    if (i < trace.input_count) {
      constants.emplace_back(given[i - trace.first_constant]);
    } else {
      const Entry& entry = entries_.at(keys[i]);
      constants.emplace_back(entry.prelude.lock(), entry.output);
    }
  }
  Trace rest = part_of(trace, inputs, trace.outputs);
  rest.first_constant = trace.first_constant;
  rest.may_replay = trace.may_replay;
  rest.shards = trace.shards;
  trace = std::move(rest);
  return constants;
}

}  // namespace tegula
