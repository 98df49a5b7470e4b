#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>

#include "base/fail.hpp"
#include "import/compositions/einsum.hpp"
#include "import/onnx/ops/reading.hpp"

namespace tegula::import::onnx {
namespace {

Tensor scaled(Tensor x, double factor) {
  return factor == 1 ? std::move(x) : std::move(x) * factor;
}

Tensor general_product(const NodeCall& node) {
  const auto matrix = [&node](std::size_t input, const char* flag) {
    Tensor x = node.tensor(input);
    if (x.ndim() != 2) refuse("shape {} is not that of a matrix", to_string(x.shape()));
    return node.flag(flag) ? transpose(std::move(x)) : std::move(x);
  };
  Tensor y = scaled(matmul(matrix(0, "transA"), matrix(1, "transB")), node.real("alpha", 1));
  const double beta = node.real("beta", 1);
  if (node.has(2) && beta != 0) y += scaled(node.tensor(2), beta);
  return like_input(node, std::move(y));
}

void list_ops(OpList& ops) {
  ops.add_call({"MatMul", 1, {2, 2}}, "matmul");
  ops.add_call({"Det", 11, {1, 1}}, "det");
  // Before opset 7, `broadcast` only allowed what is now the rule.
  ops.add({"Gemm", 1, {2, 3}, "alpha beta broadcast transA transB"}, general_product);
  ops.add({"Einsum", 12, {1, any_number}, "equation"},
          [](const NodeCall& node) { return einsum(node.text("equation"), node.tensors()); });
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
