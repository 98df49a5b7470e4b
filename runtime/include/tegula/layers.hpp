#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include <tegula/model.hpp>

// Layers have PyTorch's results, parameter names, layouts and distributions of first weights. Those
// are drawn with the session's next seeds, until `Model::initialize` gives a seed.

namespace tegula::nn {

/// Feeds each layer's outputs to the next. The layers are named "0", "1", ….
class Sequential : public Model {
 public:
  Sequential() = default;
  Sequential(std::initializer_list<AnyModel> list) : layers(list) {}
  explicit Sequential(std::vector<AnyModel> list) : layers(std::move(list)) {}

  void add(AnyModel layer) { layers.push_back(std::move(layer)); }

  std::vector<AnyModel> layers;

 protected:
  void declare(Members& members) override { members.add("", layers); }
  std::vector<Tensor> process_all(std::vector<Tensor> inputs) const override;
};

/// A layer with a `weight` and a `bias`, either of which may be left out.
class WeightedLayer : public Model {
 public:
  Parameter weight;
  Parameter bias;

 protected:
  void declare(Members& members) override;
};

struct LinearOptions {
  bool bias{true};
  DType dtype{DType::float32};
};

/// `x @ weight.T + bias` over the last axis. The weight is (outputs, inputs).
class Linear : public WeightedLayer {
 public:
  Linear(Index inputs, Index outputs, LinearOptions options = {});

 protected:
  Tensor process(Tensor x) const override;
};

struct FlattenOptions {
  Index start_axis{1};
  Index end_axis{-1};  ///< The last one that is joined.
};

/// Joins a run of axes into one.
class Flatten : public Model {
 public:
  explicit Flatten(FlattenOptions options = {}) : options_(options) {}

 protected:
  Tensor process(Tensor x) const override;

 private:
  FlattenOptions options_;
};

/// Any function of a tensor, as a layer without parameters.
class Activation : public Model {
 public:
  explicit Activation(std::function<Tensor(Tensor)> function) : function_(std::move(function)) {}

 protected:
  Tensor process(Tensor x) const override { return function_(std::move(x)); }

 private:
  std::function<Tensor(Tensor)> function_;
};

struct ReLU : Activation {
  ReLU();
};
struct GELU : Activation {
  GELU();
};
struct Sigmoid : Activation {
  Sigmoid();
};
struct Tanh : Activation {
  Tanh();
};
struct Softmax : Activation {
  explicit Softmax(Index axis = -1);
};
struct LogSoftmax : Activation {
  explicit LogSoftmax(Index axis = -1);
};
/// Clamps to [0, 1].
struct CReLU : Activation {
  CReLU();
};
/// CReLU, squared.
struct SCReLU : Activation {
  SCReLU();
};
/// ReLU, squared.
struct SqrReLU : Activation {
  SqrReLU();
};
/// `x[j] * x[j + n / 2]` along the last axis.
struct PairwiseMultiply : Activation {
  PairwiseMultiply();
};

/// In training, zeroes each element with probability `p` and scales the rest by `1 / (1 - p)`.
class Dropout : public Model {
 public:
  explicit Dropout(double p = 0.5);

 protected:
  Tensor process(Tensor x) const override;

 private:
  double p_;
};

struct EmbeddingLayerOptions {
  DType dtype{DType::float32};
};

/// The rows of a (count, width) weight at integer indices.
class Embedding : public WeightedLayer {
 public:
  Embedding(Index count, Index width, EmbeddingLayerOptions options = {});

 protected:
  Tensor process(Tensor x) const override;
};

/// A linear layer whose input is the indices of its ones: a fixed number for each sample, ended
/// early by -1. The weight is (inputs, outputs), as in PyTorch's `EmbeddingBag`.
class SparseAffine : public WeightedLayer {
 public:
  SparseAffine(Index inputs, Index outputs, LinearOptions options = {});

 protected:
  Tensor process(Tensor x) const override;
};

/// Picks one of `buckets` equal parts of each sample's last axis. `forward` takes its inputs in
/// pairs, values and then each sample's bucket, and gives one output for each pair.
class SelectBucket : public Model {
 public:
  explicit SelectBucket(Index buckets);

 protected:
  std::vector<Tensor> process_all(std::vector<Tensor> inputs) const override;

