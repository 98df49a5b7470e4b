#include <tegula/context.hpp>

#include <unordered_map>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/gradients.hpp>

#include "base/fail.hpp"
#include "exec/compilation.hpp"
#include "exec/late_updates.hpp"
#include "exec/seeds.hpp"
#include "graph/call.hpp"
#include "ops/backpropagation.hpp"

namespace tegula::nn {

struct Graph::Shared {
  struct Read {
    Tensor stored;
    Tensor tracked;
  };

  GraphOptions options;
  Index keys_given = 0;
  std::vector<Parameter> parameters{};
  /// By the parameter's storage, which `parameters` keeps alive.
  std::unordered_map<const Variable*, Read> reads{};
};

Graph::Graph() : Graph(GraphOptions{}) {}

Graph::Graph(GraphOptions options) {
  if (options.key.has_value() && !is_integer(options.key.dtype())) {
    refuse("Graph: the key must hold integers, not {}", name_of(options.key.dtype()));
  }
  shared_ = std::make_shared<Shared>(Shared{std::move(options)});
}

Tensor Graph::read(const Parameter& parameter, Mode mode) const {
  Tensor value = exec::LateUpdates::read(parameter.variable());
  if (!parameter.trains() || !shared_->options.tracks.value_or(mode == Mode::training)) {
    return value;
  }
  const auto [entry, is_new] = shared_->reads.try_emplace(&parameter.variable());
  if (is_new) shared_->parameters.push_back(parameter);
  Shared::Read& read = entry->second;
  if (is_new || key_of(read.stored) != key_of(value)) read = {value, track(value)};
  return read.tracked;
}

void Graph::write(const Parameter& buffer, Tensor value) const {
  if (is_tracked(value)) value = stop_gradient(std::move(value));
  if (value.dtype() != buffer.dtype()) value = astype(std::move(value), buffer.dtype());
  exec::LateUpdates::write(buffer.variable(), std::move(value));
}

Tensor Graph::next_key() const {
  Tensor& key = shared_->options.key;
  if (!key.has_value()) {
    if (exec::Compilation::current() != nullptr) {
      refuse(
          "next_key: inside compile, every run would draw the same numbers; give the graph a "
          "key that is fed, or use inference mode");
    }
    key = full({}, exec::draw_seed());
  }
  // An odd factor loses no bits, and a large one keeps the keys of neighbouring steps apart.
  constexpr Index spread = 0x2545F4914F6CDD1D;
  return asarray(key, {DType::int64}) * spread + shared_->keys_given++;
}

std::vector<Parameter> Graph::parameters() const { return shared_->parameters; }

std::vector<Tensor> Graph::gradients(Tensor loss, const std::vector<Parameter>& parameters) const {
  if (shared_->reads.empty() || !is_tracked(loss)) {
    refuse(
        "gradients: the loss does not come from parameters that this graph has tracked; it "
        "tracks those that train, and by default only in training mode");
  }
  std::vector<Tensor> values;
  values.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    const auto found = shared_->reads.find(&parameter.variable());
    values.push_back(found != shared_->reads.end() ? found->second.tracked
                                                   : track(parameter.value()));
  }
  return grad_at(std::move(loss), std::move(values));
}

void Graph::backward(Tensor loss) const {
  exec::require_no_compilation("backward");
  const std::vector<Parameter>& all = shared_->parameters;
  std::vector<Tensor> slopes = gradients(std::move(loss), all);
  for (std::size_t i = 0; i < all.size(); ++i) all[i].add_gradient(std::move(slopes[i]));
}

}  // namespace tegula::nn
