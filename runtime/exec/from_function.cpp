#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "exec/confined_job.hpp"
#include "exec/formula.hpp"
#include "exec/seeds.hpp"
#include "exec/specialisation.hpp"
#include "exec/survey.hpp"
#include "exec/tuning.hpp"
#include "job/writer.hpp"

// Writes the job that makes a C++ function's calls.

namespace tegula::exec {
namespace {

class JobWriter {
 public:
  explicit JobWriter(const Survey& survey)
      : survey_(survey),
        first_(survey.recordings.front()),
        names_(first_.values.size()),
        is_needed_(first_.values.size()) {
    for (const RecordedCall& call : first_.calls) {
      constexpr std::string_view letters = "xvct";  // In the order of `Role`.
      for (const ValueNumber value : call.results) {
        names_[value] = fmt::format("{}{}", letters[static_cast<std::size_t>(call.role)], value);
      }
    }
    find_lengths();
  }

  /// From the last call back, so that those which nothing needs are left out.
  std::string write(std::map<std::string, Tensor>& constants) {
    std::vector<std::string> lines;
    for (std::size_t i = first_.calls.size(); i-- > 0;) {
      const RecordedCall& call = first_.calls[i];
      const bool may_go =
          call.role == Role::constant || (call.role == Role::step && call.name != tuning_function);
      const auto is_needed = [this](ValueNumber value) { return is_needed_[value]; };
      if (may_go && std::none_of(call.results.begin(), call.results.end(), is_needed)) continue;
      if (call.role == Role::constant) {
        const std::string& name = names_[call.results[0]];
        constants.emplace(name, stored(call.outside));
        lines.push_back(fmt::format("{0} = load(\"{1}\", name=\"{0}\")\n", name, constants_file));
      } else {
        lines.push_back(left_side(call) + filled_pattern(i) + "\n" + agreements_[i]);
      }
    }
    return fmt::format("{}", fmt::join(lines.rbegin(), lines.rend(), ""));
  }

 private:
  struct Length {
    Quantity quantity;
    /// The call after which it can be read.
    std::size_t call;
  };

  /// With no axis, the number of elements.
  void add_length(std::size_t call, ValueNumber value, std::optional<std::size_t> axis) {
    Quantity length{
        names_[value] + (axis ? fmt::format(".shape[{}]", *axis) : ".size"), {}, {value}};
    for (const Recording& recording : survey_.recordings) {
      const Shape& shape = recording.values[value].shape;
      if (shape.size() != first_.values[value].shape.size()) return;
      length.values.push_back(axis ? shape[*axis] : element_count(shape));
    }
    const std::vector<Index>& values = length.values;
    const auto is_same = [&values](const Length& known) { return known.quantity.values == values; };
    if (std::equal(values.begin() + 1, values.end(), values.begin()) ||
        std::any_of(lengths_.begin(), lengths_.end(), is_same)) {
      return;
    }
    lengths_.push_back({std::move(length), call});
  }

  /// Dimensions that only varied together were not tried apart, so the job must not take them so.
  void add_agreements(std::size_t call, std::vector<std::string>& free_dimensions) {
    const RecordedCall& feed = first_.calls[call];
    for (std::size_t axis = 0; axis < feed.numbers.size(); ++axis) {
      if (*feed.numbers[axis].as<Index>() != -1) continue;
      const std::size_t leader = survey_.leaders[free_dimensions.size()];
      free_dimensions.push_back(fmt::format("{}.shape[{}]", names_[feed.results[0]], axis));
      if (leader + 1 == free_dimensions.size()) continue;
      agreements_[call] +=
          fmt::format("assert {0} == {1}, f\"the feeds' lengths {{{0}}} and {{{1}}} must agree\"\n",
                      free_dimensions.back(), free_dimensions[leader]);
    }
  }

  void find_lengths() {
    std::vector<std::string> free_dimensions;
    for (std::size_t i = 0; i < first_.calls.size(); ++i) {
      if (first_.calls[i].role == Role::feed) add_agreements(i, free_dimensions);
      for (const ValueNumber value : first_.calls[i].results) {
        for (std::size_t axis = 0; axis < first_.values[value].shape.size(); ++axis) {
          add_length(i, value, axis);
        }
      }
    }
    for (std::size_t i = 0; i < first_.calls.size(); ++i) {
      for (const ValueNumber value : first_.calls[i].results) add_length(i, value, std::nullopt);
    }
  }

