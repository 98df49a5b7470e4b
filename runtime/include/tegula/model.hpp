#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <tegula/context.hpp>

// A model is a copyable class that names its members and says what it computes:
//
//   struct Mlp : nn::Model {
//     nn::Linear hidden{784, 512}, output{512, 10};
//     void declare(nn::Members& members) override {
//       members.add("hidden", hidden);
//       members.add("output", output);
//     }
//     Tensor process(Tensor x) const override { return output(relu(hidden(x))); }
//   };
//
//   Mlp model;
//   Mlp processor = nn::reify(model, {nn::Graph(), nn::Mode::training});
//   processor.graph().backward(cross_entropy(processor(images), labels));

namespace tegula::nn {

class Model;

/// Hears a model's own parameters and sub-models.
class Members {
 public:
  virtual void add(const std::string& name, const Parameter& parameter) = 0;
  /// An empty name lists the sub-model's members as the model's own.
  virtual void add(const std::string& name, Model& model) = 0;
  /// Names them `name.0`, `name.1`, …; with an empty name, `0`, `1`, ….
  template <class Member>
  void add(const std::string& name, std::vector<Member>& list) {
    const std::string prefix = name.empty() ? name : name + '.';
    for (std::size_t i = 0; i < list.size(); ++i) add(prefix + std::to_string(i), list[i]);
  }

 protected:
  ~Members() = default;
};

struct VisitOptions {
  bool submodels{true};  ///< False leaves out the parameters of sub-models.
};

/// A tree of sub-models and named parameters. A copy shares the parameters, so a parameter or a
/// layer is shared by holding a copy of it.
class Model {
 public:
  virtual ~Model() = default;

  /// Whether it came from `reify`.
  bool is_processor() const { return context_.has_value(); }
  /// These two are errors unless it is a processor.
  const Graph& graph() const;
  Mode mode() const;

  /// Runs a processor. A feed-forward layer gives one output for each input, and a recurrent one
  /// reads the inputs as a sequence.
  std::vector<Tensor> forward(std::vector<Tensor> inputs) const;
  std::vector<Tensor> forward(std::initializer_list<Tensor> inputs) const;
  /// The same for one input and one output.
  Tensor forward(Tensor x) const;
  Tensor operator()(Tensor x) const { return forward(std::move(x)); }

  /// Each parameter once, buffers included, under the first of its dotted names: a model's own
  /// before those of its sub-models, as in PyTorch.
  std::vector<NamedParameter> parameters(VisitOptions options = {}) const;
  void visit_parameters(const std::function<void(const std::string&, const Parameter&)>& visit,
                        VisitOptions options = {}) const;
  /// Visits this model, whose name is empty, and then every sub-model.
  void visit_models(const std::function<void(const std::string&, const Model&)>& visit) const;
  /// The number of elements in `parameters()`.
  Index parameter_count() const;

  /// Draws every parameter's first value again, from `seed` and its place in `parameters()`.
  void initialize(std::uint64_t seed) const;
  void zero_gradients() const;
  void clear_optimizer_state() const;

  /// All of `parameters()` in one vector: float64 if any of them is, and otherwise float32.
  Tensor dump_parameters() const;
  /// The reverse. A vector of another length is an error.
  void load_parameters(const Tensor& vector) const;

  /// The values as PyTorch's `state_dict` has them: a shared parameter under each of its names.
  std::map<std::string, Tensor> weights() const;
  /// Takes such values, where one name is enough for a shared parameter, and converts floating
  /// types. An unknown name, a missing one or a wrong shape is an error that changes no weight.
  void set_weights(const std::map<std::string, Tensor>& weights) const;
  /// The same, to and from a safetensors file. It appears whole or not at all.
  void save_weights(const std::string& path) const;
  void load_weights(const std::string& path) const;

 protected:
  Model() = default;
  Model(const Model&) = default;
  Model(Model&&) = default;
  Model& operator=(const Model&) = default;
  Model& operator=(Model&&) = default;

  /// Names the parameters and sub-models. Sub-models must be held by value.
  virtual void declare(Members& /*members*/) {}
  /// The init hook. `reify` runs it on the new processor, after those of its sub-models.
  virtual void init() {}
  /// What a feed-forward model makes of one input. Override this or `process_all`.
  virtual Tensor process(Tensor x) const;
  /// What `forward` gives. By default it is `process` of each input.
  virtual std::vector<Tensor> process_all(std::vector<Tensor> inputs) const;

  /// A parameter's value for a processor to compute with. One that is left out gives no value.
  Tensor read(const Parameter& parameter) const;
  bool is_training() const { return mode() == Mode::training; }

 private:
  friend struct ModelAccess;
  std::optional<Context> context_;
};

namespace detail {
/// Refuses to copy a model as one of its base classes.
void require_whole(const Model& model, const std::type_info& copied_as);
void bind(Model& model, const Context& context);
}  // namespace detail

/// Holds a copy of a model of any class, and acts as that model. A `const Model&` cannot be copied,
/// so a function that keeps or reifies its argument takes one of these.
class AnyModel final : public Model {
 public:
  template <std::derived_from<Model> Held>
  requires(!std::same_as<Held, AnyModel>) AnyModel(const Held& model)
      : Model(model), copy_([](const Model& held) -> std::unique_ptr<Model> {
          return std::make_unique<Held>(static_cast<const Held&>(held));
        }) {
    detail::require_whole(model, typeid(Held));
    held_ = copy_(model);
  }
  AnyModel(const AnyModel& other);
  AnyModel(AnyModel&&) = default;
  AnyModel& operator=(const AnyModel& other);
  AnyModel& operator=(AnyModel&&) = default;
  ~AnyModel() override = default;

  const Model& get() const { return *held_; }
  /// The model as its own class. Another class is an error.
  template <class Held>
  const Held& as() const {
    const auto* held = dynamic_cast<const Held*>(held_.get());
    if (held == nullptr) refuse_class(typeid(Held));
    return *held;
  }

 private:
  void declare(Members& members) override { members.add("", *held_); }
  std::vector<Tensor> process_all(std::vector<Tensor> inputs) const override;
  [[noreturn]] void refuse_class(const std::type_info& wanted) const;

  std::unique_ptr<Model> (*copy_)(const Model&);
  std::unique_ptr<Model> held_;
};

/// A processor: a copy of the model that shares its parameters and can run `forward`. The model
/// itself does not change, so it can have any number of processors.
template <std::derived_from<Model> Kind>
[[nodiscard]] Kind reify(const Kind& model, const Context& context = {}) {
  detail::require_whole(model, typeid(Kind));
  Kind processor(model);
  detail::bind(processor, context);
  return processor;
}

/// `make(0)`, …, `make(count - 1)`.
template <std::invocable<Index> Make>
auto make_models(Index count, Make make) {
  std::vector<std::invoke_result_t<Make, Index>> models;
  for (Index i = 0; i < count; ++i) models.push_back(make(i));
  return models;
}

}  // namespace tegula::nn
