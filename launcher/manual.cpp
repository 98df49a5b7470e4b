#include "api/standard_output.hpp"
#include "base/fail.hpp"
#include "launcher/command.hpp"

namespace tegula::launcher {
namespace {

/// Text that roff shows as it is, wherever a line starts.
std::string escaped(std::string_view text) {
  std::string roff = "\\&";
  for (const char c : text) {
    // clang-format off
    switch (c) {
      case '\\': roff += "\\e"; break;
      case '-': roff += "\\-"; break;
      case '\'': roff += "\\(aq"; break;
      case '\n': roff += "\n\\&"; break;
      default: roff += c;
    }
    // clang-format on
  }
  return roff;
}

std::string entries(const std::vector<Argument>& arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    std::string names = argument.is_positional() ? "" : argument.names + ' ';
    if (const std::size_t comma = names.find(','); comma != names.npos)
      names.insert(comma + 1, " ");
    text += fmt::format(".TP\n\\fB{}\\fI{}\\fR\n{}\n", escaped(names), escaped(argument.value_name),
                        escaped(argument.help));
  }
  return text;
}

std::string command_section(const Usage& usage) {
  std::string text = fmt::format(".SS tegula {}\n{}\n{}", usage.name, escaped(usage.summary),
                                 entries(usage.arguments));
  if (!usage.footer.empty()) text += fmt::format(".PP\n{}\n", escaped(usage.footer));
  return text;
}

std::string manual_page() {
  std::string commands;
  for (const auto& command : all_commands()) commands += command_section(command->usage());
  return fmt::format(R"(.\" -*- coding: UTF-8 -*-
.TH TEGULA 1 "" "tegula {}" "User Commands"
.nh
.ad l
.SH NAME
tegula \- matrix and machine\-learning work over MPI
.SH SYNOPSIS
[\fBmpirun \-np\fI N\fR] \fBtegula\fI COMMAND \fR[\fIOPTION\fR]...
.SH DESCRIPTION
{}
Results have the same bits on any number of ranks, and under any memory budget.
Only rank 0 prints: results to standard output, progress and errors to standard error.
.SH COMMANDS
{}.SH RUNTIME OPTIONS
Every command takes these.
{}
{}.SH EXIT STATUS
{}
.SH EXAMPLES
.nf
tegula run \-e \(aqprint(sum(uniform([4096, 4096], seed=1)))\(aq
mpirun \-np 4 tegula run job.tg \-\-memory 2G \-\-checkpoint saved \-\-resume
tegula infer model.onnx \-\-input x=x.npy \-\-output\-dir out \-\-batch 32
.fi
.SH SEE ALSO
.BR mpirun (1),
.BR sbatch (1),
and the pages in share/doc/tegula under the prefix of this installation.
)",
                     TEGULA_VERSION, escaped(purpose), commands, escaped(option_order),
                     entries(runtime_arguments()), escaped(exit_statuses));
}

class ManualCommand : public Command {
 public:
  Usage usage() override { return {"manual", "Print the manual page, for 'man -l -'", {}}; }

  int execute(const Options& /*options*/) override {
    if (is_speaker()) write_standard_output(manual_page());
    return 0;
  }
};

const CommandEntry<ManualCommand> entry;

}  // namespace
}  // namespace tegula::launcher