 private:
  Index buckets_;
};

/// One length for every spatial axis, or one for each: `3` or `{3, 5}`.
struct Lengths {
  Lengths(Index length) : values{length} {}
  Lengths(std::initializer_list<Index> lengths) : values(lengths) {}
  Lengths(std::vector<Index> lengths) : values(std::move(lengths)) {}

  std::vector<Index> values;
};

struct ConvLayerOptions {
  Lengths stride{1};
  Lengths padding{0};
  Lengths dilation{1};
  Index groups{1};
  bool bias{true};
  DType dtype{DType::float32};
};

/// Over (batch, channels, length). The weight is (outputs, inputs / groups, kernel).
class Conv1d : public WeightedLayer {
 public:
  Conv1d(Index inputs, Index outputs, const Lengths& kernel, ConvLayerOptions options = {});

 protected:
  Tensor process(Tensor x) const override;

 private:
  ConvLayerOptions options_;
};

/// Over (batch, channels, height, width). The weight is (outputs, inputs / groups, kernel…).
class Conv2d : public WeightedLayer {
 public:
  Conv2d(Index inputs, Index outputs, const Lengths& kernel, ConvLayerOptions options = {});

 protected:
  Tensor process(Tensor x) const override;

 private:
  ConvLayerOptions options_;
};

struct PoolLayerOptions {
  Lengths stride{};  ///< The kernel, if empty.
  Lengths padding{0};
  bool ceil_mode{false};  ///< Keeps a last window that hangs over the end.
};

struct MaxPool1d : Activation {
  explicit MaxPool1d(const Lengths& kernel, const PoolLayerOptions& options = {});
};
struct MaxPool2d : Activation {
  explicit MaxPool2d(const Lengths& kernel, const PoolLayerOptions& options = {});
};
struct AvgPool1d : Activation {
  explicit AvgPool1d(const Lengths& kernel, const PoolLayerOptions& options = {});
};
struct AvgPool2d : Activation {
  explicit AvgPool2d(const Lengths& kernel, const PoolLayerOptions& options = {});
};

struct BatchNormLayerOptions {
  double eps{1e-5};
  double momentum{0.1};
  bool affine{true};  ///< Whether it has a weight and a bias.
  DType dtype{DType::float32};
};

/// Normalises each channel of (batch, channels, …): in training by the batch's statistics, which
/// move the running ones, and in inference by the running ones.
class BatchNorm : public WeightedLayer {
 public:
  explicit BatchNorm(Index channels, BatchNormLayerOptions options = {});

  Parameter running_mean;
  Parameter running_var;
  Parameter num_batches_tracked;

 protected:
  void declare(Members& members) override;
  Tensor process(Tensor x) const override;

 private:
  BatchNormLayerOptions options_;
};

struct LayerNormLayerOptions {
  double eps{1e-5};
  bool affine{true};  ///< Whether it has a weight, and may have a bias.
  bool bias{true};
  DType dtype{DType::float32};
};

/// Normalises over the last axes, which have the lengths `shape`.
class LayerNorm : public WeightedLayer {
 public:
  explicit LayerNorm(const Lengths& shape, LayerNormLayerOptions options = {});

 protected:
  Tensor process(Tensor x) const override;

 private:
  Shape shape_;
  double eps_;
};

struct RMSNormLayerOptions {
  std::optional<double> eps{};  ///< By default the machine epsilon of the input's type.
  bool affine{true};            ///< Whether it has a weight.
  DType dtype{DType::float32};
};

/// Divides by the root mean square over the last axes, which have the lengths `shape`.
class RMSNorm : public WeightedLayer {
 public:
  explicit RMSNorm(const Lengths& shape, RMSNormLayerOptions options = {});

 protected:
  Tensor process(Tensor x) const override;

 private:
  Shape shape_;
  std::optional<double> eps_;
};

/// As in PyTorch's layers, a true element forbids attention, and a floating one is added to the
/// score. The masks combine.
struct AttentionMasks {
  /// (queries, keys), or (batch * heads, queries, keys).
  Tensor attention{};
  /// (batch, keys).
  Tensor key_padding{};
  /// Whether a query is kept from the keys after it.
  bool causal{false};
};

struct MultiheadAttentionOptions {
  double dropout{0};   ///< Of the attention weights.
  bool causal{false};  ///< Whether every call is causal.
  bool bias{true};
  DType dtype{DType::float32};
};

/// Over (batch, length, width) or (length, width). `forward` lets each input attend to itself.
class MultiheadAttention : public Model {
 public:
  MultiheadAttention(Index width, Index heads, MultiheadAttentionOptions options = {});

