#include "exec/recording.hpp"

#include <map>

#include "base/fail.hpp"
#include "exec/late_updates.hpp"
#include "graph/call.hpp"
#include "job/values.hpp"
#include "job/writer.hpp"
#include "ops/other_keywords.hpp"

namespace tegula::exec {
namespace {

std::string quoted(const std::string& text) { return job::write_literal(text); }

/// A number is never left out, since it may equal its default at one length only.
bool can_be_left_out(const Dynamic& argument, const Parameter& parameter) {
  if (!parameter.fallback || argument.index() != parameter.fallback->index()) return false;
  if (argument.as<Index>() != nullptr || argument.as<double>() != nullptr) return false;
  return job::write_literal(argument) == job::write_literal(*parameter.fallback);
}

class Recorder final : public Probe, public CallListener {
 public:
  using Probe::Probe;

  Recording record(const std::function<void()>& function) {
    recording_.findings = examine([&] {
      const Listening listening(this);
      LateUpdates late;
      function();
      late.flush();
      handles_.clear();
    });
    return std::move(recording_);
  }

  Tensor feed(const Port& port) override {
    Tensor value = Probe::feed(port);
    RecordedCall call{Role::feed, "feed", fmt::format("feed({}, ", quoted(port.name))};
    append(recorded(port.shape), call);
    call.pattern += fmt::format(", dtype=\"{}\")", name_of(port.dtype));
    add(std::move(call), value);
    return value;
  }

  Tensor declare(const std::string& name, Tensor first) override {
    Tensor value = Probe::declare(name, std::move(first));
    add({Role::variable, "variable",
         fmt::format("variable({}, load(\"{}\", name={}))", quoted(name), constants_file,
                     quoted(variable_prefix + name))},
        value);
    return value;
  }

  void target(const std::string& name, Tensor x) override {
    add_output("target", name, x);
    Probe::target(name, std::move(x));
  }

  void update(const std::string& name, Tensor x) override {
    add_output("update", name, x);
    Probe::update(name, std::move(x));
  }

 private:
  void made(const Tensor& /*value*/) override {}

  void heard(std::string_view name, std::vector<Dynamic> arguments,
             const Dynamic& result) override {
    // Without an entry its results are like any that we did not see being made.
    const Function* function = find_function(name);
    if (function == nullptr || name == "load") return;
    ensure(arguments.size() == function->parameters.size(), "a call reports every argument");
    RecordedCall call{Role::step, function->name};
    if (name == "getitem") {
      append_subscript(arguments[0], arguments[1], call);
    } else {
      append_call(*function, arguments, call);
    }
    add(std::move(call), result);
  }

  void append_subscript(const Dynamic& owner, const Dynamic& key, RecordedCall& call) {
    append(owner, call);
    call.pattern += '[';
    const auto* items = key.as<Sequence>();
    if (items != nullptr && items->is_tuple && !items->items.empty()) {
      append_items(*items, call);
    } else {
      append(key, call);
    }
    call.pattern += ']';
  }

  void append_call(const Function& function, const std::vector<Dynamic>& arguments,
                   RecordedCall& call) {
    call.pattern = function.name + "(";
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Parameter& parameter = function.parameters[i];
      const Dynamic& argument = arguments[i];
      const bool needs_seed = parameter.name == "seed" && argument.as<None>() != nullptr;
      const Sequence* rest = parameter.takes_rest ? argument.as<Sequence>() : nullptr;
      if (!needs_seed && can_be_left_out(argument, parameter)) continue;
      if (rest != nullptr && rest->items.empty()) continue;
      if (rest != nullptr && takes_other_keywords(parameter)) {
        append_keywords(*rest, call);
        continue;
      }
      if (call.pattern.back() != '(') call.pattern += call.pattern.back() == ',' ? " " : ", ";
      if (parameter.fallback) call.pattern += parameter.name + "=";
      if (needs_seed) {
        call.pattern += seed_hole;
      } else if (rest != nullptr) {
        append_items(*rest, call);
      } else {
        append(argument, call);
      }
    }
    call.pattern += ')';
  }

