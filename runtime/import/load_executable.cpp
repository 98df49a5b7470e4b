#include <fmt/format.h>

#include <algorithm>

#include <tegula/executable.hpp>

#include "base/fail.hpp"
#include "exec/array_file.hpp"
#include "exec/confined_job.hpp"
#include "exec/executable_state.hpp"
#include "exec/package.hpp"
#include "exec/probe.hpp"
#include "graph/build.hpp"
#include "import/format.hpp"
#include "import/job_writer.hpp"
#include "import/op_table.hpp"
#include "import/pattern.hpp"
#include "io/quoting.hpp"
#include "ops/host_data.hpp"

namespace tegula {
namespace import {
namespace {

using Examples = std::map<std::string, Shape>;

bool is_free(const Dimension& axis) { return axis.length == -1; }

void require_supported(const Model& model) {
  const std::vector<std::string> lacks = unsupported_in(model);
  if (lacks.empty()) return;
  refuse("{}: the model uses what is not supported: {}", model.path, fmt::join(lacks, ", "));
}

/// An example tells the count of axes of an input that has no declared shape.
void take_examples(Model& model, const Examples& examples) {
  const std::vector<std::string> known = exec::names_of(model.inputs);
  for (const auto& example : examples) {
    if (exec::find_named(model.inputs, example.first) != nullptr) continue;
    refuse("{}: there is no feed '{}'{}", model.path, example.first,
           suggestion(example.first, {known.begin(), known.end()}));
  }
  for (ModelPort& port : model.inputs) {
    const auto example = examples.find(port.name);
    if (example != examples.end() && !port.shape) port.shape.emplace(example->second.size());
    if (!port.shape) {
      refuse("{}: the input {} has no declared shape; give one with --shape or example_shapes",
             model.path, io::quoted(port.name));
    }
    const Port feed = port_of(port);
    if (example != examples.end() && !exec::fits(feed, feed.dtype, example->second)) {
      refuse("{}: the feed {} has the shape {}, which {} does not fit", model.path,
             io::quoted(port.name), to_string(feed.shape), to_string(example->second));
    }
  }
}

void make_weights_variables(Model& model) {
  for (auto next = model.constants.begin(); next != model.constants.end();) {
    const auto named = next++;
    const Constant& value = named->second;
    if (value.is_weight && is_floating(value.dtype) && value.size() > 0) {
      model.variables.insert(model.constants.extract(named));
    }
  }
}

/// Hands constants to the ranks, with no copy on the way.
class ConstantLoader {
 public:
  Tensor load(Constant value) {
    if (value.held) {
      const HostBlock whole{manager_rank, reinterpret_cast<Index>(value.held->data()),
                            Shape(value.shape.size()), value.shape};
      return gather_blocks(value.shape, value.dtype, {whole}, std::move(value.held));
    }
    const io::Extent extent{value.offset, value.offset + value.byte_count()};
    return files_.try_emplace(value.file, value.file)
        .first->second.load(
            {.layout{.extent = extent, .dtype = value.dtype}, .shape = value.shape});
  }

