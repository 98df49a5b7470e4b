#include "launcher/doctor.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <future>

#include "api/standard_output.hpp"
#include "base/fail.hpp"
#include "base/settings.hpp"
#include "launcher/calibrate.hpp"
#include "launcher/command.hpp"
#include "launcher/text.hpp"
#include "transport/launch.hpp"

namespace tegula::launcher {
namespace {

constexpr double usual_patience_seconds = 60;
constexpr std::array<std::string_view, 10> topics{
    "ranks", "hosts", "cores", "binding", "BLIS", "memory", "devices", "links", "spill", "signals"};

std::string describe(const Finding& finding, const std::vector<std::string>& hosts) {
  constexpr std::array<std::string_view, 3> verdicts{"ok", "warning", "FAULT"};
  constexpr std::size_t most_named = 4;
  std::string where;
  for (std::size_t i = 0; i < std::min(hosts.size(), most_named); ++i) {
    where += (i > 0 ? ", " : "") + hosts[i];
  }
  if (hosts.size() > most_named) where += fmt::format(" and {} more", hosts.size() - most_named);
  if (!where.empty()) where += ": ";
  std::string text = fmt::format("{:8} {:8} {}{}\n", verdicts[static_cast<int>(finding.verdict)],
                                 finding.topic, where, finding.text);
  if (!finding.remedy.empty()) text += fmt::format("{:18}Remedy: {}\n", "", finding.remedy);
  return text;
}

Index count_of(const Findings& findings, Verdict verdict) {
  return std::count_if(findings.begin(), findings.end(),
                       [verdict](const Finding& finding) { return finding.verdict == verdict; });
}

std::string report(const Findings& findings) {
  std::string text;
  Findings shown;
  for (const std::string_view topic : topics) {
    for (const Finding& finding : findings) {
      const auto is_alike = [&finding](const Finding& other) {
        return other.topic == finding.topic && other.text == finding.text;
      };
      if (finding.topic != topic || std::any_of(shown.begin(), shown.end(), is_alike)) continue;
      std::vector<std::string> hosts;
      for (const Finding& other : findings) {
        if (is_alike(other) && (hosts.empty() || hosts.back() != other.host)) {
          hosts.push_back(other.host);
        }
      }
      text += describe(finding, hosts);
      shown.push_back(finding);
    }
  }
  return text + fmt::format("\n{}, {}.\n", counted(count_of(shown, Verdict::fault), "fault"),
                            counted(count_of(shown, Verdict::warning), "warning"));
}

/// MPI waits for ever on ranks that cannot be reached, so this ends the process unless it is
/// destroyed in time.
class Deadline {
 public:
  explicit Deadline(double seconds)
      : watcher_(std::async(std::launch::async, watch, met_.get_future(), seconds)) {}
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() { met_.set_value(); }

 private:
  static void watch(std::future<void> met, double seconds) {
    if (met.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready) return;
    const Finding silence{
        Verdict::fault, "links", "", fmt::format("some ranks gave no answer within {} s", seconds),
        "open the firewall between the hosts, and name the network that they share: mpirun --mca "
        "btl_tcp_if_include INTERFACE. --stall-timeout allows more time."};
    std::fputs(describe(silence, {}).c_str(), stdout);
    std::fflush(stdout);
    std::_Exit(1);
  }

  std::promise<void> met_;
  std::future<void> watcher_;
};

/// A fault in this rank's options surfaces in `agree`, where all ranks hear of it.
Options completed_if_sound(const Options& given) {
  try {
    return complete_options(given);
  } catch (const Error&) {
    return given;
  }
}

Findings examine(const Options& given) {
  const Options options = completed_if_sound(given);
  std::optional<Deadline> deadline;
  if (is_speaker()) deadline.emplace(options.stall_timeout.value_or(usual_patience_seconds));
  const std::optional<Launched> launch = find_launch();
  const std::unique_ptr<World> world = launch ? make_mpi_world(std::nullopt) : make_local_world(1);
  // The doctor reports what a job would refuse or warn of, and makes no folder.
  Options harmless = given;
  harmless.spill_dir = "none";
  harmless.local_ranks = 1;
  harmless.quiet = true;
  const Agreement agreement = agree(*world, harmless);

  Findings findings = examine_hosts(*world, agreement, options);
  const Findings links = examine_links(*world, agreement.cluster);
  findings.insert(findings.end(), links.begin(), links.end());
  if (const auto signals = examine_signals(launch ? launch->launcher : "")) {
    findings.push_back(*signals);
  }
  findings.push_back({Verdict::ok, "ranks", "",
                      launch ? fmt::format("{} of one build, started by {}",
                                           counted(world->size(), "rank"), launch->launcher)
                             : "1 rank; to check a cluster, start the doctor as you start jobs"});
  return findings;
}

class DoctorCommand : public Command {
 public:
  Usage usage() override {
    return {"doctor",
            "Check ranks, cores, binding, BLIS, memory, devices, links and spill folders",
            {{"--calibrate", "FILE", "Also measure the machines, and write a file for tegula plan",
              &machine_file_}},
            "Start it as you start jobs, with the same launcher and options.\n"
            "Exit status: 0 if there is no fault, and otherwise 1."};
  }

  int execute(const Options& options) override {
    const Findings findings = examine(options);
    if (is_speaker()) write_standard_output(report(findings));
    // Whatever was found: a faulty set-up is still the one that a plan should predict.
    if (machine_file_) calibrate(options, *machine_file_);
    // Were another rank to fail first, the launcher might end rank 0 before it has said why.
    return is_speaker() && count_of(findings, Verdict::fault) > 0 ? 1 : 0;
  }

 private:
  std::optional<std::string> machine_file_;
};

const CommandEntry<DoctorCommand> entry;

}  // namespace

}  // namespace tegula::launcher
