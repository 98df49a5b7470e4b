#include "launcher/train/objective.hpp"

#include <tegula/elementwise.hpp>
#include <tegula/losses.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "ops/term.hpp"

namespace tegula::launcher::train {
namespace {

using Task = Objective::Task;

struct LossKind {
  std::string_view name;
  Task task;
  /// Null for the power error, which has an argument.
  Tensor (*loss)(Tensor, Tensor);
};

const std::vector<LossKind> kinds{
    {"cross_entropy", Task::classes, cross_entropy},
    {"binary_cross_entropy", Task::probabilities, binary_cross_entropy},
    {"binary_cross_entropy_with_logits", Task::logits, binary_cross_entropy_with_logits},
    {"mse_loss", Task::regression, mse_loss},
    {"mse", Task::regression, mse_loss},
    {"squared_error", Task::regression, mse_loss},
    {"power_loss", Task::regression, nullptr},
    {"power_error", Task::regression, nullptr}};

/// Shapes that differ only in axes of length 1 are alike, as a CSV column and a vector are.
bool are_alike(Shape a, Shape b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

Shape without_axis(Shape shape, Index axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

Tensor targets_for(const Tensor& outputs, Tensor labels) {
  return reshape(astype(std::move(labels), outputs.dtype()), outputs.shape());
}

Tensor classes_for(const Tensor& outputs, Tensor labels, Index axis) {
  return reshape(astype(std::move(labels), DType::int64), without_axis(outputs.shape(), axis));
}

/// For labels that are probabilities: the classes lie along the last axis that is longer than 1.
Tensor with_classes_last(Tensor outputs) {
  Shape shape = outputs.shape();
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  return reshape(std::move(outputs), shape);
}

Tensor share_of(Tensor truths) { return mean(astype(std::move(truths), DType::float64)); }

}  // namespace

Objective::Objective(Settings& call, Shape output) : output_(std::move(output)) {
  const LossKind& kind = entry_named(kinds, call.callee(), "loss", call.where());
  call.expect(kind.loss != nullptr ? Names{} : Names{"power"});
  task_ = kind.task;
  if (kind.loss != nullptr) {
    loss_ = kind.loss;
  } else {
    loss_ = [power = call.number("power", positive)](Tensor outputs, Tensor targets) {
      return power_loss(std::move(outputs), std::move(targets), power);
    };
  }
  if (task_ == Task::classes && element_count(output_) == 1) {
    refuse(
        "{}: it needs an output for each class, but the model has one output; for yes or no, "
        "use binary_cross_entropy_with_logits",
        call.where());
  }
}

std::optional<Index> Objective::class_axis(const Shape& labels) const {
  if (task_ != Task::classes) return std::nullopt;
  for (const Index axis : {std::ssize(output_), Index{1}}) {
    if (output_[static_cast<std::size_t>(axis - 1)] == 1) continue;
    if (are_alike(without_axis(output_, axis - 1), sample_shape(labels))) return axis;
  }
  return std::nullopt;
}

void Objective::check_shape(const SampleFile& labels) const {
  const Shape& shape = labels.type().shape;
  if (class_axis(shape) || are_alike(output_, sample_shape(shape))) return;
  refuse(
      "{}: a sample's label has the shape {}, which does not suit the model's output of shape {}",
      labels.where(), to_string(sample_shape(shape)), to_string(output_));
}

void Objective::check_values(const SampleFile& labels) const {
  if (const std::optional<Index> axis = class_axis(labels.type().shape)) {
    require_indices(labels, 0, output_[static_cast<std::size_t>(*axis - 1)], "a label");
  } else if (task_ != Task::regression) {
    const auto is_probability = [](const Tensor& x) { return (x >= 0) & (x <= 1); };
    require_all(labels, is_probability, "a label from 0 to 1");
  }
}

Tensor Objective::loss(Tensor outputs, Tensor labels) const {
  const std::optional<Index> axis = class_axis(labels.shape());
  const DType dtype = working_type(outputs.dtype());
  outputs = astype(std::move(outputs), dtype);
  if (task_ == Task::classes && !axis) outputs = with_classes_last(std::move(outputs));

  labels = axis ? classes_for(outputs, std::move(labels), *axis)
                : targets_for(outputs, std::move(labels));
  if (task_ == Task::classes && outputs.ndim() > 2 && axis != 1) {
    const Index classes = outputs.shape(-1);
    outputs = reshape(std::move(outputs), {-1, classes});
    labels = reshape(std::move(labels), axis ? Shape{-1} : Shape{-1, classes});
  }
  return loss_(std::move(outputs), std::move(labels));
}

Tensor Objective::accuracy(Tensor outputs, Tensor labels) const {
  if (task_ == Task::regression) return {};
  if (const std::optional<Index> axis = class_axis(labels.shape())) {
    labels = classes_for(outputs, std::move(labels), *axis);
    return share_of(argmax(std::move(outputs), {.axis = *axis}) == std::move(labels));
  }
  if (task_ == Task::classes) outputs = with_classes_last(std::move(outputs));
  labels = targets_for(outputs, std::move(labels));
  if (task_ == Task::classes) {
    return share_of(argmax(std::move(outputs), {.axis = -1}) ==
                    argmax(std::move(labels), {.axis = -1}));
  }
  const double threshold = task_ == Task::logits ? 0 : 0.5;
  return share_of((std::move(outputs) > threshold) == (std::move(labels) > 0.5));
}

}  // namespace tegula::launcher::train