 private:
  std::map<std::string, exec::ArrayFile> files_;
};

WrittenJob job_of(const Model& model) {
  return write_job(model, [&model](const Node& node) {
    const OpEntry* entry = find_op(model.format, node.op, node.version);
    return entry != nullptr && node.attributes.empty() ? entry->call : std::string_view();
  });
}

std::vector<TensorType> types_to_try(const Model& model, const exec::ProbeLengths& lengths) {
  std::vector<TensorType> types;
  for (const ModelPort& port : model.inputs) {
    TensorType& type = types.emplace_back(TensorType{{}, *port.dtype});
    for (const Dimension& axis : *port.shape) {
      const Index length = std::max(lengths.others, axis.least);
      type.shape.push_back(!is_free(axis)  ? axis.length
                           : axis.most < 0 ? length
                                           : std::min(length, axis.most));
    }
    if (!port.allowed_shapes.empty()) type.shape = port.allowed_shapes.front();
    if (lengths.examples.contains(port.name)) type.shape = lengths.examples.at(port.name);
  }
  return types;
}

/// The targets' types at the first of the usual lengths that suits.
std::optional<std::vector<TensorType>> try_model(const Model& model,
                                                 const exec::Definition& definition,
                                                 const Examples& examples, bool is_fixed) {
  std::exception_ptr first;
  for (const Index length : exec::usual_lengths) {
    try {
      return exec::try_types(definition,
                             types_to_try(model, {.others = length, .examples = examples}));
    } catch (const Error&) {
      if (is_fixed) throw;
      if (!first) first = std::current_exception();
    }
  }
  std::rethrow_exception(first);
}

/// With fixed inputs the model is tried, which shows its faults early and its outputs exactly.
/// Otherwise its word is taken, as far as it gives one. False if no output has changed.
bool settle_outputs(Model& model, const exec::Definition& definition, const Examples& examples) {
  const bool is_fixed = std::all_of(model.inputs.begin(), model.inputs.end(), [](const auto& port) {
    return std::none_of(port.shape->begin(), port.shape->end(), is_free);
  });
  const auto is_declared = [](const ModelPort& port) { return port.dtype && port.shape; };
  if (!is_fixed && std::all_of(model.outputs.begin(), model.outputs.end(), is_declared)) {
    return false;
  }
  const auto found = try_model(model, definition, examples, is_fixed);
  bool has_changed = false;
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    ModelPort& port = model.outputs[i];
    const std::optional<Port> before = is_declared(port) ? port_of(port) : std::optional<Port>();
    if (!found && !port.dtype) {
      refuse("{}: the output {} has no declared type", model.path, io::quoted(port.name));
    }
    if (!port.dtype) port.dtype = (*found)[i].dtype;
    if (found && is_fixed) {
      port.shape.emplace();
      for (const Index length : (*found)[i].shape) port.shape->push_back({length});
    }
    if (!port.shape) port.shape.emplace(found ? (*found)[i].shape.size() : 1);
    has_changed = has_changed || before != port_of(port);
  }
  return has_changed;
}

exec::Definition define_from_model(Model model, const CompileOptions& options) {
  if (!options.params.empty()) refuse("{}: only a job has params", model.path);
  require_supported(model);
  take_examples(model, options.example_shapes);
  drop_unused(model);
  if (options.trainable) make_weights_variables(model);
  if (options.options.optimization != 0) apply_patterns(model);

  const WrittenJob job = job_of(model);
  exec::Definition definition{exec::parse_confined(job.text, model.path)};
  ConstantLoader loader;
  const auto take = [&loader](Constant& value) {
    // The job may be written again, and looks into small values then.
    Constant taken = value;
    if (value.size() > most_small_elements) value.held.reset();
    return loader.load(std::move(taken));
  };
  for (const auto& named : job.constants) {
    definition.constants.emplace(named.first, exec::stored(take(model.constants.at(named.second))));
  }
  for (const auto& named : job.variables) {
    definition.variables.emplace_back(named.first, take(model.variables.at(named.second)));
  }
  exec::Signature& signature = definition.signature;
  for (const ModelPort& port : model.inputs) signature.feeds.push_back(port_of(port));
  for (const ModelPort& port : model.outputs) signature.targets.push_back({port.name});
  if (settle_outputs(model, definition, options.example_shapes)) {
    definition.program = exec::parse_confined(job_of(model).text, model.path);
  }
  std::transform(model.outputs.begin(), model.outputs.end(), signature.targets.begin(), port_of);
  return definition;
}

}  // namespace
}  // namespace import

Executable load_executable(const std::string& path, const CompileOptions& options) {
  exec::require_no_compilation("load_executable");
  exec::require_valid(options.options);
  wait_for_effects();
  if (const import::Format* format = import::format_of(path)) {
    return ExecutableAccess::make(
        import::define_from_model(import::read_model(*format, path), options), options.options);
  }
  if (options.trainable) refuse("{}: only an imported model can be made trainable", path);
  if (exec::names_package(path)) return exec::load_package(path, options);
  return ExecutableAccess::make(exec::define_from_job(exec::read_job_file(path), path, options),
                                options.options);
}

}  // namespace tegula
