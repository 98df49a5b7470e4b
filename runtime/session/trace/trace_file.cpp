#include "session/trace/trace_file.hpp"

#include <algorithm>
#include <array>

#include "session/trace/text_file.hpp"

namespace tegula::watching {
namespace {

struct KindNames {
  std::string_view name;
  std::string_view category;
};

/// By `EventKind`.
constexpr std::array<KindNames, 8> kind_names{{{"tasks", "task"},
                                               {"send", "transfer"},
                                               {"receive", "transfer"},
                                               {"message", "message"},
                                               {"spill", "spill"},
                                               {"restore", "spill"},
                                               {"manager", "manager"},
                                               {"memory", "memory"}}};

const KindNames& names_of(EventKind kind) { return kind_names[static_cast<std::size_t>(kind)]; }

/// In microseconds, and exact, so that a slice never seems to overlap the next.
std::string time_text(Nanoseconds time) {
  return fmt::format("{}.{:03}", time / 1000, time % 1000);
}

/// An activity's share of each of its slices, as JSON.
struct ActivityText {
  std::string name;
  std::string arguments;
};

std::map<Activity, ActivityText> word_activities(const Recording& recording) {
  std::map<Activity, ActivityText> texts;
  for (const auto& entry : recording.activities) {
    const Activity called = entry.first;
    for (const Activity activity : {called, {recording.sites[called.site].plain, called.kernel}}) {
      std::string arguments =
          fmt::format(R"("op":{},"kernel":{})", json_string(recording.op_of(activity)),
                      json_string(recording.kernel_of(activity)));
      if (const JobLine& line = recording.sites[activity.site].line; line.number > 0) {
        arguments += fmt::format(R"(,"file":{},"line":{},"text":{})", json_string(line.file),
                                 line.number, json_string(line.text));
      }
      texts[activity] = {json_string(recording.title_of(activity)), std::move(arguments)};
    }
  }
  return texts;
}

class RankWriter {
 public:
  RankWriter(TextFile& file, const Recording& recording,
             const std::map<Activity, ActivityText>& activities, std::size_t rank)
      : file_(file),
        recording_(recording),
        activities_(activities),
        rank_(rank),
        own_(recording.ranks[rank]) {}

  void write() {
    file_.print(R"({}{{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})",
                rank_ > 0 ? ",\n" : "", rank_,
                json_string(fmt::format("rank {} on {}", rank_, own_.host)));
    for (Index thread = 0; thread < own_.threads; ++thread) {
      name_track(track_of_thread(thread), fmt::format("thread {}", thread));
    }
    for (const Event& event : own_.events) write_event(event);
    for (const MergedEvents& merged : own_.merged) write_merged(merged);
  }

 private:
  struct Lane {
    Index track;
    Nanoseconds free_from;
  };

  /// Perfetto takes a track's number for a thread id, which no two processes share.
  Index track_of_thread(Index thread) const {
    constexpr Index tracks_per_rank = 100'000;
    return static_cast<Index>(rank_ + 1) * tracks_per_rank + thread;
  }

  void name_track(Index track, std::string_view name) {
    file_.write(",\n");
    file_.print(R"({{"ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":"{}"}}}})",
                rank_, track, name);
  }

  /// Slices on one track must not overlap, so a group has as many tracks as it needs.
  Index free_track(const std::string& group, const Event& event) {
    std::vector<Lane>& lanes = lanes_[group];
    auto lane = std::find_if(lanes.begin(), lanes.end(),
                             [&event](const Lane& used) { return used.free_from <= event.start; });
    if (lane == lanes.end()) {
      lane = lanes.insert(lane, {track_of_thread(own_.threads + further_tracks_++), 0});
      name_track(lane->track, group);
    }
    lane->free_from = event.end;
    return lane->track;
  }

