#include "launcher/train/network.hpp"

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "launcher/train/layers.hpp"
#include "ops/term.hpp"

namespace tegula::launcher::train {
namespace {

using Kinds = std::vector<const LayerKind*>;

/// Gives a layer's input one channel. It is no layer of its own, so the others keep their numbers.
class WithOneChannel : public nn::Model {
 public:
  explicit WithOneChannel(nn::AnyModel layer) : layer_(std::move(layer)) {}

 protected:
  void declare(nn::Members& members) override { members.add("", layer_); }
  Tensor process(Tensor x) const override { return layer_(expand_dims(std::move(x), {1})); }

 private:
  nn::AnyModel layer_;
};

/// Looks ahead, so that a batch norm before the first convolution sees the channel too.
bool needs_channel(std::span<const LayerKind* const> kinds, const Shape& sample) {
  for (const LayerKind* kind : kinds) {
    if (kind->intake == Intake::anything) continue;
    return (kind->intake == Intake::lines && sample.size() == 1) ||
           (kind->intake == Intake::images && sample.size() == 2);
  }
  return false;
}

/// A step holds the old weights and the new ones at least.
void require_room(Index weights, DType dtype) {
  const Index room = session_capacity();
  if (weights <= room / 2 / size_of(dtype)) return;
  refuse("a model of {} weights cannot train in the {} of memory and spill space", weights,
         describe_size(room));
}

nn::Context inference() { return {nn::Graph(), nn::Mode::inference}; }

}  // namespace

Network::Network(Config& config, const TensorType& inputs)
    : feed_{"input", inputs.shape, inputs.dtype}, dtype_(config.dtype), scale_(config.scale) {
  Kinds kinds;
  for (Settings& call : config.layers) {
    kinds.push_back(&entry_named(layer_kinds(), call.callee(), "layer", call.where()));
    call.expect(kinds.back()->arguments);
    if (kinds.back()->intake == Intake::indices && (kinds.size() > 1 || scale_ != 1)) {
      refuse("{}: it takes indices, so it must come first, and without data.scale", call.where());
    }
  }
  if (kinds.front()->intake == Intake::indices) {
    dtype_ = DType::int64;
    // A sparse list may end early with -1.
    indices_ = {kinds.front()->name == "sparse_affine" ? -1 : 0,
                config.layers.front().count(std::string(kinds.front()->arguments.front()))};
  }
  // The package takes what the model was trained on, and all that fits the model's own type.
  if (promote(feed_.dtype, dtype_) == dtype_) feed_.dtype = dtype_;

  // Nobody reads this, so its shapes are all that is worked out.
  feed_.shape[0] = 2;
  Tensor probe = prepared(zeros(feed_.shape, {.dtype = feed_.dtype}));
  feed_.shape[0] = -1;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    LayerSite site{config.layers[i], sample_shape(probe.shape()), config.dtype};
    const bool adds_channel = needs_channel(std::span(kinds).subspan(i), site.shape);
    if (adds_channel) site.shape.insert(site.shape.begin(), 1);
    probe = site.call.blame([&] {
      nn::AnyModel layer = kinds[i]->make(site);
      if (adds_channel) layer = WithOneChannel(layer);
      model_.add(layer);
      require_room(model_.parameter_count(), config.dtype);
      return nn::reify(layer, inference())(std::move(probe));
    });
  }
  output_shape_ = sample_shape(probe.shape());
  if (model_.parameters().empty()) {
    refuse("{}: no layer has weights to train", config.tables.at("model").at("layers").where);
  }
  model_.initialize(static_cast<std::uint64_t>(config.seed));
}

void Network::check_values(const SampleFile& inputs) const {
  if (indices_) require_indices(inputs, indices_->first, indices_->second, "an index");
}

Tensor Network::prepared(Tensor inputs) const {
  if (inputs.ndim() == 1 && is_floating(dtype_)) inputs = expand_dims(std::move(inputs), {1});
  if (scale_ == 1) return astype(std::move(inputs), dtype_);
  // The data may be out of a narrow type's range until it is scaled.
  return astype(astype(std::move(inputs), working_type(dtype_)) * scale_, dtype_);
}

Tensor Network::outputs(const nn::Model& processor, Tensor inputs) const {
  return processor(prepared(std::move(inputs)));
}

nn::Sequential Network::inference_processor() const { return nn::reify(model_, inference()); }

void Network::save_package(const std::string& path) const {
  compile([this] {
    target("output", outputs(inference_processor(), feed(feed_.name, feed_.shape, feed_.dtype)));
  }).save(path);
}

}  // namespace tegula::launcher::train
