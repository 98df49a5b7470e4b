#include <tegula/model.hpp>

#include <boost/core/demangle.hpp>
#include <set>

#include "base/fail.hpp"
#include "base/split_mix.hpp"
#include "nn/model_tree.hpp"

namespace tegula::nn {
namespace {

/// What one model declares.
class Listing final : public Members {
 public:
  std::vector<NamedParameter> parameters;
  std::vector<std::pair<std::string, Model*>> submodels;

 private:
  void add(const std::string& name, const Parameter& parameter) override {
    if (name.empty()) refuse("declare: a parameter's name is empty");
    if (parameter.has_value()) parameters.push_back({name, parameter});
  }
  void add(const std::string& name, Model& model) override { submodels.emplace_back(name, &model); }
};

std::string class_name(const std::type_info& type) { return boost::core::demangle(type.name()); }

const Model& unwrapped(const Model& model) {
  const auto* any = dynamic_cast<const AnyModel*>(&model);
  return any != nullptr ? any->get() : model;
}

std::string class_name(const Model& model) {
  const Model& held = unwrapped(model);
  return class_name(typeid(held));
}

std::string dotted(const std::string& prefix, const std::string& name) {
  return prefix.empty() || name.empty() ? prefix + name : prefix + '.' + name;
}

}  // namespace

struct ModelAccess {
  /// `declare` is not const for the sake of `bind` alone; it changes nothing itself.
  static Listing members_of(const Model& model) {
    Listing listing;
    const_cast<Model&>(model).declare(listing);
    return listing;
  }

  static void bind(Model& model, const Context& context) {
    model.context_ = context;
    for (const auto& named : members_of(model).submodels) bind(*named.second, context);
    model.init();
  }

  static const Context& context_of(const Model& model, std::string_view call) {
    if (!model.context_) {
      refuse("{}: this {} is not a processor; reify the model, which must declare its sub-models",
             call, class_name(model));
    }
    return *model.context_;
  }
};

namespace {

void collect(const Model& model, const std::string& prefix, VisitOptions options,
             std::vector<NamedParameter>& all) {
  const Listing members = ModelAccess::members_of(model);
  for (const auto& [name, parameter] : members.parameters) {
    all.push_back({dotted(prefix, name), parameter});
  }
  for (const auto& [name, submodel] : members.submodels) {
    if (options.submodels || name.empty()) collect(*submodel, dotted(prefix, name), options, all);
  }
}

void walk(const Model& any, const std::string& path,
          const std::function<void(const std::string&, const Model&)>& visit) {
  const Model& model = unwrapped(any);
  visit(path, model);
  for (const auto& [name, submodel] : ModelAccess::members_of(model).submodels) {
    walk(*submodel, dotted(path, name), visit);
  }
}

}  // namespace

std::vector<NamedParameter> all_names(const Model& model, VisitOptions options) {
  std::vector<NamedParameter> all;
  collect(model, "", options, all);
  std::set<std::string_view> names;
  for (const NamedParameter& named : all) {
    if (names.insert(named.name).second) continue;
    refuse("declare: this {} gives the name '{}' twice", class_name(model), named.name);
  }
  return all;
}

const Graph& Model::graph() const { return ModelAccess::context_of(*this, "graph").graph; }

Mode Model::mode() const { return ModelAccess::context_of(*this, "mode").mode; }

std::vector<Tensor> Model::forward(std::vector<Tensor> inputs) const {
  ModelAccess::context_of(*this, "forward");
  return process_all(std::move(inputs));
}

std::vector<Tensor> Model::forward(std::initializer_list<Tensor> inputs) const {
  return forward(std::vector<Tensor>(inputs));
}

Tensor Model::forward(Tensor x) const {
  std::vector<Tensor> inputs;
  inputs.push_back(std::move(x));
  std::vector<Tensor> outputs = forward(std::move(inputs));
  if (outputs.size() != 1) {
    refuse("forward: this {} gives {} outputs for one input; pass it a list", class_name(*this),
           outputs.size());
  }
  return std::move(outputs.front());
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): overrides move it on.
Tensor Model::process(Tensor /*x*/) const {
  refuse("forward: {} overrides neither process nor process_all", class_name(*this));
}

std::vector<Tensor> Model::process_all(std::vector<Tensor> inputs) const {
  for (Tensor& x : inputs) x = process(std::move(x));
  return inputs;
}

Tensor Model::read(const Parameter& parameter) const {
  const Context& context = ModelAccess::context_of(*this, "forward");
  return parameter.has_value() ? context.graph.read(parameter, context.mode) : Tensor();
}

std::vector<NamedParameter> Model::parameters(VisitOptions options) const {
  std::vector<NamedParameter> distinct;
  std::set<const Variable*> seen;
  for (NamedParameter& named : all_names(*this, options)) {
    if (seen.insert(&named.parameter.variable()).second) distinct.push_back(std::move(named));
  }
  return distinct;
}

void Model::visit_parameters(const std::function<void(const std::string&, const Parameter&)>& visit,
                             VisitOptions options) const {
  for (const auto& [name, parameter] : parameters(options)) visit(name, parameter);
}

void Model::visit_models(const std::function<void(const std::string&, const Model&)>& visit) const {
  walk(*this, "", visit);
}

Index Model::parameter_count() const {
  Index count = 0;
  for (const NamedParameter& named : parameters()) count += element_count(named.parameter.shape());
  return count;
}

void Model::initialize(std::uint64_t seed) const {
  std::uint64_t place = split_mix(seed);
  // Without the two highest bits, these stay clear of the seeds of the session's counter.
  for (const NamedParameter& named : parameters())
    named.parameter.initialize(split_mix(place++) >> 2);
}

void Model::zero_gradients() const {
  for (const NamedParameter& named : parameters()) named.parameter.zero_gradient();
}

void Model::clear_optimizer_state() const {
  for (const NamedParameter& named : parameters()) named.parameter.clear_state();
}

void detail::require_whole(const Model& model, const std::type_info& copied_as) {
  if (typeid(model) == copied_as) return;
  refuse("a {} cannot be copied as a {}; pass it as its own class, or as an AnyModel",
         class_name(model), class_name(copied_as));
}

void detail::bind(Model& model, const Context& context) { ModelAccess::bind(model, context); }

AnyModel::AnyModel(const AnyModel& other)
    : Model(other), copy_(other.copy_), held_(copy_(*other.held_)) {}

AnyModel& AnyModel::operator=(const AnyModel& other) { return *this = AnyModel(other); }

std::vector<Tensor> AnyModel::process_all(std::vector<Tensor> inputs) const {
  return held_->forward(std::move(inputs));
}

void AnyModel::refuse_class(const std::type_info& wanted) const {
  refuse("as: the model is a {}, not a {}", class_name(*held_), class_name(wanted));
}

}  // namespace tegula::nn
