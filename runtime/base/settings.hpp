#pragma once

#include <span>
#include <string>
#include <string_view>

#include <tegula/options.hpp>

namespace tegula {

/// One runtime option, as the command line, the environment and config files know it.
struct OptionSpec {
  std::string_view name;        ///< "spill-dir": `--spill-dir`, `TEGULA_SPILL_DIR`, `spill_dir`.
  std::string_view value_name;  ///< "DIR"; empty for a switch, which is set with "true".
  std::string_view help;
  /// Sets the option unless it is set already. Refuses bad text, naming `source`.
  void (*offer)(Options& options, std::string_view text, std::string_view source);
};

std::span<const OptionSpec> option_specs();

/// `TEGULA_SPILL_DIR` for "spill-dir".
std::string variable_for(std::string_view option);

/// Fills what `given` leaves unset from the environment, and then from the config file.
Options complete_options(Options given);

}  // namespace tegula
