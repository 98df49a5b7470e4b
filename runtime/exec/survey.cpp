#include "exec/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/fail.hpp"
#include "graph/build.hpp"

namespace tegula::exec {
namespace {

using Lengths = std::vector<Index>;
/// Positions among the free dimensions.
using Group = std::vector<std::size_t>;

/// They leave varied remainders, and reach both ends of where a program may treat lengths apart.
constexpr std::array<Index, 11> varied_lengths{5, 22, 7, 13, 32, 47, 3, 1031, 2, 1, 258};
constexpr Index huge_length = 1'000'003;

/// The parts of a group that might vary without the rest, the smallest first.
std::vector<Group> parts_of(const Group& group, const std::vector<std::size_t>& axes) {
  constexpr std::size_t most_searched = 8;
  std::vector<Group> parts;
  if (group.size() > most_searched) {
    std::map<std::size_t, Group> by_axis;
    for (const std::size_t dimension : group) {
      parts.push_back({dimension});
      by_axis[axes[dimension]].push_back(dimension);
    }
    for (auto& same_axis : by_axis) {
      if (by_axis.size() > 1) parts.push_back(std::move(same_axis.second));
    }
    return parts;
  }
  for (std::size_t size = 1; 2 * size <= group.size(); ++size) {
    for (unsigned members = 1; members < 1U << group.size(); ++members) {
      if (static_cast<std::size_t>(std::popcount(members)) != size) continue;
      Group& part = parts.emplace_back();
      for (std::size_t i = 0; i < group.size(); ++i) {
        if ((members >> i & 1U) != 0) part.push_back(group[i]);
      }
    }
  }
  return parts;
}

class Surveyor {
 public:
  Surveyor(const std::function<void()>& function, const CompileOptions& options)
      : function_(function) {
    wait_for_effects();
    try_usual_lengths(options, [this](const ProbeLengths& lengths) {
      survey_.recordings = {record(function_, lengths)};
    });
    require_sound(first().findings, options, "compile");
    base_ = first().findings.lengths;
    for (const Port& port : first().findings.signature.feeds) {
      for (std::size_t axis = 0; axis < port.shape.size(); ++axis) {
        if (port.shape[axis] != -1) continue;
        axes_.push_back(axis);
        feed_names_.push_back(port.name);
      }
    }
    survey_.variables = first().findings.make_variables(compute_constants(first()));
  }

  Survey finish() && {
    std::map<Index, Group> by_length;
    for (std::size_t i = 0; i < base_.size(); ++i) by_length[base_[i]].push_back(i);
    for (const auto& same_length : by_length) split(same_length.second);
    vary();
    survey_.leaders.resize(base_.size());
    for (const Group& group : groups_) {
      require_variety(group.front());
      for (const std::size_t dimension : group) survey_.leaders[dimension] = group.front();
    }
    return std::move(survey_);
  }

 private:
  Recording& first() { return survey_.recordings.front(); }

  Index base_of(const Group& group) const { return std::max<Index>(1, base_[group.front()]); }

  static Lengths with(Lengths lengths, const Group& group, Index length) {
    for (const std::size_t dimension : group) lengths[dimension] = length;
    return lengths;
  }

  /// Finds which of a group's dimensions must agree.
  void split(const Group& group) {
    for (const Group& part : parts_of(group, axes_)) {
      if (!try_lengths(with(base_, part, 2 * base_of(group)))) continue;
      Group rest;
      std::set_difference(group.begin(), group.end(), part.begin(), part.end(),
                          std::back_inserter(rest));
      split(part);
      return split(rest);
    }
    groups_.push_back(group);
  }

  /// Where a length does not suit, that multiple of the first length may.
  void vary() {
    for (std::size_t round = 0; round < varied_lengths.size() && !groups_.empty(); ++round) {
      Lengths lengths = base_;
      const auto chosen = [&](std::size_t g) {
        return varied_lengths[(round + g) % varied_lengths.size()] +
               static_cast<Index>(g / varied_lengths.size());
      };
      for (std::size_t g = 0; g < groups_.size(); ++g) {
        lengths = with(std::move(lengths), groups_[g], chosen(g));
      }
      if (try_lengths(lengths)) continue;
      // Each on its own, so that one which is particular does not hold the others to multiples.
      for (std::size_t g = 0; g < groups_.size(); ++g) {
        if (groups_.size() > 1 && try_lengths(with(base_, groups_[g], chosen(g)))) continue;
        try_lengths(with(base_, groups_[g], chosen(g) * base_of(groups_[g])));
      }
    }
    for (const Group& group : groups_) {
      if (try_lengths(with(base_, group, huge_length))) continue;
      try_lengths(with(base_, group, (huge_length / base_of(group) + 1) * base_of(group)));
    }
  }

