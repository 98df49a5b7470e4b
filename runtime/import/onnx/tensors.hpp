#pragma once

#include <onnx.pb.h>

#include <string>
#include <unordered_map>

#include "import/model.hpp"

namespace tegula::import::onnx {

namespace schema = onnx_schema;

/// Turns the tensors of a file, in any of their encodings, into values of a model.
class TensorReader {
 public:
  /// `path` is the model's file.
  TensorReader(Model& model, std::string path) : model_(model), path_(std::move(path)) {}

  /// Moves the elements out of `tensor`, but can be asked for it again.
  Constant read(schema::TensorProto& tensor);
  /// Defines `value` as a constant.
  void define(const std::string& value, Constant constant);
  /// Defines `value` by nodes, so that a few bytes cannot claim much memory here.
  void define(const std::string& value, schema::SparseTensorProto& sparse,
              std::vector<Node>& nodes);

 private:
  Constant decode(schema::TensorProto& tensor);
  Constant read_external(const schema::TensorProto& tensor, DType dtype, Shape shape);

  Model& model_;
  std::string path_;
  /// A function's body is read once for each call.
  std::unordered_map<const schema::TensorProto*, Constant> read_;
  /// By the name that the model gives them.
  std::unordered_map<std::string, std::string> files_;
};

}  // namespace tegula::import::onnx
