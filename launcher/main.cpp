#include <CLI/CLI.hpp>

#include <cstdio>

#include "api/standard_output.hpp"
#include "base/fail.hpp"
#include "base/settings.hpp"
#include "launcher/command.hpp"

namespace tegula::launcher {
namespace {

constexpr const char* runtime_group = "Runtime options";

void add_argument(CLI::App& app, const Argument& argument) {
  CLI::Option* option = nullptr;
  if (auto* const* flag = std::get_if<bool*>(&argument.destination)) {
    app.add_flag(argument.names, **flag, argument.help);
    return;
  }
  if (auto* const* many = std::get_if<std::vector<std::string>*>(&argument.destination)) {
    option = app.add_option(argument.names, CLI::callback_t(), argument.help)->take_all();
    option->each([values = *many](const std::string& text) { values->push_back(text); });
  } else {
    auto* value = std::get<std::optional<std::string>*>(argument.destination);
    option = app.add_option_function<std::string>(
        argument.names, [value](const std::string& text) { *value = text; }, argument.help);
  }
  option->type_name(argument.value_name);
}

/// The command and every subcommand take these. Of several values for one, the last holds.
void add_runtime_options(CLI::App& app, std::vector<std::optional<std::string>>& texts) {
  auto text = texts.begin();
  for (const OptionSpec& spec : option_specs()) {
    const std::string flag = fmt::format("--{}", spec.name);
    const std::string help(spec.help);
    const auto set = [slot = text++](const std::string& value) { *slot = value; };
    CLI::Option* option = spec.value_name.empty()
                              ? app.add_flag_callback(
                                    flag, [set] { set("true"); }, help)
                              : app.add_option_function<std::string>(flag, set, help)
                                    ->type_name(std::string(spec.value_name));
    option->group(runtime_group)->take_last();
  }
}

Options runtime_options(const std::vector<std::optional<std::string>>& texts) {
  Options options;
  auto text = texts.begin();
  for (const OptionSpec& spec : option_specs()) {
    if (*text) spec.offer(options, **text, fmt::format("--{}", spec.name));
    ++text;
  }
  return options;
}

/// Names the first word that nothing took, and what may have been meant.
[[noreturn]] void refuse_leftover(const CLI::App& app, const std::string& word) {
  const CLI::App& active = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  std::vector<std::string> known;
  for (const CLI::App* command : active.get_subcommands({})) known.push_back(command->get_name());
  for (const CLI::Option* option : active.get_options()) known.push_back(option->get_name());
  const std::string typed = word.substr(0, word.starts_with('-') ? word.find('=') : word.npos);
  std::string hint = suggestion(typed, {known.begin(), known.end()});
  const char* problem = "there is no option";
  if (!word.starts_with('-')) {
    problem = &active == &app ? "there is no command" : "one argument too many:";
    if (&active == &app && word.ends_with(".tg")) hint = "; a job runs with 'tegula run JOB'";
    if (word.find('=') != word.npos) hint = "; each NAME=VALUE needs its own --set";
  }
  refuse("tegula: {} '{}'{}", problem, typed, hint.empty() ? "; see tegula --help" : hint);
}

/// Takes the words after `--` off the command line, if the subcommand passes them on. CLI11 would
/// read meaning into them.
void cut_off_passed_command(int& argc, char** argv) {
  char** const end = argv + argc;
  char** const dashes = std::find(argv + 1, end, std::string_view("--"));
  char** const name = std::find_if(argv + 1, dashes, find_command);
  PassedOn* passed_on = name == dashes ? nullptr : find_command(*name)->usage().passed_on;
  if (passed_on == nullptr || dashes == end) return;
  passed_on->command.assign(dashes + 1, end);
  argc = static_cast<int>(dashes - argv);
}

void pass_on_options(const std::vector<std::optional<std::string>>& texts, PassedOn& passed_on) {
  auto text = texts.begin();
  for (const OptionSpec& spec : option_specs()) {
    if (*text) passed_on.runtime_options.emplace_back(spec.name, **text);
    ++text;
  }
}

int dispatch(int argc, char** argv) {
  CLI::App app(purpose, "tegula");
  app.set_version_flag("--version", "tegula " TEGULA_VERSION, "Print the version and exit");
  app.footer(fmt::format("{}\nExit status: {}", option_order, exit_statuses));
  app.require_subcommand(0, 1);
  app.allow_extras();
  std::vector<std::optional<std::string>> option_texts(option_specs().size());
  add_runtime_options(app, option_texts);

  Command* chosen = nullptr;
  for (const auto& command : all_commands()) {
    const Usage usage = command->usage();
    CLI::App& subcommand = *app.add_subcommand(usage.name, usage.summary);
    for (const Argument& argument : usage.arguments) add_argument(subcommand, argument);
    add_runtime_options(subcommand, option_texts);
    if (!usage.footer.empty()) subcommand.footer(usage.footer);
    subcommand.callback([&chosen, &command] { chosen = command.get(); });
  }

  cut_off_passed_command(argc, argv);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    if (is_speaker()) write_standard_output(text.str());
    return 0;
  } catch (const CLI::ParseError& error) {
    refuse("tegula: {}; see tegula --help", error.what());
  }
  PassedOn* passed_on = chosen == nullptr ? nullptr : chosen->usage().passed_on;
  for (const std::string& word : app.remaining(passed_on == nullptr)) {
    if (word != "--") refuse_leftover(app, word);
  }
  if (passed_on != nullptr) {
    passed_on->unknown_words = app.get_subcommands().front()->remaining();
    pass_on_options(option_texts, *passed_on);
  }
  if (chosen == nullptr) refuse("{}", app.help());
  return chosen->execute(runtime_options(option_texts));
}

}  // namespace

}  // namespace tegula::launcher

int main(int argc, char** argv) {
  try {
    return tegula::launcher::dispatch(argc, argv);
  } catch (const tegula::Error& error) {
    // mpirun kills the job when any rank fails, so the others must not fail before rank 0 speaks.
    if (!tegula::launcher::is_speaker()) return 0;
    std::fprintf(stderr, "%s\n", error.what());
    return error.exit_status();
  }
}
