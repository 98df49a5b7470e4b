#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <tegula/session.hpp>

#include "api/checkpoint/describe.hpp"
#include "api/standard_output.hpp"
#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "exec/package.hpp"
#include "exec/syntax_walk.hpp"
#include "import/description.hpp"
#include "io/paths.hpp"
#include "job/checker.hpp"
#include "job/parser.hpp"
#include "job/writer.hpp"
#include "launcher/compile_arguments.hpp"
#include "launcher/inspect_data.hpp"

namespace tegula::launcher {
namespace {

using Lines = std::vector<std::string>;

/// Nothing if there are no lines.
std::string section(std::string_view title, const Lines& lines) {
  std::string text = lines.empty() ? "" : fmt::format("{}:\n", title);
  for (const std::string& line : lines) text += "  " + printable(line) + "\n";
  return text;
}

Lines lines_of(const std::vector<Port>& ports, const Lines& updated = {}) {
  Lines lines;
  for (const Port& port : ports) {
    const bool changes = std::count(updated.begin(), updated.end(), port.name) > 0;
    lines.push_back(fmt::format("{}: {}{}", port.name, exec::type_text(port.dtype, port.shape),
                                changes ? ", updated" : ""));
  }
  return lines;
}

std::string describe(const exec::Signature& signature, const std::vector<Port>& variables) {
  return section("feeds", lines_of(signature.feeds)) +
         section("targets", lines_of(signature.targets)) +
         section("variables", lines_of(variables, signature.updates));
}

std::string describe_package(const std::string& path) {
  const exec::Manifest manifest = exec::open_package(path).manifest;
  Lines specialisations;
  specialisations.reserve(manifest.specialisations.size());
  for (const std::vector<TensorType>& inputs : manifest.specialisations) {
    specialisations.push_back(exec::types_text(inputs));
  }
  return fmt::format("{}: Tegula package, version {}, {}, optimization {}\n", path,
                     exec::package_version,
                     describe_size(manifest.job.bytes + manifest.values.bytes),
                     *manifest.options.optimization) +
         describe(manifest.signature, manifest.variables) +
         section("constants", lines_of(manifest.constants)) +
         section("specializations", specialisations);
}

std::string describe_imported(const import::Format& format, const std::string& path) {
  const import::Description description = import::describe_model(format, path);
  std::string text = printable(description.headline) + "\n";
  for (const auto& [title, lines] : description.sections) text += section(title, lines);
  return text;
}

std::string text_of(const job::Expression& expression) {
  std::string line = job::write_block({{{job::StatementKind::evaluate, 0, {expression}}}, {}});
  line.pop_back();
  return line;
}

/// What a job's text says, before its params have values.
struct Outline {
  std::set<std::string> params;
  Lines files;
  bool lacks_params = false;
  bool is_executable = false;
};

Outline outline_of(const job::Program& program, const CompileOptions& options) {
  Outline outline;
  exec::for_each_expression(program.body, [&](const job::Expression& call) {
    if (call.kind != job::ExpressionKind::call || call.operands.empty()) return;
    if (call.name == "load" || call.name == "save") {
      outline.files.push_back(fmt::format("{}s {}", call.name, text_of(call.operands[0])));
    }
    outline.is_executable = outline.is_executable || call.name == "target" || call.name == "update";
    const auto* name = call.operands[0].constant.as<std::string>();
    if (call.name != "param" || name == nullptr) return;
    const bool has_default = call.operands.size() > 1;
    outline.params.insert(*name + (has_default ? " = " + text_of(call.operands[1]) : ""));
    outline.lacks_params = outline.lacks_params || !(has_default || options.params.contains(*name));
  });
  return outline;
}

std::string describe_job(const std::string& path, const CompileOptions& options) {
  job::Program program = job::parse(exec::read_job_file(path), path);
  const Outline outline = outline_of(program, options);
  std::string text = fmt::format("{}: job\n", path) +
                     section("params", {outline.params.begin(), outline.params.end()}) +
                     section("files", outline.files);
  if (outline.lacks_params) {
    return text + (outline.is_executable ? "For its feeds and targets, --set its params.\n" : "");
  }
  job::check(program, {options.params.begin(), options.params.end()});
  if (!outline.is_executable) return text;
  const Executable executable = load_executable(path, options);
  return text + describe({executable.feeds(), executable.targets(), executable.updates()},
                         exec::ports_of(executable.variables()));
}

class InspectCommand : public Command {
 public:
  Usage usage() override {
    return arguments_.added_to(
        {"inspect",
         "Describe a job, a model, a package, a checkpoint or a data file",
         {{"file", "FILE", "What to describe", &path_},
          {"--dump", "", "Print a job, a model or a package as the job that it compiles to",
           &dumps_}}});
  }

  int execute(const Options& options) override {
    if (!path_)
      refuse("tegula inspect: give a job, a model, a package, a checkpoint or a data file");
    const CompileOptions settings = arguments_.options();
    const std::string extension = io::extension_of(*path_);
    if (dumps_ || extension == ".tg" || extension == ".py") {
      const auto program = [&] {
        write_standard_output(dumps_ ? load_executable(*path_, settings).dump()
                                     : describe_job(*path_, settings));
      };
      return run(0, nullptr, program, options);
    }
    if (is_speaker()) write_standard_output(describe_stored());
    return 0;
  }

 private:
  std::string describe_stored() const {
    if (const import::Format* format = import::format_of(*path_)) {
      return describe_imported(*format, *path_);
    }
    if (holds_checkpoints(*path_)) return describe_checkpoints(*path_);
    return exec::names_package(*path_) ? describe_package(*path_) : describe_data(*path_);
  }

  CompileArguments arguments_;
  std::optional<std::string> path_;
  bool dumps_ = false;
};

const CommandEntry<InspectCommand> entry;

}  // namespace
}  // namespace tegula::launcher