  void write_slice(const Event& event, Index track, std::string_view category,
                   std::string_view name, std::string_view arguments) {
    file_.write(",\n");
    file_.print(
        R"({{"ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"cat":"{}","name":{},"args":{{{}}}}})",
        rank_, track, time_text(event.start), time_text(event.end - event.start), category, name,
        arguments);
  }

  void write_memory(const Event& sample) {
    file_.write(",\n");
    file_.print(R"({{"ph":"C","pid":{},"ts":{},"name":"memory","args":{{"bytes":{}}}}})", rank_,
                time_text(sample.start), sample.amount);
  }

  void write_task(const Event& task) {
    const ActivityText& activity = activities_.at({task.site, task.kernel});
    std::string arguments = fmt::format(R"({},"task":{},"flops":{})", activity.arguments,
                                        static_cast<Index>(task.number), task.amount);
    if (const TaskFacts* facts = recording_.facts_of(task.number)) {
      std::string producers;
      for (const TaskNumber producer : recording_.producers_of(*facts)) {
        producers += (producers.empty() ? "" : ",") + std::to_string(static_cast<Index>(producer));
      }
      arguments +=
          fmt::format(R"(,"tile":[{}],"after":[{}])", recording_.tile_of(*facts), producers);
    }
    if (task.failed) arguments += R"(,"failed":true)";
    const Index track =
        task.place == on_device ? free_track("device", task) : track_of_thread(task.place);
    write_slice(task, track, "task", activity.name, arguments);
  }

  static std::string arguments_of(const Event& event) {
    switch (event.kind) {
      case EventKind::send:
      case EventKind::receive:
        return fmt::format(R"("bytes":{},"{}":{},"task":{})", event.amount,
                           event.kind == EventKind::send ? "to" : "from", event.place,
                           static_cast<Index>(event.number));
      case EventKind::message:
        return fmt::format(R"("bytes":{},"to":{})", event.amount, event.place);
      case EventKind::manager:
        return "";
      default:
        return fmt::format(R"("bytes":{})", event.amount);
    }
  }

  void write_event(const Event& event) {
    if (event.kind == EventKind::task) return write_task(event);
    if (event.kind == EventKind::memory) return write_memory(event);
    const KindNames& names = names_of(event.kind);
    write_slice(event, free_track(std::string(names.name), event), names.category,
                fmt::format(R"("{}")", names.name), arguments_of(event));
  }

  void write_merged(const MergedEvents& merged) {
    const Event& whole = merged.whole;
    if (whole.kind == EventKind::memory) return write_memory(whole);
    const bool of_tasks = whole.kind == EventKind::task;
    const std::string_view kind = names_of(whole.kind).name;
    const ActivityText text = of_tasks ? activities_.at({whole.site, whole.kernel})
                                       : ActivityText{fmt::format(R"("{}")", kind), ""};
    write_slice(whole, free_track(fmt::format("merged {}", kind), whole), "merged", text.name,
                fmt::format(R"({}{}"count":{},"busy_us":{},"{}":{:.0f})", text.arguments,
                            of_tasks ? "," : "", merged.total.count, time_text(merged.total.time),
                            of_tasks ? "flops" : "bytes", merged.total.amount));
  }

  TextFile& file_;
  const Recording& recording_;
  const std::map<Activity, ActivityText>& activities_;
  std::size_t rank_;
  const RankRecording& own_;
  std::map<std::string, std::vector<Lane>> lanes_;
  Index further_tracks_ = 0;
};

}  // namespace

void write_trace(const std::string& path, const Recording& recording) {
  Nanoseconds uncertainty = 0;
  for (const RankRecording& rank : recording.ranks) {
    uncertainty = std::max(uncertainty, rank.clock_uncertainty);
  }
  TextFile file("trace", path);
  file.print(R"({{"otherData":{{"version":1,"merged_events":{},"clock_uncertainty_us":{}}},)",
             recording.merged_events(), time_text(uncertainty));
  file.write("\n\"traceEvents\":[\n");
  const auto activities = word_activities(recording);
  for (std::size_t rank = 0; rank < recording.ranks.size(); ++rank) {
    RankWriter(file, recording, activities, rank).write();
  }
  file.write("\n]}\n");
  file.close();
}

}  // namespace tegula::watching
