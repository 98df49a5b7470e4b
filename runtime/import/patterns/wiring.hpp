#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "import/model.hpp"

namespace tegula::import {

/// Who makes and who reads each value, as positions in `Model::nodes` when this was made.
class Wiring {
 public:
  explicit Wiring(const Model& model);

  /// Nothing for an input, a constant or a variable.
  std::optional<std::size_t> maker(const std::string& value) const;
  /// A node comes once for each time that it reads the value.
  const std::vector<std::size_t>& readers(const std::string& value) const;
  bool is_output(const std::string& value) const { return outputs_.contains(value); }
  /// Whether one node reads it, once, and it is no output of the model.
  bool is_read_once(const std::string& value) const {
    return readers(value).size() == 1 && !is_output(value);
  }

 private:
  std::unordered_map<std::string, std::size_t> makers_;
  std::unordered_map<std::string, std::vector<std::size_t>> readers_;
  std::set<std::string> outputs_;
};

}  // namespace tegula::import
