#include <filesystem>
#include <map>

#include <tegula/files.hpp>
#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "io/binary_formats.hpp"
#include "job/source.hpp"
#include "launcher/compile_arguments.hpp"
#include "launcher/infer_batches.hpp"
#include "launcher/infer_inputs.hpp"
#include "launcher/text.hpp"

namespace tegula::launcher {
namespace {

std::string file_name_for(std::string_view target) {
  std::string name;
  for (const char c : target) {
    if (job::continues_character(c)) continue;
    const bool is_letter = (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
    name += is_letter || (c >= '0' && c <= '9') || c == '.' || c == '-' ? c : '_';
  }
  return name + ".npy";
}

std::vector<std::string> output_paths(const std::vector<Port>& targets, const std::string& folder) {
  std::vector<std::string> paths;
  std::map<std::string, std::string> writers;
  for (const Port& target : targets) {
    paths.push_back(std::filesystem::path(folder) / file_name_for(target.name));
    const auto [earlier, is_new] = writers.emplace(paths.back(), target.name);
    if (!is_new) {
      refuse("tegula infer: the targets '{}' and '{}' would both be written to {}", earlier->second,
             target.name, paths.back());
    }
    io::npy_header(paths.back(), target.dtype, {});  // Refuses a type that the format lacks.
  }
  return paths;
}

void make_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) refuse("--output-dir: {}: {}", folder, describe_errno(error.value()));
}

Index parse_batch(const std::string& text) {
  const Index batch = parse_number<Index>(text).value_or(0);
  if (batch < 1) refuse("--batch: expected a number of rows, 1 or more, not '{}'", text);
  return batch;
}

class InferCommand : public Command {
 public:
  Usage usage() override {
    Usage usage = arguments_.added_to(
        {"infer",
         "Run a job, a package or a model on files",
         {{"model", "MODEL", "A job, a package, an ONNX file or a Core ML package", &model_},
          {"--input", "NAME=FILE", "A feed's value: any file or pattern that load reads", &inputs_},
          {"--output-dir", "DIR", "Where each target goes, as NAME.npy", &folder_},
          {"--batch", "N", "Run so many rows of the inputs at a time", &batch_},
          {"--cast", "", "Convert inputs to their feeds' types, even at a loss", &casts_}}});
    usage.passed_on = &others_;
    return usage;
  }

  int execute(const Options& options) override {
    take_further_inputs();
    if (!model_ || !folder_) refuse("tegula infer: give a job or a package, and --output-dir DIR");
    const Index batch = batch_ ? parse_batch(*batch_) : 0;
    const CompileOptions settings = arguments_.options();
    return run(
        0, nullptr, [&] { infer(load_executable(*model_, settings), batch); }, options);
  }

 private:
  /// One --input may be followed by several NAME=FILE.
  void take_further_inputs() {
    Usage own = usage();
    std::vector<std::string> flags;
    for (Argument& argument : own.arguments) flags.push_back(std::move(argument.names));
    for (const Argument& argument : runtime_arguments()) flags.push_back(argument.names);
    std::vector<std::string> words = others_.unknown_words;
    words.insert(words.end(), others_.command.begin(), others_.command.end());
    for (const std::string& word : words) {
      if (word.starts_with('-')) {
        refuse("tegula infer: there is no option '{}'{}", word,
               suggestion(word, {flags.begin(), flags.end()}));
      }
      if (inputs_.empty()) refuse("tegula infer: one argument too many: '{}'", word);
      inputs_.push_back(word);
    }
  }

  void infer(const Executable& executable, Index batch) const {
    const std::vector<std::string> paths = output_paths(executable.targets(), *folder_);
    if (paths.empty()) refuse("{}: has no targets, so there is nothing to write", *model_);
    std::vector<Tensor> inputs = load_inputs(executable.feeds(), inputs_, casts_);
    if (batch > 0) {
      const Batches batches(executable, std::move(inputs), batch);
      make_folder(*folder_);
      return batches.run_into(paths);
    }
    executable.specialize_for(inputs);
    make_folder(*folder_);
    auto path = paths.begin();
    for (Tensor& result : executable.run(std::move(inputs))) save(*path++, std::move(result));
  }

  CompileArguments arguments_;
  PassedOn others_;
  std::optional<std::string> model_;
  std::vector<std::string> inputs_;
  std::optional<std::string> folder_;
  std::optional<std::string> batch_;
  bool casts_ = false;
};

const CommandEntry<InferCommand> entry;

}  // namespace
}  // namespace tegula::launcher
