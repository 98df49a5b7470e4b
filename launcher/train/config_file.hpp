#pragma once

#include "job/params.hpp"
#include "launcher/train/settings.hpp"

namespace tegula::launcher::train {

/// A config's tables by name. "" holds the keys that stand before the first, and a table that the
/// file lacks is there and empty.
using ConfigTables = std::map<std::string, Settings>;

/// Reads the TOML file, and lays the values of `--set` over it.
ConfigTables read_config_file(const std::string& path, const job::Params& overrides);

}  // namespace tegula::launcher::train