  std::string left_side(const RecordedCall& call) const {
    if (call.results.empty()) return "";
    std::vector<std::string_view> names;
    names.reserve(call.results.size());
    for (const ValueNumber value : call.results) names.emplace_back(names_[value]);
    const bool needs_comma = call.gives_tuple && names.size() == 1;
    return fmt::format("{}{} = ", fmt::join(names, ", "), needs_comma ? "," : "");
  }

  std::string filled_pattern(std::size_t position) {
    const RecordedCall& call = first_.calls[position];
    std::string text;
    std::size_t tensors = 0;
    std::size_t numbers = 0;
    for (const char c : call.pattern) {
      if (c == tensor_hole) {
        const ValueNumber value = call.tensors[tensors++].back();
        is_needed_[value] = true;
        text += names_[value];
      } else if (c == number_hole) {
        text += number_text(position, numbers++);
      } else if (c == seed_hole) {
        text += std::to_string(draw_seed());
      } else {
        text += c;
      }
    }
    return text;
  }

  std::optional<Formula> formula_for(std::size_t position, const std::vector<Dynamic>& seen) const {
    std::vector<Quantity> readable;
    for (const Length& length : lengths_) {
      if (length.call < position) readable.push_back(length.quantity);
    }
    std::vector<Index> wholes;
    std::vector<double> reals;
    for (const Dynamic& number : seen) {
      if (const auto* whole = number.as<Index>()) wholes.push_back(*whole);
      if (const auto* real = number.as<double>()) reals.push_back(*real);
    }
    if (reals.empty()) return whole_formula(wholes, readable);
    if (!wholes.empty()) return std::nullopt;
    if (auto exact = real_formula(reals, readable, false)) return exact;
    // As in `x * (1.0F / n)`.
    const std::vector<ValueNumber>& results = first_.calls[position].results;
    const bool is_single = !results.empty() && first_.values[results[0]].dtype == DType::float32;
    return is_single ? real_formula(reals, readable, true) : std::nullopt;
  }

  std::string number_text(std::size_t position, std::size_t hole) {
    std::vector<Dynamic> seen;
    std::vector<std::string> texts;
    for (const Recording& recording : survey_.recordings) {
      seen.push_back(recording.calls[position].numbers[hole]);
      texts.push_back(job::write_literal(seen.back()));
    }
    const auto other = std::find_if(texts.begin(), texts.end(),
                                    [&texts](const std::string& text) { return text != texts[0]; });
    // An unseeded call draws another seed at each probe, and any of them will do.
    if (other == texts.end() || std::all_of(seen.begin(), seen.end(), is_automatic_seed)) {
      return texts[0];
    }
    const std::optional<Formula> formula = formula_for(position, seen);
    if (!formula) {
      refuse(
          "compile: call {} of the function, {}, takes {} when the free dimensions are {}, and "
          "{} when they are {}, by no rule that is known; work the number out with tensors, or "
          "write the function as a job",
          position + 1, first_.calls[position].name, texts[0],
          fmt::join(first_.findings.lengths, ", "), *other,
          fmt::join(survey_.recordings[other - texts.begin()].findings.lengths, ", "));
    }
    for (const ValueNumber value : formula->sources) is_needed_[value] = true;
    return formula->text;
  }

  const Survey& survey_;
  const Recording& first_;
  std::vector<std::string> names_;
  std::vector<bool> is_needed_;
  /// Those that vary, each once.
  std::vector<Length> lengths_;
  /// The assertions that follow a call.
  std::map<std::size_t, std::string> agreements_;
};

}  // namespace

Definition define_from_function(const std::function<void()>& function,
                                const CompileOptions& options) {
  const Survey found = survey(function, options);
  const Recording& first = found.recordings.front();
  Definition definition{.signature = first.findings.signature, .variables = found.variables};
  definition.program = parse_confined(JobWriter(found).write(definition.constants), "function");

  // What the job cannot do as the function did shows now, rather than at the first run.
  std::vector<TensorType> inputs;
  for (const RecordedCall& call : first.calls) {
    if (call.role == Role::feed) inputs.push_back(first.values[call.results[0]]);
  }
  specialise(definition, std::move(inputs), 0, default_device(), {});
  return definition;
}

}  // namespace tegula::exec
