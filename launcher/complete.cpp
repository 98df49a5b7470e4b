#include <algorithm>
#include <span>
#include <sstream>

#include "api/standard_output.hpp"
#include "job/builtins.hpp"
#include "launcher/command.hpp"

// What the scripts in completions/ ask. Where nothing is printed, the shell offers files.

namespace tegula::launcher {
namespace {

using Words = std::vector<std::string>;

Words spellings(const Argument& argument) {
  Words words;
  std::istringstream names(argument.is_positional() ? "" : argument.names);
  for (std::string name; std::getline(names, name, ',');) words.push_back(name);
  return words;
}

/// Null if the word is no option, or a switch.
const Argument* option_with_value(const std::vector<Argument>& arguments, const std::string& word) {
  for (const Argument& argument : arguments) {
    const Words names = spellings(argument);
    if (!argument.value_name.empty() && std::count(names.begin(), names.end(), word) > 0) {
      return &argument;
    }
  }
  return nullptr;
}

Words values_of(const Argument& option) {
  if (option.names == "--device") return {"auto", "cpu", "cuda", "opencl"};
  if (option.names == "--launcher") return {"mpirun", "srun"};
  return {};
}

Words function_names() {
  Words names;
  for (const auto* table : {&all_functions(), &job::all_builtins()}) {
    for (const Function& function : *table) names.push_back(function.name);
  }
  return names;
}

/// What may follow the words `before`.
Words candidates(std::span<const std::string> before, bool wants_option) {
  std::vector<Argument> arguments = runtime_arguments();
  std::string command;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == "--" && command == "submit") {
      return candidates(before.subspan(i + 1), wants_option);
    }
    if (const Argument* option = option_with_value(arguments, before[i])) {
      // Bash makes three words of --device=cuda.
      if (i + 1 < before.size() && before[i + 1] == "=") ++i;
      if (++i == before.size()) return values_of(*option);
    } else if (Command* found = command.empty() ? find_command(before[i]) : nullptr) {
      const Usage usage = found->usage();
      command = usage.name;
      arguments.insert(arguments.end(), usage.arguments.begin(), usage.arguments.end());
    }
  }
  Words words;
  if (wants_option) {
    words = command.empty() ? Words{"--help", "--version"} : Words{"--help"};
    for (const Argument& argument : arguments) {
      for (const std::string& name : spellings(argument)) words.push_back(name);
    }
  } else if (command.empty()) {
    for (const auto& known : all_commands()) words.push_back(known->usage().name);
  } else if (command == "functions") {
    words = function_names();
  }
  return words;
}

class CompleteCommand : public Command {
 public:
  Usage usage() override {
    return {"complete",
            "For shells: list what the last of the words may become: tegula complete -- WORD...",
            {},
            "",
            &passed_on_};
  }

  int execute(const Options& /*options*/) override {
    Words before = passed_on_.command;
    if (before.empty()) before.emplace_back();
    const std::string typed = before.back();
    before.pop_back();
    Words words = candidates(before, typed.starts_with('-'));
    std::sort(words.begin(), words.end());
    words.erase(std::unique(words.begin(), words.end()), words.end());
    std::string lines;
    for (const std::string& word : words) {
      if (word.starts_with(typed)) lines += word + '\n';
    }
    if (is_speaker()) write_standard_output(lines);
    return 0;
  }

 private:
  PassedOn passed_on_;
};

const CommandEntry<CompleteCommand> entry;

}  // namespace
}  // namespace tegula::launcher
