#include "base/settings.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/fail.hpp"
#include "base/ids.hpp"
#include "base/sizes.hpp"

namespace tegula {
namespace {

using Text = std::string_view;

template <Index Most>
Index read_count(Text text, Text source) {
  Index count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc{} || end != text.end() || count < 1 || count > Most) {
    refuse("{}: '{}' is not a whole number from 1 to {}", source, text, Most);
  }
  return count;
}

constexpr auto read_thread_count = read_count<4096>;
constexpr auto read_tile = read_count<Index{1} << 40>;

Index read_size(Text text, Text source) {
  const std::optional<Index> size = parse_size(text);
  if (!size) refuse("{}: '{}' is not a size such as 256MiB or 4G", source, text);
  return *size;
}

double read_seconds(Text text, Text source) {
  constexpr double longest = 1e9;
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  if (error != std::errc{} || end != text.end() || !(seconds > 0 && seconds <= longest)) {
    refuse("{}: '{}' is not a positive number of seconds", source, text);
  }
  return seconds;
}

std::string read_text(Text text, Text source) {
  if (text.empty()) refuse("{}: the value is empty", source);
  return std::string(text);
}

std::string read_device(Text text, Text source) {
  try {
    if (text != "auto") device_named(text);
  } catch (const Error& error) {
    refuse("{}: {}", source, error.what());
  }
  return std::string(text);
}

bool read_switch(Text text, Text source) {
  if (text == "true" || text == "1") return true;
  if (text != "false" && text != "0") refuse("{}: '{}' is not true, false, 1 or 0", source, text);
  return false;
}

template <auto Field, auto Read>
void offer(Options& options, Text text, Text source) {
  auto value = Read(text, source);
  if (!(options.*Field)) options.*Field = std::move(value);
}

constexpr std::array<OptionSpec, 15> specs{{
    {"threads", "N", "Compute threads per rank (default: its share of the cores)",
     offer<&Options::threads, read_thread_count>},
    {"memory", "SIZE", "Memory per rank, such as 256MiB or 4G (default: its share of the node's)",
     offer<&Options::memory, read_size>},
    {"spill-dir", "DIR", "Where tiles go when memory is full; 'none' forbids it (default: TMPDIR)",
     offer<&Options::spill_dir, read_text>},
    {"tile", "N", "Elements along each of a tile's last two axes (default: by shape)",
     offer<&Options::tile, read_tile>},
    {"local-ranks", "N", "Ranks to run inside this process, without mpirun (default: 1)",
     offer<&Options::local_ranks, read_thread_count>},
    {"disable-passes", "NAMES", "Optimiser passes to switch off, with commas between, or 'all'",
     offer<&Options::disable_passes, read_text>},
    {"device", "KIND", "Where kernels run: cpu, cuda, opencl or auto (default: cpu)",
     offer<&Options::device, read_device>},
    {"device-memory", "SIZE", "GPU memory per rank (default: its share of what is free)",
     offer<&Options::device_memory, read_size>},
    {"tf32", "", "Let CUDA round the operands of float32 products to TF32",
     offer<&Options::tf32, read_switch>},
    {"stats", "FILE", "Write statistics as JSON at the end", offer<&Options::stats, read_text>},
    {"trace", "FILE", "Write a Perfetto trace of all ranks at the end",
     offer<&Options::trace, read_text>},
    {"report", "FILE", "Write an HTML page on the run at the end",
     offer<&Options::report, read_text>},
    {"stall-timeout", "SECONDS", "End the job when a rank is silent for so long (default: 300)",
     offer<&Options::stall_timeout, read_seconds>},
    {"quiet", "", "Show no progress bar and no warnings", offer<&Options::quiet, read_switch>},
    {"config", "FILE", "Read these options from a TOML file", offer<&Options::config, read_text>},
}};

void read_environment(Options& options) {
  for (const OptionSpec& spec : specs) {
    const std::string variable = variable_for(spec.name);
    const char* text = std::getenv(variable.c_str());
    if (text != nullptr && *text != '\0') spec.offer(options, text, variable);
  }
}

toml::table parse_config(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("{}: {}", path, describe_errno(errno));
  if (std::filesystem::is_directory(path)) refuse("{}: {}", path, describe_errno(EISDIR));
  std::ostringstream stream;
  stream << file.rdbuf();
  const std::string text = stream.str();
  if (text.find('\0') != std::string::npos) {
    refuse("{}: the file is not UTF-8 text, as TOML must be; save it as UTF-8", path);
  }
  try {
    return toml::parse(text, Text(path));
  } catch (const toml::parse_error& error) {
    refuse("{}:{}:{}: {}", path, error.source().begin.line, error.source().begin.column,
           error.description());
  }
}

std::string text_of(const toml::node& value, Text source) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* number = value.as_floating_point()) return fmt::format("{:#}", number->get());
  if (const auto* truth = value.as_boolean()) return truth->get() ? "true" : "false";
  refuse("{}: the value must be a string, a number, true or false", source);
}

void read_config(Options& options, const std::string& path) {
  std::vector<Text> names;
  names.reserve(specs.size());
  for (const OptionSpec& spec : specs) names.push_back(spec.name);
  std::vector<std::string> seen;
  for (const auto& [key, value] : parse_config(path)) {
    const std::string source = fmt::format("{}:{}: {}", path, key.source().begin.line, key.str());
    std::string name(key.str());
    std::replace(name.begin(), name.end(), '_', '-');
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end())
      refuse("{}: there is no such option{}", source, suggestion(name, names));
    if (name == "config") refuse("{}: one config file cannot name another", source);
    if (std::count(seen.begin(), seen.end(), name) > 0) refuse("{}: it is set twice", source);
    seen.push_back(name);
    specs[static_cast<std::size_t>(found - names.begin())].offer(options, text_of(value, source),
                                                                 source);
  }
}

}  // namespace

std::string variable_for(std::string_view option) {
  std::string variable = "TEGULA_";
  for (const char letter : option) {
    variable += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  }
  return variable;
}

std::span<const OptionSpec> option_specs() { return specs; }

Options complete_options(Options given) {
  if (given.threads) read_thread_count(std::to_string(*given.threads), "threads");
  if (given.local_ranks) read_thread_count(std::to_string(*given.local_ranks), "local_ranks");
  if (given.tile) read_tile(std::to_string(*given.tile), "tile");
  if (given.memory) read_size(std::to_string(*given.memory), "memory");
  if (given.device_memory) read_size(std::to_string(*given.device_memory), "device_memory");
  if (given.device) read_device(*given.device, "device");
  if (given.stall_timeout) read_seconds(fmt::format("{}", *given.stall_timeout), "stall_timeout");
  read_environment(given);
  if (given.config) read_config(given, *given.config);
  return given;
}

}  // namespace tegula
