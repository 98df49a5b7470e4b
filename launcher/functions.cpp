#include <map>

#include "api/standard_output.hpp"
#include "base/fail.hpp"
#include "import/ops_page.hpp"
#include "job/builtins.hpp"
#include "launcher/command.hpp"

namespace tegula::launcher {
namespace {

using Families = std::map<std::string, std::vector<const Function*>>;

constexpr std::string_view page_head = R"(# Functions

Every function that a [job](jobs.md) can call. `tegula functions --markdown > docs/functions.md`
writes this page from the function table, and `tegula functions NAME` describes one function.

Names, arguments, broadcasting and type promotion follow the Python array API standard, and NumPy 2
where that is silent. A number or a nested list serves wherever a tensor is wanted. In the examples,
`x` and `y` are 5×7, `v` has 7 elements and `t` is 3×4×5, all float64 in (0, 1); `k` is 5×7 int64
in [0, 5).
)";

Families families() {
  Families all;
  for (const auto* table : {&all_functions(), &job::all_builtins()}) {
    for (const Function& function : *table) all[function.family].push_back(&function);
  }
  return all;
}

std::string overview() {
  std::string text;
  for (const auto& [title, functions] : families()) {
    text += fmt::format("{}{}\n", text.empty() ? "" : "\n", title);
    for (const Function* function : functions) text += fmt::format("  {}\n", function->signature);
  }
  return text;
}

std::string description(const std::string& name) {
  std::string text;
  std::vector<std::string_view> known;
  for (const auto& family : families()) {
    for (const Function* function : family.second) {
      known.emplace_back(function->name);
      if (function->name != name) continue;
      text += fmt::format("{}\n  {}\n", function->signature, function->summary);
      for (const std::string& example : function->examples)
        text += fmt::format("    {}\n", example);
    }
  }
  if (text.empty()) refuse("there is no function '{}'{}", name, suggestion(name, known));
  return text;
}

std::string table_cell(std::string_view text) {
  std::string cell;
  for (const char c : text) cell += c == '|' ? "\\|" : std::string(1, c);
  return cell;
}

std::string markdown_page() {
  std::string page(page_head);
  for (const auto& [title, functions] : families()) {
    page += fmt::format("\n## {}\n\n| function | result | example |\n| --- | --- | --- |\n", title);
    for (const Function* function : functions) {
      const auto& examples = function->examples;
      page +=
          fmt::format("| `{}` | {} | {} |\n", function->signature, table_cell(function->summary),
                      examples.empty() ? "" : table_cell("`" + examples.front() + "`"));
    }
  }
  return page;
}

std::string example_lines() {
  std::string text;
  for (const Function& function : all_functions()) {
    for (const std::string& example : function.examples) {
      text += fmt::format("{}\t{}\n", function.name, example);
    }
  }
  return text;
}

class FunctionsCommand : public Command {
 public:
  Usage usage() override {
    return {"functions",
            "List the functions that jobs can call, or describe one",
            {{"name", "NAME", "The function to describe", &name_},
             {"--markdown", "", "Print the reference page", &markdown_},
             {"--ops", "", "Print the page of the ops that imported models may use", &ops_},
             {"--examples", "", "Print every example, after its function and a tab", &examples_}}};
  }

  int execute(const Options& /*options*/) override {
    if (name_.has_value() + markdown_ + ops_ + examples_ > 1) {
      refuse("tegula functions: give one of NAME, --markdown, --ops and --examples");
    }
    if (is_speaker()) write_standard_output(text());
    return 0;
  }

 private:
  std::string text() const {
    if (name_) return description(*name_);
    if (markdown_) return markdown_page();
    if (ops_) return import::ops_page();
    return examples_ ? example_lines() : overview();
  }

  std::optional<std::string> name_;
  bool markdown_ = false;
  bool ops_ = false;
  bool examples_ = false;
};

const CommandEntry<FunctionsCommand> entry;

}  // namespace
}  // namespace tegula::launcher