  Tensor attend(Tensor x, const AttentionMasks& masks) const;
  Tensor attend(Tensor query, Tensor key, Tensor value, const AttentionMasks& masks = {}) const;

  Parameter in_proj_weight;
  Parameter in_proj_bias;
  Linear out_proj;

 protected:
  void declare(Members& members) override;
  Tensor process(Tensor x) const override { return attend(std::move(x), {}); }

 private:
  /// One of the three projections, as (batch, heads, length, width / heads).
  Tensor project(Tensor x, Index which) const;

  Index heads_;
  MultiheadAttentionOptions options_;
};

struct TransformerBlockOptions {
  Index feedforward{2048};  ///< The hidden width.
  double dropout{0.1};
  AnyModel activation{ReLU()};
  bool norm_first{false};  ///< Normalise before attention and feed-forward, rather than after.
  bool causal{false};
  double eps{1e-5};
  bool bias{true};
  DType dtype{DType::float32};
};

/// PyTorch's `TransformerEncoderLayer` with `batch_first`.
class TransformerBlock : public Model {
 public:
  TransformerBlock(Index width, Index heads, const TransformerBlockOptions& options = {});

  /// `forward` with masks.
  Tensor attend(Tensor x, const AttentionMasks& masks) const;

  MultiheadAttention self_attn;
  Linear linear1;
  Linear linear2;
  LayerNorm norm1;
  LayerNorm norm2;

 protected:
  void declare(Members& members) override;
  Tensor process(Tensor x) const override { return attend(std::move(x), {}); }

 private:
  AnyModel activation_;
  Dropout dropout_;
  bool norm_first_;
};

struct RecurrentOptions {
  Index layers{1};
  bool bidirectional{false};
  double dropout{0};  ///< Between layers.
  bool bias{true};
  DType dtype{DType::float32};
};

/// Each is (layers * directions, batch, hidden), or lacks the batch as the inputs do. One that has
/// no value stands for zeros.
struct RecurrentState {
  Tensor hidden{};
  Tensor cell{};  ///< An LSTM's alone.
};

struct RecurrentResult {
  std::vector<Tensor> outputs{};
  RecurrentState state{};
};

/// What LSTM and GRU share. The inputs of `forward` are a sequence from a state of zeros: each is
/// one step, (batch, inputs) or (inputs), or a run of steps, (batch, length, inputs). Each gives
/// the last layer's hidden values in the same form.
class Recurrent : public Model {
 public:
  /// `forward` from a given state, with the state at the end.
  RecurrentResult run(std::vector<Tensor> inputs, const RecurrentState& state = {}) const;

 protected:
  void declare(Members& members) override;
  std::vector<Tensor> process_all(std::vector<Tensor> inputs) const override;
  /// The next state of one layer, from the affine maps of its input and of its hidden values.
  virtual RecurrentState step(Tensor from_input, Tensor from_hidden,
                              RecurrentState state) const = 0;

 private:
  friend class LSTM;
  friend class GRU;
  struct Cell {
    Parameter weight_ih, weight_hh, bias_ih, bias_hh;
  };

  Recurrent(Index inputs, Index hidden, Index gates, RecurrentOptions options);
  std::vector<Tensor> sweep(std::size_t cell, const std::vector<Tensor>& steps,
                            RecurrentState& state) const;

  Index inputs_;
  Index hidden_;
  Index gates_;
  RecurrentOptions options_;
  /// By layer, and then by direction.
  std::vector<Cell> cells_;
};

class LSTM : public Recurrent {
 public:
  LSTM(Index inputs, Index hidden, RecurrentOptions options = {});

 protected:
  RecurrentState step(Tensor from_input, Tensor from_hidden, RecurrentState state) const override;
};

class GRU : public Recurrent {
 public:
  GRU(Index inputs, Index hidden, RecurrentOptions options = {});

 protected:
  RecurrentState step(Tensor from_input, Tensor from_hidden, RecurrentState state) const override;
};

}  // namespace tegula::nn
