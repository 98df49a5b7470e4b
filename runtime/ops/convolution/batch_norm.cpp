#include <tegula/convolution.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/gradients.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "graph/call.hpp"
#include "ops/function_table.hpp"
#include "ops/layout.hpp"
#include "ops/promotion.hpp"
#include "ops/term.hpp"

namespace tegula {
namespace {

/// The operands of a batch norm, in the working type. Those for each channel broadcast against `x`.
class Normalization {
 public:
  Normalization(std::string_view name, Tensor x, Tensor weight, Tensor bias, double eps)
      : name_(name), eps_(eps) {
    require_elements(name, x, 2);
    if (!(eps >= 0)) refuse("{}: eps must be at least 0, not {}", name, eps);
    TypeMeeting types(name);
    for (const Tensor* operand : {&x, &weight, &bias}) {
      if (operand->has_value()) types.with(operand->dtype());
    }
    dtype_ = floating_type(types.result());
    x_ = astype(std::move(x), working_type(dtype_));
    weight_ = per_channel("weight", std::move(weight));
    bias_ = per_channel("bias", std::move(bias));
  }

  void set_running(Tensor running_mean, Tensor running_var) {
    if (running_mean.has_value() != running_var.has_value()) {
      refuse("{}: give both running_mean and running_var, or neither", name_);
    }
    mean = per_channel("running_mean", std::move(running_mean));
    variance = per_channel("running_var", std::move(running_var));
  }

  void take_batch_statistics() {
    std::vector<Index> axes{0};
    for (Index axis = 2; axis < x_.ndim(); ++axis) axes.push_back(axis);
    mean = tegula::mean(x_, {.axis = axes, .keepdims = true});
    variance = var(x_, {.axis = axes, .keepdims = true});
  }

  Index values_per_channel() const { return x_.size() / std::max<Index>(1, x_.shape(1)); }

  Tensor finish() {
    Tensor deviation = sqrt(variance + eps_);
    Tensor scale =
        weight_.has_value() ? std::move(weight_) / std::move(deviation) : 1 / std::move(deviation);
    Tensor y = (std::move(x_) - mean) * std::move(scale);
    if (bias_.has_value()) y = std::move(y) + std::move(bias_);
    return astype(std::move(y), dtype_);
  }

  Tensor mean;
  Tensor variance;

 private:
  Tensor per_channel(std::string_view what, Tensor values) const {
    if (!values.has_value()) return values;
    require_elements(name_, values);
    if (values.shape() != Shape{x_.shape(1)}) {
      refuse("{}: an input of shape {} needs a {} of shape {}, not {}", name_,
             to_string(x_.shape()), what, to_string(Shape{x_.shape(1)}), to_string(values.shape()));
    }
    Shape shape(x_.shape().size(), 1);
    shape[1] = x_.shape(1);
    return reshape(astype(std::move(values), x_.dtype()), shape);
  }

  std::string_view name_;
  double eps_;
  DType dtype_;
  Tensor x_;
  Tensor weight_;
  Tensor bias_;
};

/// `running`, moved towards `batch` times `factor`. It stays if the batch says nothing.
Tensor updated(Tensor running, const Tensor& batch, double factor, double momentum, bool is_known) {
  Tensor fresh = reshape(stop_gradient(batch), {batch.shape(1)}) * factor;
  if (!running.has_value()) return fresh;
  running = stop_gradient(std::move(running));
  if (!is_known) return running;
  const DType dtype = floating_type(running.dtype());
  Tensor kept = astype(std::move(running), working_type(dtype)) * (1 - momentum);
  return astype(std::move(kept) + std::move(fresh) * momentum, dtype);
}

using Optional = std::optional<Tensor>;

void list_functions(FunctionList& list) {
  list.add(
      "batch_norm(x, running_mean, running_var, weight=None, bias=None, eps=1e-5)",
      "Normalises each channel (axis 1) by the running statistics, or by the batch's own if "
      "they are None, and then scales and shifts it.",
      {"batch_norm(x, None, None)", "batch_norm(t, x[0, :4], 1 + x[1, :4], v[:4], y[0, :4])"},
      [](Tensor x, Optional mean, Optional variance, Optional weight, Optional bias, double eps) {
        return batch_norm(std::move(x), or_absent(std::move(mean)), or_absent(std::move(variance)),
                          or_absent(std::move(weight)), or_absent(std::move(bias)), {.eps = eps});
      });
  list.add(
      "batch_norm_training(x, running_mean, running_var, weight=None, bias=None, "
      "momentum=0.1, eps=1e-5)",
      "Normalises by the batch's statistics. Gives the output, and the new running mean and "
      "variance, which gradients take for constants.",
      {"batch_norm_training(k, zeros(7), ones(7))",
       "batch_norm_training(t, None, None, v[:4], y[0, :4])[0]"},
      [](Tensor x, Optional mean, Optional variance, Optional weight, Optional bias,
         double momentum, double eps) {
        BatchNormResult result = batch_norm_training(
            std::move(x), or_absent(std::move(mean)), or_absent(std::move(variance)),
            or_absent(std::move(weight)), or_absent(std::move(bias)), {momentum, eps});
        return std::vector{std::move(result.output), std::move(result.running_mean),
                           std::move(result.running_var)};
      });
}

const Family family{"Batch norm", list_functions};

}  // namespace

Tensor batch_norm(Tensor x, Tensor running_mean, Tensor running_var, Tensor weight, Tensor bias,
                  BatchNormOptions options) {
  constexpr std::string_view name = "batch_norm";
  const Call call(name, x, running_mean, running_var, weight, bias, options.eps);
  Normalization norm(name, std::move(x), std::move(weight), std::move(bias), options.eps);
  norm.set_running(std::move(running_mean), std::move(running_var));
  if (!norm.mean.has_value()) norm.take_batch_statistics();
  return call.returns(norm.finish());
}

BatchNormResult batch_norm_training(Tensor x, Tensor running_mean, Tensor running_var,
                                    Tensor weight, Tensor bias, BatchNormOptions options) {
  constexpr std::string_view name = "batch_norm_training";
  const auto [momentum, eps] = options;
  const Call call(name, x, running_mean, running_var, weight, bias, momentum, eps);
  if (!(momentum >= 0 && momentum <= 1)) {
    refuse("{}: momentum must be from 0 to 1, not {}", name, momentum);
  }
  Normalization norm(name, std::move(x), std::move(weight), std::move(bias), eps);
  norm.set_running(running_mean, running_var);
  norm.take_batch_statistics();
  const auto count = static_cast<double>(norm.values_per_channel());
  const double unbiasing = count > 1 ? count / (count - 1) : 1;
  BatchNormResult result{
      norm.finish(), updated(std::move(running_mean), norm.mean, 1, momentum, count > 0),
      updated(std::move(running_var), norm.variance, unbiasing, momentum, count > 1)};
  call.returns_each(result.output, result.running_mean, result.running_var);
  return result;
}

}  // namespace tegula
