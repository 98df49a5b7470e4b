#include <tegula/parameter.hpp>

#include <atomic>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>

#include "base/fail.hpp"
#include "exec/compilation.hpp"

namespace tegula::nn {
namespace {

/// An executable tells its variables apart by name, and may use the parameters of several models.
std::string unique_name() {
  static std::atomic<Index> count{0};
  return fmt::format("parameter{}", count++);
}

void require_shape(std::string_view call, const Shape& shape, const Tensor& x) {
  if (x.shape() == shape) return;
  refuse("{}: the parameter has the shape {}, not {}", call, to_string(shape),
         to_string(x.shape()));
}

}  // namespace

struct Parameter::Shared {
  Variable variable;
  Initializer initializer{};
  bool trains = false;
  Tensor gradient{};
  std::map<std::string, Variable> state{};
};

Parameter::Parameter(Tensor first, ParameterOptions options) {
  if (exec::Compilation::current() != nullptr) {
    refuse("Parameter: make models and their parameters before compile, not inside it");
  }
  shared_ = std::make_shared<Shared>(Shared{Variable(unique_name(), std::move(first))});
  set_trains(options.trains);
}

Parameter::Parameter(Initializer initializer, ParameterOptions options)
    : Parameter(initializer(std::nullopt), options) {
  shared_->initializer = std::move(initializer);
}

Parameter::Shared& Parameter::shared() const {
  if (!shared_) refuse("Parameter: this one is left out, and has no value");
  return *shared_;
}

const Variable& Parameter::variable() const { return shared().variable; }

void Parameter::assign(Tensor value) const {
  if (value.shape() != shape() || value.dtype() != dtype()) {
    refuse("assign: the parameter holds {}, not {}", exec::type_text(dtype(), shape()),
           exec::type_text(value.dtype(), value.shape()));
  }
  variable().assign(std::move(value));
}

void Parameter::initialize(std::uint64_t seed) const {
  if (shared().initializer) assign(shared().initializer(seed));
}

bool Parameter::trains() const { return shared().trains; }

void Parameter::set_trains(bool trains) const {
  if (trains && !is_floating(dtype())) {
    refuse("Parameter: only floating types can train, not {}", name_of(dtype()));
  }
  shared().trains = trains;
}

bool Parameter::has_gradient() const { return shared().gradient.has_value(); }

Tensor Parameter::gradient() const {
  return has_gradient() ? shared().gradient : zeros(shape(), {dtype()});
}

void Parameter::add_gradient(Tensor gradient) const {
  exec::require_no_compilation("add_gradient");
  require_shape("add_gradient", shape(), gradient);
  gradient = asarray(std::move(gradient), {dtype()});
  Tensor& sum = shared().gradient;
  sum = exec::stored(sum.has_value() ? sum + std::move(gradient) : std::move(gradient));
}

void Parameter::zero_gradient() const { shared().gradient = Tensor(); }

const std::map<std::string, Variable>& Parameter::state() const { return shared().state; }

const Variable& Parameter::add_state(const std::string& name, Tensor first) const {
  Variable entry(variable().name() + ':' + name, std::move(first));
  return shared().state.insert_or_assign(name, std::move(entry)).first->second;
}

void Parameter::clear_state() const { shared().state.clear(); }

}  // namespace tegula::nn
