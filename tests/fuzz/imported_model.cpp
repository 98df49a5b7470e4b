#include "tests/fuzz/imported_model.hpp"

#include <utility>

#include "base/fail.hpp"
#include "import/format.hpp"
#include "import/job_writer.hpp"
#include "job/parser.hpp"

namespace tegula::import {
namespace {

/// The op tables are not linked. They would let through only attributes that are identifiers.
void make_supported(std::vector<Node>& nodes) {
  for (Node& node : nodes) {
    if (!is_choice(node)) node.branches.clear();
    for (Branch& branch : node.branches) make_supported(branch.nodes);
    for (auto& attribute : std::exchange(node.attributes, {})) {
      node.attributes.emplace(fmt::format("a{}", node.attributes.size()),
                              std::move(attribute.second));
    }
  }
}

}  // namespace

void try_model(const std::string& path) {
  const Format* format = format_of(path);
  if (format == nullptr) return;
  Model model;
  try {
    model = read_model(*format, path);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    return;
  }
  for (const auto& named : model.constants) {
    ensure(std::ssize(named.second.reals()) == named.second.size(), "a constant fills its shape");
  }
  if (!model.unsupported.empty()) return;
  for (ModelPort& port : model.inputs) {
    if (!port.shape) port.shape.emplace();
  }
  make_supported(model.nodes);
  drop_unused(model);
  job::parse(write_job(model, [](const Node& /*node*/) { return std::string_view(); }).text, path);
}

}  // namespace tegula::import
