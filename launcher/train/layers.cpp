#include "launcher/train/layers.hpp"

#include <tegula/indexing.hpp>
#include <tegula/layers.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

namespace tegula::launcher::train {
namespace {

using nn::AnyModel;
using Site = const LayerSite&;

/// For messages that speak of the batch as the user sees it.
void require_axes(Site site, std::size_t least, std::size_t most, std::string_view layout) {
  if (site.shape.size() >= least && site.shape.size() <= most) return;
  refuse("it takes samples of {}, but they have the shape {} here", layout, to_string(site.shape));
}

void require_sequences(Site site) { require_axes(site, 2, 2, "(length, width)"); }

/// An axis of the batch other than its first.
Index axis_of(Site site, const std::string& key, Index fallback) {
  const Index axes = std::ssize(site.shape);
  const Index axis = site.call.count(key, fallback, -axes);
  if (axis == 0 || axis > axes || axis < -axes) {
    refuse("{} must be an axis of samples of shape {}, which count from 1", key,
           to_string(site.shape));
  }
  return axis;
}

template <class Layer>
AnyModel make_plain(Site /*site*/) {
  return Layer();
}

template <class Layer>
AnyModel make_softmax(Site site) {
  return Layer(axis_of(site, "dim", -1));
}

AnyModel make_linear(Site site) {
  return nn::Linear(site.width(), site.call.count("out_features"),
                    {site.call.flag("bias", true), site.dtype});
}

AnyModel make_sparse_affine(Site site) {
  require_axes(site, 1, SIZE_MAX, "(…, indices)");
  return nn::SparseAffine(site.call.count("in_features"), site.call.count("out_features"),
                          {site.call.flag("bias", true), site.dtype});
}

AnyModel make_embedding(Site site) {
  return nn::Embedding(site.call.count("num_embeddings"), site.call.count("embedding_dim"),
                       {site.dtype});
}

AnyModel make_dropout(Site site) { return nn::Dropout(site.call.number("p", fraction, 0.5)); }

AnyModel make_flatten(Site site) {
  return nn::Flatten({axis_of(site, "start_dim", 1), axis_of(site, "end_dim", -1)});
}

AnyModel make_reshape(Site site) {
  const Setting& given = site.call.at("shape");
  const Shape sample = site.call.counts("shape", given.items ? given.items->size() : 1, {}, -1);
  return nn::Activation([sample](Tensor x) {
    Shape shape = sample;
    shape.insert(shape.begin(), x.shape(0));
    return reshape(std::move(x), shape);
  });
}

AnyModel make_transpose(Site site) {
  require_axes(site, 2, site.shape.size(), "two axes or more");
  return nn::Activation([](Tensor x) { return matrix_transpose(std::move(x)); });
}

AnyModel make_mean(Site site) {
  const Index axis = axis_of(site, "dim", 1);
  return nn::Activation([axis](Tensor x) { return mean(std::move(x), {.axis = axis}); });
}

AnyModel make_last_step(Site site) {
  require_sequences(site);
  return nn::Activation([](Tensor x) {
    const Shape shape{x.shape(0), x.shape(2)};
    return reshape(slice(std::move(x), {{}, {-1}}), shape);
  });
}

void require_spatial(Site site, std::size_t axes) {
  require_axes(site, axes + 1, axes + 1,
               axes == 1 ? "(channels, length)" : "(channels, height, width)");
}

template <class Layer, std::size_t Axes>
AnyModel make_convolution(Site site) {
  require_spatial(site, Axes);
  Settings& call = site.call;
  const Index outputs = call.count("out_channels");
  return Layer(site.channels(), outputs, call.counts("kernel_size", Axes),
               {.stride = call.counts("stride", Axes, Shape(Axes, 1)),
                .padding = call.counts("padding", Axes, Shape(Axes, 0), 0),
                .dilation = call.counts("dilation", Axes, Shape(Axes, 1)),
                .groups = call.count("groups", 1),
                .bias = call.flag("bias", true),
                .dtype = site.dtype});
}

template <class Layer, std::size_t Axes>
AnyModel make_pooling(Site site) {
  require_spatial(site, Axes);
  const Shape kernel = site.call.counts("kernel_size", Axes);
  return Layer(kernel, {.stride = site.call.counts("stride", Axes, kernel),
                        .padding = site.call.counts("padding", Axes, Shape(Axes, 0), 0)});
}

double eps_of(Site site) { return site.call.number("eps", positive, 1e-5); }

AnyModel make_batch_norm(Site site) {
  return nn::BatchNorm(site.channels(), {eps_of(site), site.call.number("momentum", fraction, 0.1),
                                         site.call.flag("affine", true), site.dtype});
}

AnyModel make_layer_norm(Site site) {
  return nn::LayerNorm(site.width(), {eps_of(site), site.call.flag("affine", true),
                                      site.call.flag("bias", true), site.dtype});
}

AnyModel make_rms_norm(Site site) {
  nn::RMSNormLayerOptions options{.affine = site.call.flag("affine", true), .dtype = site.dtype};
  if (site.call.has("eps")) options.eps = site.call.number("eps", positive);
  return nn::RMSNorm(site.width(), options);
}

AnyModel make_attention(Site site) {
  require_sequences(site);
  Settings& call = site.call;
  return nn::MultiheadAttention(site.width(), call.count("num_heads"),
                                {.dropout = call.number("dropout", fraction, 0),
                                 .causal = call.flag("causal", false),
                                 .bias = call.flag("bias", true),
                                 .dtype = site.dtype});
}

AnyModel make_transformer_block(Site site) {
  require_sequences(site);
  Settings& call = site.call;
  nn::TransformerBlockOptions options{.eps = eps_of(site), .dtype = site.dtype};
  options.feedforward = call.count("feedforward", options.feedforward);
  options.dropout = call.number("dropout", fraction, options.dropout);
  if (call.choice("activation", {"relu", "gelu"}) == "gelu") options.activation = nn::GELU();
  options.norm_first = call.flag("norm_first", options.norm_first);
  options.causal = call.flag("causal", options.causal);
  options.bias = call.flag("bias", options.bias);
  return nn::TransformerBlock(site.width(), call.count("num_heads"), options);
}

template <class Layer>
AnyModel make_recurrent(Site site) {
  require_sequences(site);
  Settings& call = site.call;
  return Layer(site.width(), call.count("hidden_size"),
               {.layers = call.count("num_layers", 1),
                .bidirectional = call.flag("bidirectional", false),
                .dropout = call.number("dropout", fraction, 0),
                .bias = call.flag("bias", true),
                .dtype = site.dtype});
}

}  // namespace

Index LayerSite::channels() const {
  require_axes(*this, 1, shape.size(), "one axis or more");
  return shape.front();
}

Index LayerSite::width() const {
  require_axes(*this, 1, shape.size(), "one axis or more");
  return shape.back();
}

const std::vector<LayerKind>& layer_kinds() {
  using enum Intake;
  static const Names convolution{"out_channels", "kernel_size", "stride", "padding",
                                 "dilation",     "groups",      "bias"};
  static const Names pooling{"kernel_size", "stride", "padding"};
  static const Names recurrent{"hidden_size", "num_layers", "bidirectional", "dropout", "bias"};
  static const std::vector<LayerKind> kinds{
      {"linear", {"out_features", "bias"}, numbers, make_linear},
      {"embedding", {"num_embeddings", "embedding_dim"}, indices, make_embedding},
      {"sparse_affine", {"in_features", "out_features", "bias"}, indices, make_sparse_affine},
      {"conv1d", convolution, lines, make_convolution<nn::Conv1d, 1>},
      {"conv2d", convolution, images, make_convolution<nn::Conv2d, 2>},
      {"max_pool1d", pooling, lines, make_pooling<nn::MaxPool1d, 1>},
      {"max_pool2d", pooling, images, make_pooling<nn::MaxPool2d, 2>},
      {"avg_pool1d", pooling, lines, make_pooling<nn::AvgPool1d, 1>},
      {"avg_pool2d", pooling, images, make_pooling<nn::AvgPool2d, 2>},
      {"batch_norm", {"eps", "momentum", "affine"}, anything, make_batch_norm},
      {"layer_norm", {"eps", "affine", "bias"}, anything, make_layer_norm},
      {"rms_norm", {"eps", "affine"}, anything, make_rms_norm},
      {"dropout", {"p"}, anything, make_dropout},
      {"multihead_attention", {"num_heads", "dropout", "causal", "bias"}, numbers, make_attention},
      {"transformer_block",
       {"num_heads", "feedforward", "dropout", "activation", "norm_first", "causal", "eps", "bias"},
       numbers,
       make_transformer_block},
      {"lstm", recurrent, numbers, make_recurrent<nn::LSTM>},
      {"gru", recurrent, numbers, make_recurrent<nn::GRU>},
      {"relu", {}, anything, make_plain<nn::ReLU>},
      {"gelu", {}, anything, make_plain<nn::GELU>},
      {"sigmoid", {}, anything, make_plain<nn::Sigmoid>},
      {"tanh", {}, anything, make_plain<nn::Tanh>},
      {"crelu", {}, anything, make_plain<nn::CReLU>},
      {"screlu", {}, anything, make_plain<nn::SCReLU>},
      {"sqrrelu", {}, anything, make_plain<nn::SqrReLU>},
      {"pairwise_multiply", {}, numbers, make_plain<nn::PairwiseMultiply>},
      {"softmax", {"dim"}, numbers, make_softmax<nn::Softmax>},
      {"log_softmax", {"dim"}, numbers, make_softmax<nn::LogSoftmax>},
      {"flatten", {"start_dim", "end_dim"}, numbers, make_flatten},
      {"reshape", {"shape"}, numbers, make_reshape},
      {"transpose", {}, numbers, make_transpose},
      {"mean", {"dim"}, numbers, make_mean},
      {"last_step", {}, numbers, make_last_step}};
  return kinds;
}

}  // namespace tegula::launcher::train
