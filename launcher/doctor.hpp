#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "session/start_up.hpp"

namespace tegula::launcher {

/// One thing that the doctor has to say.
struct Finding {
  enum class Verdict : std::uint8_t { ok, warning, fault };

  Verdict verdict;
  std::string topic;
  /// Hosts with the same finding share a line. Empty for the job as a whole.
  std::string host;
  std::string text;
  std::string remedy{};
};

using Findings = std::vector<Finding>;
using Verdict = Finding::Verdict;

/// Collective, as is the next. Checks cores, binding, BLIS, memory, devices and spill folders.
/// `options` are this rank's, complete.
Findings examine_hosts(World& world, const Agreement& agreement, const Options& options);

/// Measures a link within the first machine, and one from each machine to the next.
Findings examine_links(World& world, const Cluster& cluster);

Finding examine_spill_folder(const Options& options);

/// A warning if the launcher may swallow the signal that asks for a checkpoint. It takes this
/// rank's host and environment for the launcher's, as rank 0's usually are.
std::optional<Finding> examine_signals(std::string_view launcher);

}  // namespace tegula::launcher
