#include <set>

#include <tegula/creation.hpp>
#include <tegula/files.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "exec/array_writer.hpp"
#include "exec/compilation.hpp"
#include "graph/build.hpp"
#include "io/file_versions.hpp"
#include "io/quoting.hpp"
#include "io/safetensors.hpp"
#include "nn/model_tree.hpp"
#include "ops/files/ledger.hpp"

// A model's values, to and from one vector, a map of names, and safetensors.

namespace tegula::nn {
namespace {

using exec::NamedTensors;

struct Replacement {
  Parameter parameter;
  Tensor value;
};

/// Every value has been computed before any parameter changes.
void replace_all(std::vector<Replacement> replacements) {
  for (Replacement& each : replacements) {
    each.value = exec::stored(asarray(std::move(each.value), {each.parameter.dtype()}));
  }
  synchronize();
  for (Replacement& each : replacements) each.parameter.assign(std::move(each.value));
}

void require_known(std::string_view origin, const NamedTensors& weights,
                   const std::vector<NamedParameter>& parameters) {
  std::set<std::string_view> known;
  std::vector<std::string_view> unmatched;
  for (const NamedParameter& named : parameters) {
    known.insert(named.name);
    if (!weights.contains(named.name)) unmatched.push_back(named.name);
  }
  for (const auto& named : weights) {
    if (known.contains(named.first)) continue;
    refuse("{}: the model has no weight {}{}", origin, io::quoted(named.first),
           suggestion(named.first, unmatched));
  }
}

void take_weights(std::string_view origin, const Model& model, const NamedTensors& weights) {
  const std::vector<NamedParameter> parameters = all_names(model);
  require_known(origin, weights, parameters);
  std::vector<Replacement> replacements;
  std::set<const Variable*> given;
  for (const auto& [name, parameter] : parameters) {
    const auto found = weights.find(name);
    if (found == weights.end()) continue;
    const Tensor& value = found->second;
    if (value.shape() != parameter.shape() ||
        is_floating(value.dtype()) != is_floating(parameter.dtype())) {
      refuse("{}: '{}' is {}, but the model's is {}", origin, name,
             exec::type_text(value.dtype(), value.shape()),
             exec::type_text(parameter.dtype(), parameter.shape()));
    }
    given.insert(&parameter.variable());
    replacements.push_back({parameter, value});
  }
  for (const auto& [name, parameter] : parameters) {
    if (given.contains(&parameter.variable())) continue;
    refuse("{}: the weight '{}' is missing", origin, name);
  }
  replace_all(std::move(replacements));
}

}  // namespace

Tensor Model::dump_parameters() const {
  const std::vector<NamedParameter> all = parameters();
  DType dtype = DType::float32;
  for (const NamedParameter& named : all) {
    if (named.parameter.dtype() == DType::float64) dtype = DType::float64;
  }
  if (all.empty()) return zeros({0}, {dtype});
  std::vector<Tensor> parts;
  parts.reserve(all.size());
  for (const NamedParameter& named : all) {
    parts.push_back(reshape(asarray(named.parameter.value(), {dtype}), {-1}));
  }
  return concat(std::move(parts));
}

void Model::load_parameters(const Tensor& vector) const {
  exec::require_no_compilation("load_parameters");
  if (const Shape wanted{parameter_count()}; vector.shape() != wanted) {
    refuse("load_parameters: the model needs a vector of shape {}, not {}", to_string(wanted),
           to_string(vector.shape()));
  }
  std::vector<Replacement> replacements;
  Index end = 0;
  for (const NamedParameter& named : parameters()) {
    const Shape& shape = named.parameter.shape();
    const Index start = std::exchange(end, end + element_count(shape));
    replacements.push_back({named.parameter, reshape(slice(vector, {{start, end}}), shape)});
  }
  replace_all(std::move(replacements));
}

NamedTensors Model::weights() const {
  NamedTensors all;
  for (const auto& [name, parameter] : all_names(*this)) all.emplace(name, parameter.value());
  return all;
}

void Model::set_weights(const NamedTensors& weights) const {
  exec::require_no_compilation("set_weights");
  take_weights("set_weights", *this, weights);
}

void Model::save_weights(const std::string& path) const {
  exec::require_no_compilation("save_weights");
  wait_for_effects();
  io::DraftFile draft(path, "");
  FileLedger::note_save(path);

  exec::write_safetensors(draft.path(), path, weights());
  draft.commit();
}

void Model::load_weights(const std::string& path) const {
  exec::require_no_compilation("load_weights");
  wait_for_effects();
  const std::vector<std::string> names = io::names_in_safetensors(FileLedger::open_to_load(path));
  if (names.empty() && !parameters().empty()) {
    refuse("{}: is not a whole safetensors file, or holds no weights", path);
  }
  NamedTensors loaded;
  for (const std::string& name : names) loaded.emplace(name, load(path, {.name = name}));
  take_weights(path, *this, loaded);
}

}  // namespace tegula::nn
