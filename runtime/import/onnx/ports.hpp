#pragma once

#include "import/onnx/tensors.hpp"

namespace tegula::import::onnx {

/// Gives the model the graph's inputs and outputs. An input that has an initialiser is left out.
void read_ports(const schema::GraphProto& graph, Model& model);

}  // namespace tegula::import::onnx
