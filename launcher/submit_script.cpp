#include "launcher/submit_script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <iterator>

namespace tegula::launcher {
namespace {

bool is_control(unsigned char letter) { return std::iscntrl(letter) != 0; }

bool has_control(const std::string& word) {
  return std::any_of(word.begin(), word.end(), is_control);
}

bool needs_no_quotes(const std::string& word) {
  return !word.empty() && std::all_of(word.begin(), word.end(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(letter)) != std::string::npos;
  });
}

/// One word for bash, on one line: sbatch looks for directives and DOS line ends inside quotes too.
std::string shell_word(const std::string& word) {
  if (needs_no_quotes(word)) return word;
  std::string quoted = "'";
  for (const char letter : word) {
    if (letter == '\'') {
      quoted += R"('\'')";
    } else if (is_control(letter)) {
      quoted += fmt::format(R"('$'\x{:02x}'')", static_cast<int>(letter));
    } else {
      quoted += letter;
    }
  }
  return quoted + "'";
}

/// One word for sbatch's own parser, in which a backslash escapes even inside quotes.
std::string directive_word(const std::string& word) {
  if (needs_no_quotes(word)) return word;
  std::string quoted = "\"";
  for (const char letter : word) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

std::string directives(const BatchJob& job) {
  std::string text;
  for (const std::string& flag : job.flags) {
    text += has_control(flag) ? "# On sbatch's command line: " + shell_word(flag)
                              : "#SBATCH " + directive_word(flag);
    text += '\n';
  }
  return text;
}

std::string preparation(const BatchJob& job) {
  std::string text = R"(
# Slurm's early signal comes to this shell alone, which passes it on. After TERM the job is being
# cancelled, and the shell only waits for the ranks.
launcher='' cancelled=''
trap 'interrupted=yes; [[ -z $launcher ]] || kill -USR1 "$launcher"' USR1
trap 'interrupted=yes cancelled=yes; [[ -n $launcher ]] || exit 143' TERM
)";
  if (!job.setup.empty()) {
    text += "\nset -e\n";
    for (const std::string& line : job.setup) text += line + '\n';
    text += "set +e\n";
  }
  text += "\nexport SLURM_EXPORT_ENV=ALL\n";
  for (const auto& [name, value] : job.environment) {
    text += fmt::format("export {}={}\n", name, shell_word(value));
  }
  return text;
}

std::string command(const BatchJob& job) {
  std::string words;
  for (std::size_t i = 0; i <= job.command.size(); ++i) {
    if (job.resume_position == i) words += R"( "${resume[@]}")";
    if (i < job.command.size()) words += ' ' + shell_word(job.command[i]);
  }
  std::string text;
  if (job.resume_position) {
    text = "resume=()\n((${SLURM_RESTART_COUNT:-0} == 0)) || resume=(--resume)\n";
  }
  return text + "command=(" + words.substr(1) + R"()

# Launchers read meaning into words such as ':', so the command travels quoted, in a variable.
export BATCH_COMMAND=${command[*]@Q}
)";
}

std::string launcher(const BatchJob& job) {
  if (job.uses_srun) {
    return R"(srun --mpi=pmix ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"})";
  }
  std::string text =
      "# mpirun would load OpenCL's drivers, and one with LLVM in it swallows SIGUSR1.\n"
      "export HWLOC_COMPONENTS=-opencl${HWLOC_COMPONENTS:+,$HWLOC_COMPONENTS}\n"
      "# mpirun's daemons need all of a node's cores, which the ranks then divide.\n"
      "unset SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK\n"
      "mpirun --bind-to none -x BATCH_COMMAND";
  for (const auto& variable : job.environment) text += " -x " + variable.first;
  return text;
}

std::string launch(const BatchJob& job) {
  return launcher(job) + R"( bash -c 'eval "exec -- $BATCH_COMMAND"' &
launcher=$!
interrupted=yes
while [[ -n $interrupted ]]; do
  interrupted=''
  wait "$launcher"
  status=$?
done
)";
}

std::string ending(const BatchJob& job) {
  if (job.most_requeues == 0) return "exit \"$status\"\n";
  return fmt::format(R"(
# 75 says that the job has saved a checkpoint.
if ((status == 75)) && [[ -z $cancelled ]]; then
  if ((${{SLURM_RESTART_COUNT:-0}} < {0})); then
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "The job has been requeued {0} times, so it stops here. Submit it again to go on." >&2
  fi
fi
exit "$status"
)",
                     job.most_requeues);
}

}  // namespace

std::string batch_script(const BatchJob& job) {
  return "#!/bin/bash\n" + directives(job) + preparation(job) + command(job) + launch(job) +
         ending(job);
}

std::vector<std::string> command_line_flags(const BatchJob& job) {
  std::vector<std::string> flags;
  std::copy_if(job.flags.begin(), job.flags.end(), std::back_inserter(flags), has_control);
  return flags;
}

}  // namespace tegula::launcher
