#include "import/patterns/wiring.hpp"

namespace tegula::import {

Wiring::Wiring(const Model& model) {
  for (std::size_t i = 0; i < model.nodes.size(); ++i) {
    for (const std::string& value : model.nodes[i].outputs) {
      if (!value.empty()) makers_.emplace(value, i);
    }
    for_each_read(model.nodes[i], [&](const std::string& value) { readers_[value].push_back(i); });
  }
  for (const ModelPort& port : model.outputs) outputs_.insert(port.value);
}

std::optional<std::size_t> Wiring::maker(const std::string& value) const {
  const auto found = makers_.find(value);
  return found == makers_.end() ? std::nullopt : std::optional(found->second);
}

const std::vector<std::size_t>& Wiring::readers(const std::string& value) const {
  static const std::vector<std::size_t> nobody;
  const auto found = readers_.find(value);
  return found == readers_.end() ? nobody : found->second;
}

}  // namespace tegula::import
