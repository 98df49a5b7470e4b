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

  bool is_positional() const { return !names.starts_with('-'); }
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

/// What the help and the manual page say of the whole command.
constexpr const char* purpose = "Runs matrix work on one machine, or on many under mpirun.";
constexpr const char* option_order =
    "A runtime option beats TEGULA_<NAME> in the environment, which beats the --config file.";
constexpr const char* exit_statuses =
    "0 done; 1 the job failed while running; 2 bad usage or input;\n"
    "75 stopped on a signal, with a checkpoint saved.";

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

/// The options that every command takes, described as arguments without a destination.
std::vector<Argument> runtime_arguments();

/// Adds a subcommand: `const CommandEntry<RunCommand> entry;`.
template <class Kind>
struct CommandEntry {
  CommandEntry() { add_command(std::make_unique<Kind>()); }
};

/// Whether this process is the one that prints: rank 0, or the only one.
bool is_speaker();

}  // namespace tegula::launcher
