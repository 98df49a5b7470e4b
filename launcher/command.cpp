#include "launcher/command.hpp"

#include <algorithm>

#include "base/settings.hpp"
#include "transport/launch.hpp"

namespace tegula::launcher {

std::vector<std::unique_ptr<Command>>& all_commands() {
  static std::vector<std::unique_ptr<Command>> commands;
  return commands;
}

Command* find_command(std::string_view name) {
  for (const auto& command : all_commands()) {
    if (command->usage().name == name) return command.get();
  }
  return nullptr;
}

void add_command(std::unique_ptr<Command> command) {
  auto& commands = all_commands();
  const std::string name = command->usage().name;
  const auto is_later = [&name](const auto& other) { return other->usage().name > name; };
  commands.insert(std::find_if(commands.begin(), commands.end(), is_later), std::move(command));
}

std::vector<Argument> runtime_arguments() {
  std::vector<Argument> arguments;
  for (const OptionSpec& spec : option_specs()) {
    arguments.push_back(
        {"--" + std::string(spec.name), std::string(spec.value_name), std::string(spec.help), {}});
  }
  return arguments;
}

bool is_speaker() { return launcher_rank().value_or(0) == 0; }

}  // namespace tegula::launcher
