#pragma once

#include <deque>
#include <map>
#include <string>

#include "graph/submission.hpp"
#include "io/file.hpp"

namespace tegula::exec {

/// Writes tensors' elements one after another from rank 0, with few of them in its memory at once.
class ArrayWriter {
 public:
  /// The file exists, and is `length` bytes long so far. `name` is for errors.
  ArrayWriter(const std::string& path, std::string_view name, Index length);

  /// May return before it is written.
  void append(Tensor x);
  void finish();

 private:
  struct Piece {
    std::shared_ptr<std::vector<std::byte>> bytes;
    std::shared_ptr<Outcome> arrived;
  };
  void write_oldest();

  io::File file_;
  Index length_;
  std::deque<Piece> under_way_;
  Index bytes_under_way_ = 0;
};

using NamedTensors = std::map<std::string, Tensor>;

/// Fills an existing, empty file with the tensors as safetensors.
void write_safetensors(const std::string& path, std::string_view name, const NamedTensors& tensors);

}  // namespace tegula::exec
