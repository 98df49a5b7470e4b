#include "import/op_table.hpp"

// The ops that the reader turns into constants and branches, so that the docs list them too.

namespace tegula::import::onnx {
namespace {

void list_ops(OpList& ops) {
  ops.add({"Constant", 1, {}, "sparse_value value value_float value_floats value_int value_ints"},
          nullptr);
  ops.add({"If",
           1,
           {1, 1},
           "else_branch then_branch",
           "the branch is chosen when the model is specialised"},
          nullptr);
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
