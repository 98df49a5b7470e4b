#pragma once

#include "import/onnx/tensors.hpp"

namespace tegula::import::onnx {

constexpr int newest_opset = 21;

/// Gives the model the ports, constants and nodes of the file at `path`, with calls of its own
/// functions written out. It moves the weights out of `file`.
void read_graph(schema::ModelProto& file, const std::string& path, Model& model);

}  // namespace tegula::import::onnx
