#include <tegula/tensor.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/graph.hpp"

namespace tegula {

Node::Node(std::shared_ptr<Graph> owner, ValueId value, Step how, std::vector<NodePtr> operands)
    : graph(std::move(owner)),
      id(value),
      step(std::make_shared<const Step>(std::move(how))),
      inputs(std::move(operands)) {}

Node::Node(std::shared_ptr<Graph> owner, ValueId value, std::shared_ptr<const Step> how)
    : graph(std::move(owner)), id(value), step(std::move(how)), submitted(true), held(true) {}

Node::~Node() {
  if (submitted && held) graph->forget(*this);
}

const NodePtr& TensorAccess::node(const Tensor& tensor) {
  if (!tensor.node_) refuse("this tensor holds no value: it was never set, moved from or released");
  return tensor.node_;
}

NodePtr TensorAccess::take(Tensor&& tensor) {
  node(tensor);
  tensor.history_.reset();
  return std::move(tensor.node_);
}

Tensor TensorAccess::wrap(NodePtr node) {
  Tensor tensor;
  tensor.node_ = std::move(node);
  return tensor;
}

const Shape& Tensor::shape() const { return grid_of(*this).shape(); }

Index Tensor::shape(Index axis) const {
  return shape()[resolve_axis("shape", axis, shape().size())];
}

Index Tensor::ndim() const { return std::ssize(shape()); }

Index Tensor::size() const { return grid_of(*this).elements(); }

DType Tensor::dtype() const { return step_of(*this).dtype; }

const Shape& Tensor::tile_shape() const { return grid_of(*this).tile(); }

void Tensor::require_dtype(DType wanted) const {
  if (dtype() != wanted) {
    refuse("read: the tensor holds {}, not {}; convert it with astype", name_of(dtype()),
           name_of(wanted));
  }
}

void Tensor::require_one_element() const {
  if (size() != 1) refuse("item: shape {} does not hold exactly one element", to_string(shape()));
}

bool detail::is_ready(const Outcome& outcome) { return outcome.settled(); }

void detail::wait_for(Outcome& outcome) {
  if (const auto graph = outcome.graph()) {
    graph->wait(outcome);
  } else if (outcome.failure()) {
    throw Error(outcome.failure()->error);
  }
}

}  // namespace tegula
