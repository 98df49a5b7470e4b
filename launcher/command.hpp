#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <tegula/options.hpp>

namespace tegula::launcher {

/// One argument of a subcommand. Commands describe theirs as data, so that only main.cpp pays for
/// compiling CLI11.
struct Argument {
  std::string names;  ///< "-e,--execute", or a word without dashes for a positional argument.
  std::string value_name;
  std::string help;
  /// A switch, a value given once, or a value that may be given many times.
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*> destination;
};

/// What a command that starts other programs hands on to them, word for word.
struct PassedOn {
  std::vector<std::string> unknown_words;  ///< Before `--`.
  std::vector<std::string> command;        ///< After it.
  /// By name, as they were typed.
  std::vector<std::pair<std::string, std::string>> runtime_options;
};

struct Usage {
  std::string name;
  std::string summary;
  std::vector<Argument> arguments;
  /// Shown at the end of the help.
  std::string footer{};
  /// If null, unknown words are refused.
  PassedOn* passed_on = nullptr;
};

class Command {
 public:
  virtual ~Command() = default;

  /// The arguments point into this object.
  virtual Usage usage() = 0;
  /// Called on every rank; returns the exit status. It throws only before it starts a session, and
  /// then either alike on every rank or while no other rank waits for it.
  virtual int execute(const Options& options) = 0;
};

/// By name.
std::vector<std::unique_ptr<Command>>& all_commands();
/// Null if there is none of that name.
Command* find_command(std::string_view name);
void add_command(std::unique_ptr<Command> command);

/// Adds a subcommand: `const CommandEntry<RunCommand> entry;`.
template <class Kind>
struct CommandEntry {
  CommandEntry() { add_command(std::make_unique<Kind>()); }
};

/// Whether this process is the one that prints: rank 0, or the only one.
bool is_speaker();

}  // namespace tegula::launcher
