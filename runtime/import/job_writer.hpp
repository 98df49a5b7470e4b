#pragma once

#include <functional>
#include <map>
#include <string>

#include <tegula/executable.hpp>

#include "import/model.hpp"

namespace tegula::import {

/// The writer reads the elements of constants that have no more than so many.
constexpr Index most_small_elements = 64;

/// A model as an executable's general form.
struct WrittenJob {
  std::string text{};
  /// What the job's loads and its variables are called, each with the model's name for the value.
  std::map<std::string, std::string> constants{};
  std::map<std::string, std::string> variables{};
};

/// The function of the job language that a node is a plain call of, or nothing.
using PlainCallOf = std::function<std::string_view(const Node&)>;

/// One statement for each node. The model must be sorted and checked, and its inputs have types and
/// shapes. An output that has both is declared with them.
WrittenJob write_job(const Model& model, const PlainCallOf& plain_call_of);

/// For a port that has a type and a shape.
Port port_of(const ModelPort& port);

}  // namespace tegula::import
