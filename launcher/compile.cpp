#include <algorithm>
#include <filesystem>

#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "io/paths.hpp"
#include "launcher/compile_arguments.hpp"

namespace tegula::launcher {
namespace {

std::vector<TensorType> example_types(const Executable& executable, const CompileOptions& options) {
  std::vector<TensorType> types;
  for (const Port& port : executable.feeds()) {
    const auto example = options.example_shapes.find(port.name);
    const bool has_example = example != options.example_shapes.end();
    if (!has_example && std::count(port.shape.begin(), port.shape.end(), -1) > 0) {
      refuse("--specialize: the feed '{0}' has a free dimension; give --shape {0}=LENGTH,...",
             port.name);
    }
    types.push_back({has_example ? example->second : port.shape, port.dtype});
  }
  return types;
}

class CompileCommand : public Command {
 public:
  Usage usage() override {
    return arguments_.added_to(
        {"compile",
         "Turn a job or a model into a package, or any of them into a job",
         {{"source", "SOURCE", "A job, an ONNX file, a Core ML package or a package", &source_},
          {"-o,--output", "PACKAGE", "Where to write it; a name that ends in .tg gets a job",
           &output_},
          {"--optimization", "LEVEL", "0 as written, 1 with passes, 2 with replay too (default)",
           &level_},
          {"--trainable", "", "Make a model's weights variables, and not constants",
           &is_trainable_},
          {"--specialize", "", "Record a specialisation for the --shape values", &specializes_}}});
  }

  int execute(const Options& options) override {
    if (!source_ || !output_)
      refuse("tegula compile: give a job, a model or a package, and -o PACKAGE");
    CompileOptions settings = arguments_.options();
    settings.trainable = is_trainable_;
    if (level_) {
      if (level_ != "0" && level_ != "1" && level_ != "2") {
        refuse("--optimization: expected 0, 1 or 2, not '{}'", *level_);
      }
      settings.options.optimization = std::stoi(*level_);
    }
    const auto program = [&] {
      const Executable executable = load_executable(*source_, settings);
      if (specializes_) executable.specialize(example_types(executable, settings));
      if (io::extension_of(*output_) != ".tg") {
        return executable.save(*output_, {.specializations = true});
      }
      std::error_code error;
      if (std::filesystem::equivalent(*source_, *output_, error)) {
        refuse("{}: is the source; give the dump another name", *output_);
      }
      executable.dump(*output_);
    };
    return run(0, nullptr, program, options);
  }

 private:
  CompileArguments arguments_;
  std::optional<std::string> source_;
  std::optional<std::string> output_;
  std::optional<std::string> level_;
  bool is_trainable_ = false;
  bool specializes_ = false;
};

const CommandEntry<CompileCommand> entry;

}  // namespace
}  // namespace tegula::launcher
