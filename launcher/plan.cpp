#include <algorithm>

#include "api/standard_output.hpp"
#include "base/fail.hpp"
#include "base/settings.hpp"
#include "job/interpreter.hpp"
#include "launcher/command.hpp"
#include "launcher/job_source.hpp"
#include "launcher/text.hpp"
#include "session/stats_file.hpp"
#include "sim/planner.hpp"

namespace tegula::launcher {
namespace {

Rank read_ranks(std::string_view text) {
  constexpr Rank most = 65536;
  const Rank ranks = parse_number<Rank>(text).value_or(0);
  if (ranks < 1 || ranks > most) {
    refuse("--ranks: '{}' is not a whole number from 1 to {}", text, most);
  }
  return ranks;
}

std::string describe_time(double seconds) {
  if (seconds < 1) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 100) return fmt::format("{:.3g} s", seconds);
  const auto whole = static_cast<Index>(seconds);
  return fmt::format("{:.0f} s ({}:{:02}:{:02})", static_cast<double>(whole), whole / 3600,
                     whole / 60 % 60, whole % 60);
}

std::string summary_of(const Stats& stats, const Cluster& cluster, const std::string& machine) {
  RankStats all;
  Index threads = 0;
  for (Rank rank = 0; rank < cluster.size(); ++rank) {
    const RankStats& own = stats.per_rank[static_cast<std::size_t>(rank)];
    all.busy_seconds += own.busy_seconds;
    all.bytes_sent += own.bytes_sent;
    all.spilled_bytes += own.spilled_bytes;
    threads += cluster[rank].threads;
  }
  const auto most = [&stats](Index RankStats::*figure) {
    return std::max_element(stats.per_rank.begin(), stats.per_rank.end(),
                            [figure](auto& a, auto& b) { return a.*figure < b.*figure; });
  };
  const auto share = [&stats](double seconds) {
    return stats.seconds > 0 ? 100 * seconds / stats.seconds : 0;
  };
  const auto fullest = most(&RankStats::peak_bytes);
  const auto fullest_rank = static_cast<Rank>(fullest - stats.per_rank.begin());
  std::string text = fmt::format("Simulated: {} of {} on {} ({})\n", counted(stats.ranks, "rank"),
                                 counted(cluster[0].threads, "thread"),
                                 counted(cluster.ranks.back().machine + 1, "machine"), machine);
  text += fmt::format("time         {}, {:.0f}% of it in kernels\n", describe_time(stats.seconds),
                      share(all.busy_seconds / static_cast<double>(threads)));
  text += fmt::format("peak memory  {} on rank {}, of a budget of {}\n",
                      describe_size(fullest->peak_bytes), fullest_rank,
                      describe_size(cluster[fullest_rank].budget));
  text += fmt::format(
      "traffic      {} in all, and at most {} from one rank; {}\n", describe_size(all.bytes_sent),
      describe_size(most(&RankStats::bytes_sent)->bytes_sent), counted(stats.messages, "message"));
  text += fmt::format("manager      {}, for {:.0f}% of the time\n", counted(stats.tasks, "task"),
                      share(stats.manager_seconds));
  if (all.spilled_bytes > 0) {
    text += fmt::format(
        "spilled      {} in all, and at most {} on one rank: the job does not fit in memory\n",
        describe_size(all.spilled_bytes),
        describe_size(most(&RankStats::spilled_bytes)->spilled_bytes));
  }
  return text;
}

class PlanCommand : public Command {
 public:
  Usage usage() override {
    return source_.added_to(
        {"plan",
         "Predict a job's time, memory and traffic without computing it",
         {{"--ranks", "N", "How many ranks the job would have", &ranks_},
          {"--machine", "FILE",
           "A machine file, as 'tegula doctor --calibrate' writes (default: a typical cluster)",
           &machine_},
          {"--json", "", "Print the fields of --stats as JSON", &json_}}});
  }

  int execute(const Options& given) override {
    if (!is_speaker()) return 0;
    source_.require_one("plan");
    if (!ranks_) refuse("tegula plan: say how many ranks to plan for, with --ranks N");
    if (given.trace || given.report) {
      refuse("tegula plan: a plan writes no trace or report; use --json or --stats");
    }
    const Options options = complete_options(given);
    if (options.device && options.device != "cpu" && options.device != "auto") {
      refuse("tegula plan: a plan predicts for the CPU alone, not for {}", *options.device);
    }
    const job::RunOptions job_options{.params = source_.params()};
    const std::string text = source_.read();
    const Planner planner(
        {read_ranks(*ranks_), machine_ ? read_machine_file(*machine_) : MachineModel{}, options});
    try {
      job::run(text, source_.name(), job_options);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed) throw;
      fail("{}\nThis is a plan: the job would fail so on {}.", error.what(),
           counted(planner.cluster().size(), "rank"));
    }
    const Stats stats = planner.stats();
    write_standard_output(json_
                              ? stats_text(stats)
                              : summary_of(stats, planner.cluster(),
                                           machine_.value_or("a typical cluster; see --machine")));
    if (options.stats) write_stats(*options.stats, stats);
    return 0;
  }

 private:
  JobSource source_;
  std::optional<std::string> ranks_;
  std::optional<std::string> machine_;
  bool json_ = false;
};

const CommandEntry<PlanCommand> entry;

}  // namespace
}  // namespace tegula::launcher