  void append_keywords(const Sequence& pairs, RecordedCall& call) {
    for (const Dynamic& item : pairs.items) {
      const std::vector<Dynamic>& pair = item.as<Sequence>()->items;
      if (!call.pattern.ends_with('(') && !call.pattern.ends_with(',')) call.pattern += ',';
      call.pattern += " " + *pair[0].as<std::string>() + "=";
      append(pair[1], call);
    }
  }

  void append_items(const Sequence& sequence, RecordedCall& call) {
    for (const Dynamic& item : sequence.items) {
      if (&item != sequence.items.data()) call.pattern += ", ";
      append(item, call);
    }
    if (sequence.is_tuple && sequence.items.size() == 1) call.pattern += ',';
  }

  void append(const Dynamic& value, RecordedCall& call) {
    if (const auto* tensor = value.as<Tensor>()) {
      call.tensors.push_back(numbers_of(*tensor));
      call.pattern += tensor_hole;
    } else if (value.as<Index>() != nullptr || value.as<double>() != nullptr) {
      call.numbers.push_back(value);
      call.pattern += number_hole;
    } else if (const auto* sequence = value.as<Sequence>()) {
      call.pattern += sequence->is_tuple ? '(' : '[';
      append_items(*sequence, call);
      call.pattern += sequence->is_tuple ? ')' : ']';
    } else if (const auto* slice = value.as<SliceLiteral>()) {
      if (slice->start) append(*slice->start, call);
      call.pattern += ':';
      if (slice->stop) append(*slice->stop, call);
      if (slice->step) call.pattern += ':';
      if (slice->step) append(*slice->step, call);
    } else {
      call.pattern += job::write_literal(value);
    }
  }

  void add_output(const char* function, const std::string& name, const Tensor& x) {
    RecordedCall call{Role::output, function, fmt::format("{}({}, ", function, quoted(name))};
    append(x, call);
    call.pattern += ')';
    add(std::move(call), None{});
  }

  void add(RecordedCall call, const Dynamic& result) {
    const auto* tuple = result.as<Sequence>();
    call.gives_tuple = tuple != nullptr;
    for (const Dynamic& item : tuple != nullptr ? std::span(tuple->items) : std::span(&result, 1)) {
      const auto* tensor = item.as<Tensor>();
      if (tensor == nullptr) continue;
      call.results.push_back(recording_.values.size());
      numbers_[key_of(*tensor)].push_back(recording_.values.size());
      recording_.values.push_back(type_of(*tensor));
      handles_.push_back(*tensor);
    }
    recording_.calls.push_back(std::move(call));
  }

  /// A tensor that no call has given is a constant.
  const std::vector<ValueNumber>& numbers_of(const Tensor& tensor) {
    if (const auto found = numbers_.find(key_of(tensor)); found != numbers_.end()) {
      return found->second;
    }
    if (depends_on_feeds(tensor, true)) {
      refuse("compile: no function of the job language makes the op '{}', so it cannot be compiled",
             step_of(tensor).op->name);
    }
    if (tensor.dtype() == DType::object) refuse("compile: an object cannot be a constant");
    RecordedCall call{Role::constant, "constant"};
    if (is_made_inside(tensor)) {
      call.aside = set_aside(tensor);
    } else {
      call.outside = tensor;
    }
    add(std::move(call), tensor);
    return numbers_.at(key_of(tensor));
  }

  Recording recording_;
  std::map<HandleKey, std::vector<ValueNumber>> numbers_;
  /// They keep the keys apart.
  std::vector<Tensor> handles_;
};

}  // namespace

Recording record(const std::function<void()>& function, const ProbeLengths& lengths) {
  return Recorder(lengths).record(function);
}

}  // namespace tegula::exec