  void require_variety(std::size_t dimension) const {
    constexpr std::size_t fewest_lengths = 3;
    std::set<Index> seen;
    for (const Recording& recording : survey_.recordings) {
      seen.insert(recording.findings.lengths[dimension]);
    }
    if (seen.size() >= fewest_lengths) return;
    refuse("compile: axis {} of the feed '{}' is free, but the function fails at most lengths: {}",
           axes_[dimension], feed_names_[dimension], last_failure_);
  }

  /// False if the function does not take these lengths.
  bool try_lengths(const Lengths& lengths) {
    for (const Recording& recording : survey_.recordings) {
      if (recording.findings.lengths == lengths) return true;
    }
    std::optional<Recording> other;
    try {
      other = record(function_, {.given = lengths, .others = lengths.back()});
    } catch (const std::exception& error) {
      last_failure_ = error.what();
      return false;
    }
    merge(*other);
    survey_.recordings.push_back(std::move(*other));
    return true;
  }

  /// Gives each constant that was made inside its value, and returns all that was set aside.
  static std::vector<Tensor> compute_constants(Recording& recording, bool has_firsts = true) {
    std::vector<Tensor> values;
    if (has_firsts) values = recording.findings.compute_aside();
    for (RecordedCall& call : recording.calls) {
      if (call.role != Role::constant || call.outside.has_value()) continue;
      if (values.empty()) values = recording.findings.compute_aside();
      call.outside = values[call.aside];
    }
    recording.findings.aside.reset();
    return values;
  }

  static bool are_equal(const Tensor& a, const Tensor& b) {
    if (TensorAccess::node(a) == TensorAccess::node(b)) return true;
    return a.dtype() == b.dtype() && a.shape() == b.shape() && a.to_bytes() == b.to_bytes();
  }

  void merge(Recording& other) {
    const auto refuse_call = [&](std::size_t i, std::string_view problem) {
      const auto& calls = i < first().calls.size() ? first().calls : other.calls;
      refuse(
          "compile: call {} of the function, {}, {} when the free dimensions are {} and not {}; "
          "fix their lengths, or write the function as a job",
          i + 1, calls[i].name, problem, fmt::join(other.findings.lengths, ", "),
          fmt::join(base_, ", "));
    };
    for (std::size_t i = 0; i < std::max(first().calls.size(), other.calls.size()); ++i) {
      if (i >= first().calls.size() || i >= other.calls.size() ||
          !merge_call(first().calls[i], other.calls[i])) {
        refuse_call(i, "is not the same");
      }
    }
    compute_constants(other, false);
    for (std::size_t i = 0; i < other.calls.size(); ++i) {
      const Tensor constant = std::exchange(other.calls[i].outside, {});
      if (constant.has_value() && !are_equal(constant, first().calls[i].outside)) {
        refuse_call(i, "holds other elements");
      }
    }
    // A length of 1 can vanish in a squeeze, which says nothing about the others.
    const Lengths& lengths = other.findings.lengths;
    if (std::count(lengths.begin(), lengths.end(), 1) == 0) {
      generalise(first().findings, other.findings, "compile");
    }
  }

  static bool merge_call(RecordedCall& call, const RecordedCall& other) {
    if (call.pattern != other.pattern || call.results != other.results) return false;
    for (std::size_t i = 0; i < call.tensors.size(); ++i) {
      const std::vector<ValueNumber>& theirs = other.tensors[i];
      std::erase_if(call.tensors[i], [&theirs](ValueNumber value) {
        return std::find(theirs.begin(), theirs.end(), value) == theirs.end();
      });
      if (call.tensors[i].empty()) return false;
    }
    return true;
  }

  const std::function<void()>& function_;
  Survey survey_;
  Lengths base_;
  /// Of each free dimension.
  std::vector<std::size_t> axes_;
  std::vector<std::string> feed_names_;
  std::vector<Group> groups_;
  std::string last_failure_;
};

}  // namespace

Survey survey(const std::function<void()>& function, const CompileOptions& options) {
  return Surveyor(function, options).finish();
}

}  // namespace tegula::exec
