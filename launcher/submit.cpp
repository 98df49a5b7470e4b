#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <sstream>
#include <utility>

#include "api/standard_output.hpp"
#include "base/fail.hpp"
#include "base/settings.hpp"
#include "launcher/command.hpp"
#include "launcher/submit_script.hpp"
#include "launcher/text.hpp"

namespace tegula::launcher {
namespace {

using Text = std::optional<std::string>;

constexpr Index usual_warning_seconds = 300;
/// As much as sbatch takes.
constexpr Index longest_warning_seconds = 65535;
constexpr Index usual_requeues = 100;

/// One of our flags that is one of sbatch's.
struct SlurmFlag {
  const char* names;
  const char* value_name;
  const char* help;
  const char* for_sbatch;
  bool is_count;
};

enum FlagIndex : std::size_t { nodes, ranks, ranks_per_node, cores_per_rank, time_limit, job_name };

constexpr std::array<SlurmFlag, 10> slurm_flags{{
    {"-N,--nodes", "N", "Machines; whole ones with a rank each, unless ranks or cores are given",
     "--nodes", false},
    {"-n,--ranks,--ntasks", "N", "Ranks in all", "--ntasks", true},
    {"--ranks-per-node,--ntasks-per-node", "N", "Ranks on each machine", "--ntasks-per-node", true},
    {"-c,--cores-per-rank,--cpus-per-task", "N", "Cores for each rank", "--cpus-per-task", true},
    {"-t,--time", "TIME", "The time limit: MINUTES, H:M:S or D-H:M:S", "--time", false},
    {"-J,--job-name", "NAME", "The job's name (default: tegula)", "--job-name", false},
    {"-p,--partition", "NAME", "The partition", "--partition", false},
    {"-A,--account", "NAME", "The account to charge", "--account", false},
    {"-G,--gpus", "[TYPE:]N", "GPUs in all", "--gpus", false},
    {"-o,--output", "FILE", "The job's log (default: slurm-JOB.out)", "--output", false},
}};

std::optional<Index> parse_whole(std::string_view text) {
  const int number = parse_number<int>(text).value_or(-1);
  if (number < 0) return std::nullopt;
  return number;
}

Index read_count(std::string_view text, std::string_view flag) {
  const Index count = parse_whole(text).value_or(0);
  if (count == 0) refuse("{}: '{}' is not a positive whole number", flag, text);
  return count;
}

/// In seconds; 0 is no limit, as it is for Slurm.
Index read_time_limit(const std::string& text) {
  if (text == "UNLIMITED" || text == "INFINITE" || text == "unlimited" || text == "infinite") {
    return 0;
  }
  const std::size_t dash = text.find('-');
  const auto colons = std::count(text.begin(), text.end(), ':');
  constexpr std::array<Index, 4> units{86400, 3600, 60, 1};
  std::size_t unit = dash != std::string::npos ? 0 : colons == 2 ? 1 : 2;
  Index seconds = 0;
  for (std::size_t start = 0; start <= text.size(); ++unit) {
    const std::size_t end = unit == 0 ? dash : std::min(text.find(':', start), text.size());
    const std::optional<Index> number = parse_whole(text.substr(start, end - start));
    if (!number || unit == units.size()) {
      refuse("--time: '{}' is not MINUTES, M:S, H:M:S, D-H, D-H:M or D-H:M:S", text);
    }
    seconds += *number * units[unit];
    start = end + 1;
  }
  return seconds;
}

bool has_flag(const std::vector<std::string>& words, const std::string& flag) {
  return std::any_of(words.begin(), words.end(), [&flag](const std::string& word) {
    return word == flag || word.starts_with(flag + "=");
  });
}

/// Joins each flag to its value, so that sbatch can take no value for anything else.
std::vector<std::string> other_sbatch_flags(const std::vector<std::string>& words) {
  std::vector<std::string> flags;
  bool may_take_value = false;
  for (const std::string& word : words) {
    if (word.size() > 1 && word.starts_with('-')) {
      flags.push_back(word);
      may_take_value = word.starts_with("--") ? word.find('=') == word.npos : word.size() == 2;
    } else if (std::exchange(may_take_value, false)) {
      flags.back() += flags.back().starts_with("--") ? "=" + word : word;
    } else {
      refuse("tegula submit: '{}' is no flag; the command goes after --", word);
    }
  }
  if (has_flag(flags, "--wrap")) refuse("tegula submit: --wrap: the command goes after --");
  if (has_flag(flags, "--signal")) refuse("tegula submit: --signal: use --signal-before SECONDS");
  return flags;
}

bool is_on_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path == nullptr ? "" : path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((std::filesystem::path(folder) / program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

/// A slip should show now, and not when the job leaves the queue. But a path may exist on the nodes
/// alone, and a line of set-up may bring a program.
void require_program(const BatchJob& job) {
  const std::string& program = job.command.front();
  if (program.ends_with(".tg")) refuse("tegula submit: a job runs with: -- run {}", program);
  if (program.find('/') != std::string::npos || !job.setup.empty() || is_on_path(program)) return;
  refuse("tegula submit: '{}' is neither a command of tegula's nor a program on PATH", program);
}

/// Becomes sbatch, with the script as its input. So no shell comes between, and no file is left.
[[noreturn]] void run_sbatch(const BatchJob& job) {
  const std::string script = batch_script(job);
  const int file = memfd_create("script", 0);
  if (file < 0 || pwrite(file, script.data(), script.size(), 0) != std::ssize(script) ||
      dup2(file, STDIN_FILENO) < 0) {
    fail("tegula submit: cannot hand the script to sbatch: {}", describe_errno(errno));
  }
  std::vector<std::string> words = command_line_flags(job);
  words.insert(words.begin(), "sbatch");
  std::vector<char*> arguments(words.size() + 1);
  std::transform(words.begin(), words.end(), arguments.begin(),
                 [](std::string& word) { return word.data(); });
  execvp(arguments.front(), arguments.data());
  fail(
      "tegula submit: cannot run sbatch: {}. Submit from a machine that has Slurm, or print the "
      "script with --dry-run",
      describe_errno(errno));
}

class SubmitCommand : public Command {
 public:
  Usage usage() override {
    std::vector<Argument> arguments;
    for (std::size_t i = 0; i < slurm_flags.size(); ++i) {
      const SlurmFlag& flag = slurm_flags[i];
      arguments.push_back({flag.names, flag.value_name, flag.help, &values_[i]});
    }
    arguments.insert(
        arguments.end(),
        {{"--setup", "LINE", "Shell code to run first, such as 'module load openmpi'", &setup_},
         {"--launcher", "NAME", "What starts the ranks: mpirun (default) or srun", &launcher_},
         {"--signal-before", "SECONDS",
          "Send SIGUSR1 so long before the limit (default: 300, if it has checkpoints)", &warning_},
         {"--requeue", "", "Requeue on exit status 75 (default: if it has checkpoints)", &requeue_},
         {"--no-requeue", "", "Never requeue", &no_requeue_},
         {"--max-requeues", "N", "Stop after so many (default: 100)", &most_requeues_},
         {"--dry-run", "", "Print the script, and submit nothing", &dry_run_}});
    return {"submit", "Submit a command to Slurm: tegula submit [FLAG...] -- COMMAND...", arguments,
            "COMMAND is one of tegula's, such as 'run job.tg', or a program of your own.\n"
            "Runtime options go to the job, and any other flag goes to sbatch: --qos=long.",
            &passed_on_};
  }

  int execute(const Options& /*options*/) override {
    if (passed_on_.command.empty()) {
      refuse("tegula submit: give the command after --, as in: tegula submit -N 2 -- run job.tg");
    }
    BatchJob job{.flags = resource_flags(),
                 .setup = setup_,
                 .uses_srun = launcher_ == "srun",
                 .command = passed_on_.command};
    if (!job.uses_srun && launcher_.value_or("mpirun") != "mpirun") {
      refuse("--launcher: '{}' is neither mpirun nor srun", *launcher_);
    }
    for (const auto& [name, text] : passed_on_.runtime_options) {
      job.environment.emplace_back(variable_for(name), text);
    }
    arrange_restarts(job, find_subcommand(job.command));
    require_program(job);
    const std::vector<std::string> others = other_sbatch_flags(passed_on_.unknown_words);
    job.flags.insert(job.flags.end(), others.begin(), others.end());

    if (!is_speaker()) return 0;
    if (!dry_run_) run_sbatch(job);
    write_standard_output(batch_script(job));
    return 0;
  }

 private:
  std::vector<std::string> resource_flags() const {
    // A restart must not wipe the log.
    std::vector<std::string> flags{"--open-mode=append"};
    if (!values_[job_name]) flags.emplace_back("--job-name=tegula");
    for (std::size_t i = 0; i < slurm_flags.size(); ++i) {
      const SlurmFlag& flag = slurm_flags[i];
      if (!values_[i]) continue;
      if (flag.is_count) read_count(*values_[i], flag.for_sbatch);
      flags.push_back(fmt::format("{}={}", flag.for_sbatch, *values_[i]));
    }
    const auto counts_ranks = [](const std::string& word) {
      return word.starts_with("--ntasks-per-");
    };
    const std::vector<std::string>& others = passed_on_.unknown_words;
    if (!values_[ranks] && !values_[ranks_per_node] &&
        std::none_of(others.begin(), others.end(), counts_ranks)) {
      flags.emplace_back("--ntasks-per-node=1");
      if (values_[nodes] && !values_[cores_per_rank]) flags.emplace_back("--exclusive");
    }
    return flags;
  }

  /// Makes a command of tegula's start with this program, and gives the place of its subcommand.
  static std::optional<std::size_t> find_subcommand(std::vector<std::string>& command) {
    const std::string self = std::filesystem::read_symlink("/proc/self/exe");
    if (command.front() == "tegula") {
      command.front() = self;
    } else if (find_command(command.front()) != nullptr || command.front().starts_with('-')) {
      command.insert(command.begin(), self);
    } else if (std::filesystem::path(command.front()).filename() != "tegula") {
      return std::nullopt;
    }
    const auto name = std::find_if(command.begin(), command.end(), find_command);
    if (name == command.end()) refuse("tegula submit: name a command, as in: -- run job.tg");
    return name - command.begin();
  }

  /// A command that cannot save its state gets no signal, which would only end it early.
  void arrange_restarts(BatchJob& job, std::optional<std::size_t> subcommand) const {
    const bool has_checkpoints = subcommand && (job.command[*subcommand] == "train" ||
                                                has_flag(job.command, "--checkpoint"));
    const bool wants_requeue = requeue_ || most_requeues_;
    if (wants_requeue && no_requeue_) refuse("tegula submit: --no-requeue forbids requeuing");
    if (subcommand && !has_checkpoints && (wants_requeue || warning_)) {
      refuse("tegula submit: to stop early and resume, the command needs --checkpoint DIR");
    }
    if (has_checkpoints && !has_flag(job.command, "--resume"))
      job.resume_position = *subcommand + 1;
    const Index warning = warning_seconds();
    if (has_checkpoints || wants_requeue || warning_) {
      job.flags.push_back(fmt::format("--signal=B:USR1@{}", warning));
    }
    if (no_requeue_) {
      job.flags.emplace_back("--no-requeue");
    } else if (has_checkpoints || wants_requeue) {
      job.flags.emplace_back("--requeue");
      job.most_requeues =
          most_requeues_ ? read_count(*most_requeues_, "--max-requeues") : usual_requeues;
    }
  }

  Index warning_seconds() const {
    const Index limit = values_[time_limit] ? read_time_limit(*values_[time_limit]) : 0;
    // Slurm counts a limit in whole minutes.
    const Index granted = (limit + 59) / 60 * 60;
    if (!warning_)
      return limit == 0 ? usual_warning_seconds : std::min(usual_warning_seconds, granted / 4);
    const Index seconds = read_count(*warning_, "--signal-before");
    if (seconds > longest_warning_seconds) {
      refuse("--signal-before: Slurm takes at most {} seconds", longest_warning_seconds);
    }
    if (limit > 0 && seconds >= granted) {
      refuse("--signal-before: {} seconds would leave no time to work within --time {}", seconds,
             *values_[time_limit]);
    }
    return seconds;
  }

  std::array<Text, slurm_flags.size()> values_;
  std::vector<std::string> setup_;
  Text launcher_;
  Text warning_;
  Text most_requeues_;
  bool requeue_ = false;
  bool no_requeue_ = false;
  bool dry_run_ = false;
  PassedOn passed_on_;
};

const CommandEntry<SubmitCommand> entry;

}  // namespace
}  // namespace tegula::launcher
