#include <list>
#include <map>

#include "base/fail.hpp"
#include "exec/confined_job.hpp"
#include "exec/declarations.hpp"
#include "exec/probe.hpp"
#include "exec/seeds.hpp"
#include "exec/syntax_walk.hpp"
#include "graph/build.hpp"
#include "job/checker.hpp"
#include "job/expression_parser.hpp"
#include "job/parser.hpp"
#include "job/text.hpp"
#include "job/values.hpp"

// Makes a job self-contained.

namespace tegula::exec {
namespace {

using job::Expression;
using job::ExpressionKind;

bool is_fixed(const Expression& argument) {
  bool fixed = true;
  for_each_part(argument, [&fixed](const Expression& part) {
    fixed = fixed && part.kind != ExpressionKind::name && part.kind != ExpressionKind::call;
  });
  return fixed;
}

Expression load_named(Expression name) {
  const job::Position position = name.position;
  return {.kind = ExpressionKind::call,
          .position = position,
          .operands = {job::constant_at(position, std::string(constants_file)), std::move(name)},
          .name = "load",
          .keywords = {"name"},
          .function = &job::table_function("load")};
}

/// One `load` in the job's text. Its constants are named after it, and after the values of those
/// of its arguments that can differ from one call to the next.
struct LoadSite {
  std::string name;
  std::vector<std::string> keywords;
  std::vector<bool> is_fixed{};
  /// Takes its place during probes.
  Function stand_in{};

  std::string key(const std::vector<Dynamic>& arguments) const {
    std::string text = name;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!is_fixed[i]) text += ":" + job::text_of(arguments[i]);
    }
    return text;
  }

  /// The same as an expression.
  Expression key(const Expression& call) const {
    const auto piece = [&](std::string text) { return job::constant_at(call.position, text); };
    Expression text{ExpressionKind::text, call.position, {piece(name)}};
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      if (is_fixed[i]) continue;
      text.operands.push_back(piece(":"));
      text.operands.push_back(
          {ExpressionKind::field, call.position, {call.operands[i], piece("")}});
    }
    return text.operands.size() == 1 ? piece(name) : text;
  }

  Tensor load(std::vector<Dynamic> arguments) const {
    const std::size_t positional = arguments.size() - keywords.size();
    Keywords named;
    for (const std::string& keyword : keywords) {
      named.emplace_back(keyword, arguments[positional + named.size()]);
    }
    arguments.resize(positional);
    return *job::table_function("load").call(std::move(arguments), std::move(named)).as<Tensor>();
  }
};

class JobCompiler {
 public:
  JobCompiler(job::Program program, const CompileOptions& options)
      : program_(std::move(program)), options_(options) {
    job::check(program_, {options.params.begin(), options.params.end()});
    fix_seeds(program_);
    for_each_expression(program_.body, [this](Expression& call) {
      if (is_call_of(call, "load")) watch_load(call);
    });
    confine(program_);
  }

  Definition define() && {
    const std::string source = program_.source.file_name();
    wait_for_effects();
    Findings findings;
    std::optional<Declarations> declared = declarations_of(program_);
    try_usual_lengths(options_, [&](const ProbeLengths& lengths) {
      findings = probe(declared ? declared->inputs : program_, lengths);
    });
    if (declared) findings.signature.targets = std::move(declared->targets);
    require_sound(findings, options_, source);
    std::vector<Variable> variables = findings.make_variables(keep_loaded(findings));
    if (!declared && !findings.lengths.empty()) probe_other_lengths(findings);

    for_each_expression(program_.body, [](Expression& call) {
      if (is_call_of(call, "variable")) load_first_value(call);
    });
    std::map<std::string, Tensor> constants;
    for_each_expression(program_.body, [&](Expression& call) {
      const auto site = site_of_.find(call.function);
      if (site == site_of_.end()) return;
      constants.merge(constants_[site->second->name]);
      call = load_named(site->second->key(call));
    });
    confine(program_);
    return {std::make_shared<job::Program>(std::move(program_)), std::move(findings.signature),
            std::move(constants), std::move(variables)};
  }

