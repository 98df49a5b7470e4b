#include "import/ops_page.hpp"

#include <fmt/format.h>

#include "import/format.hpp"
#include "import/op_table.hpp"

namespace tegula::import {
namespace {

constexpr std::string_view page_head = R"(# Ops of imported models

The ops that an [imported model](importing.md) may use. `tegula functions --ops > docs/imported-ops.md`
writes this page from the importers' tables.

An op is supported from the opset in its row on, with the attributes in that row. Any other op,
opset or attribute is refused by name.
)";

}  // namespace

std::string ops_page() {
  std::string page(page_head);
  for (const Format& format : all_formats()) {
    page += fmt::format("\n## {}\n\n| op | from opset | attributes | limits |\n", format.title);
    page += "| --- | --- | --- | --- |\n";
    for (const OpEntry& entry : ops_of(format.name)) {
      const OpSpec& spec = entry.spec;
      page += fmt::format("| `{}` | {} | {} | {} |\n", spec.name, spec.since, spec.attributes,
                          spec.limits);
    }
  }
  return page;
}

}  // namespace tegula::import
