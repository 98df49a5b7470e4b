#include "session/stalls/stall_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/origins.hpp"

namespace tegula::watching {
namespace {

using Tasks = std::vector<const OpenTask*>;

std::string describe_task(const OpenTask& task) {
  const Coords tile = task.step->grid.coords_of(task.tile);
  std::string text = fmt::format("{}, tile {} on rank {}", task.step->op->name,
                                 to_string({tile.begin(), tile.end()}), task.rank);
  const auto job = current_job_text();
  const JobLine line = job ? job->line_of(task.step->origin) : JobLine{};
  if (line.number > 0) text += fmt::format(", at {}:{}: {}", line.file, line.number, line.text);
  std::replace_if(
      text.begin(), text.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return text;
}

/// The count of `tasks`, and the oldest of each of the first few calls that made them.
std::string list_tasks(std::string_view heading, const Tasks& tasks) {
  constexpr std::size_t most_calls = 3;
  if (tasks.empty()) return "";
  std::string text = fmt::format("  {}: {}\n", heading, tasks.size());
  std::set<std::pair<OpId, Origin>> calls;
  for (const OpenTask* task : tasks) {
    if (calls.size() < most_calls && calls.emplace(task->step->op->id, task->step->origin).second) {
      text += fmt::format("    {}\n", describe_task(*task));
    }
  }
  return text;
}

std::string describe_held_work(const Stall& stall, const Manager& manager) {
  Tasks there;
  Tasks elsewhere;
  for (const OpenTask* task : manager.unfinished_tasks()) {
    (task->rank == stall.silent ? there : elsewhere).push_back(task);
  }
  if (there.empty() && elsewhere.empty()) {
    return "  no task waits on it, but the job cannot go on or end without it\n";
  }
  // The others have had the whole timeout for what they could do without it.
  return list_tasks(fmt::format("unfinished tasks on rank {}", stall.silent), there) +
         list_tasks("tasks waiting on other ranks", elsewhere);
}

}  // namespace

std::string describe_stall(const Stall& stall, const std::vector<std::string>& hosts,
                           RankDriver& driver, bool is_stopping) {
  const auto name = [&hosts](Rank rank) {
    return fmt::format("rank {} on {}", rank, hosts[static_cast<std::size_t>(rank)]);
  };
  const std::string text = fmt::format(
      "stall: {} has not answered {} for {:.3g} s, so the job ends (see --stall-timeout)\n",
      name(stall.silent), name(stall.witness), stall.silence.count());
  if (stall.witness != manager_rank && stall.silent != manager_rank) {
    return text + "  both answer rank 0, so the link between them seems to be cut\n" +
           describe_held_work(stall, *driver.manager());
  }
  if (is_stopping) return text + "  all work is done, and the session's end waits on it\n";
  if (driver.manager() != nullptr) return text + describe_held_work(stall, *driver.manager());
  return text + fmt::format("  it runs the program, so every rank waits on it; rank {} {}\n",
                            stall.witness,
                            driver.worker().idle() ? "has done all that it was sent"
                                                   : "has tasks or transfers that are unfinished");
}

}  // namespace tegula::watching