 private:
  struct Loaded {
    std::string site;
    Tensor value;
    std::size_t position;
  };

  void watch_load(Expression& call) {
    LoadSite& site = sites_.emplace_back(
        LoadSite{fmt::format("load{}", sites_.size()), std::exchange(call.keywords, {})});
    for (const Expression& argument : call.operands) site.is_fixed.push_back(is_fixed(argument));
    site.stand_in.parameters = {{"arguments", std::nullopt, true}};
    site.stand_in.body = [this, &site](const Function& /*self*/, std::span<Dynamic> arguments) {
      return Dynamic(load_at(site, std::move(arguments[0].as<Sequence>()->items)));
    };
    call.function = &site.stand_in;
    site_of_.emplace(call.function, &site);
  }

  Tensor load_at(const LoadSite& site, std::vector<Dynamic> arguments) {
    const std::string key = site.key(arguments);
    const auto& known = constants_[site.name];
    if (const auto found = known.find(key); found != known.end()) return found->second;
    if (!loaded_.contains(key)) {
      const Tensor value = site.load(std::move(arguments));
      loaded_.emplace(key, Loaded{site.name, value, probe_->set_aside(value)});
    }
    return loaded_.at(key).value;
  }

  Findings probe(const job::Program& program, const ProbeLengths& lengths) {
    Probe pass(lengths);
    probe_ = &pass;
    loaded_.clear();
    return pass.examine([&program] { make_calls(program); });
  }

  /// Makes constants of what the last probe loaded, and gives all that it set aside.
  std::vector<Tensor> keep_loaded(const Findings& findings) {
    std::vector<Tensor> values = findings.compute_aside();
    for (const auto& [key, loaded] : loaded_) {
      constants_[loaded.site].emplace(key, stored(values[loaded.position]));
    }
    loaded_.clear();
    return values;
  }

  /// Shows which axes of the targets are free. If no other lengths suit, any of them may be.
  void probe_other_lengths(Findings& findings) {
    int probes_left = 2;
    for (const Index factor : {2, 10, 3, 4}) {
      std::vector<Index> lengths = findings.lengths;
      for (Index& length : lengths) length = std::max<Index>(length, 1) * factor;
      std::optional<Findings> other;
      try {
        other = probe(program_, {.given = lengths, .others = lengths.back()});
      } catch (const Error&) {
        continue;
      }
      generalise(findings, *other, program_.source.file_name());
      if (!loaded_.empty()) keep_loaded(*other);
      if (--probes_left == 0) return;
    }
    if (probes_left < 2) return;
    for (Port& port : findings.signature.targets) port.shape.assign(port.shape.size(), -1);
  }

  static void load_first_value(Expression& call) {
    Expression key = job::constant_at(call.position, std::string(variable_prefix));
    const Expression& name = *argument_for(call, "name");
    if (const auto* text = name.constant.as<std::string>()) {
      key.constant = variable_prefix + *text;
    } else {
      key = binary(job::Operator::add, std::move(key), name);
    }
    *argument_for(call, "first") = load_named(std::move(key));
  }

  job::Program program_;
  const CompileOptions& options_;
  std::list<LoadSite> sites_;
  std::map<const Function*, const LoadSite*> site_of_;
  /// By site, then by key.
  std::map<std::string, std::map<std::string, Tensor>> constants_;
  /// By key: what the probe under way has loaded.
  std::map<std::string, Loaded> loaded_;
  Probe* probe_ = nullptr;
};

}  // namespace

Definition define_from_job(std::string_view text, std::string_view file_name,
                           const CompileOptions& options) {
  return JobCompiler(job::parse(text, file_name), options).define();
}

}  // namespace tegula::exec
