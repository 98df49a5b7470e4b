#include "session/report/report_file.hpp"

#include <algorithm>
#include <utility>

#include "session/report/critical_path.hpp"
#include "session/report/curves.hpp"
#include "session/report/timeline.hpp"
#include "session/trace/text_file.hpp"

// The page is fixed text. All that comes from the run is JSON in one data element, which the
// scripts put on the page as text. Times are in microseconds.

namespace tegula::watching {
namespace {

constexpr std::string_view page =
#include "session/report/page.html.inc"
    ;
/// Each needs those before it.
constexpr std::string_view scripts =
// clang-format off
#include "session/report/common.js.inc"
#include "session/report/canvas.js.inc"
#include "session/report/timeline.js.inc"
#include "session/report/charts.js.inc"
#include "session/report/curves.js.inc"
#include "session/report/controls.js.inc"
#include "session/report/tables.js.inc"
    // clang-format on
    ;

constexpr Index most_boxes = 100'000;
constexpr Index memory_stretches_in_all = 16'384;
constexpr std::size_t most_path_boxes = 2000;

class DataWriter {
 public:
  DataWriter(TextFile& file, const Recording& recording) : file_(file), recording_(recording) {
    for (const auto& [activity, total] : recording.activities) {
      rows_[activity].total = total;
      // Merged events have lost their line.
      rows_.try_emplace({recording.sites[activity.site].plain, activity.kernel});
    }
    std::size_t position = 0;
    for (auto& entry : rows_) entry.second.position = position++;
  }

  void write() {
    file_.print(R"({{"version":1,"length":{:.3f},"keptEvents":{},"mergedEvents":{},"failed":{})",
                in_microseconds(recording_.length), recording_.kept_events(),
                recording_.merged_events(), recording_.failed_tasks);
    write_path();
    write_list("curves", reported_curves(), [this](const Curve& curve) { write_curve(curve); });
    write_list("activities", rows_, [this](const auto& row) { write_row(row.first, row.second); });
    const auto timelines = lay_out_timelines(recording_, most_boxes);
    auto timeline = timelines.begin();
    write_list("ranks", recording_.ranks,
               [&](const RankRecording& rank) { write_rank(rank, *timeline++); });
    file_.write("}");
  }

 private:
  struct Row {
    std::size_t position = 0;
    Total total;
    Total on_path;
  };

  /// A further member of the object that is being written.
  void write_list(std::string_view name, const auto& items, const auto& write_item) {
    file_.print(",\n\"{}\":[", name);
    std::string_view separator;
    for (const auto& item : items) {
      file_.write(std::exchange(separator, ","));
      write_item(item);
    }
    file_.write("]");
  }

  void write_total(std::string_view name, const Total& total) {
    file_.print(R"(,"{}":{{"count":{},"time":{:.3f},"amount":{:.0f}}})", name, total.count,
                in_microseconds(total.time), total.amount);
  }

  void write_row(Activity activity, const Row& row) {
    const JobLine& line = recording_.sites[activity.site].line;
    file_.print(R"({{"op":{},"kernel":{},"file":{},"line":{},"text":{})",
                json_string(recording_.op_of(activity)),
                json_string(recording_.kernel_of(activity)), json_string(line.file), line.number,
                json_string(line.text));
    write_total("all", row.total);
    write_total("path", row.on_path);
    file_.write("}");
  }

  void write_curve(const Curve& curve) {
    file_.print(R"({{"chart":{},"name":{})", json_string(curve.chart), json_string(curve.name));
    write_list("points", curve.points, [this](const Curve::Point& point) {
      file_.print("[{:.8g},{:.6g}]", point.epoch, point.value);
    });
    file_.write("}");
  }

  /// A list, whose fields `common.js.inc` names.
  void write_box(const Box& box) {
    const Event& event = *box.typical;
    const bool is_task = event.kind == EventKind::task;
    const TaskFacts* facts =
        is_task && box.total.count == 1 ? recording_.facts_of(event.number) : nullptr;
    file_.print(R"([{},{:.2f},{:.2f},{},{:.2f},{:.0f},{},"{}"])", box.lane,
                in_microseconds(box.start), in_microseconds(box.end - box.start), box.total.count,
                in_microseconds(box.total.time), box.total.amount,
                is_task ? rows_.at({event.site, event.kernel}).position : 0,
                facts != nullptr ? recording_.tile_of(*facts) : "");
  }

  void write_path() {
    std::vector<PathStep> path = find_critical_path(recording_);
    for (const PathStep& step : path) {
      rows_.at({step.task->site, step.task->kernel}).on_path.add(total_of(*step.task));
    }
    if (path.size() > most_path_boxes) {
      std::nth_element(path.begin(), path.begin() + most_path_boxes, path.end(),
                       [](const PathStep& a, const PathStep& b) {
                         return total_of(*a.task).time > total_of(*b.task).time;
                       });
      path.resize(most_path_boxes);
    }
    write_list("path", path, [this](const PathStep& step) {
      const Event& task = *step.task;
      file_.print("[{},", step.rank);
      write_box({task.place, task.start, task.end, total_of(task), &task});
      file_.write("]");
    });
  }

  void write_rank(const RankRecording& rank, const std::vector<Box>& boxes) {
    file_.print(R"({{"host":{},"threads":{},"budget":{})", json_string(rank.host), rank.threads,
                rank.budget);
    for (const auto& [name, kind] :
         {std::pair{"tasks", EventKind::task}, {"spills", EventKind::spill}}) {
      const auto total = rank.totals.find(kind);
      write_total(name, total != rank.totals.end() ? total->second : Total{});
    }
    write_list("sent", rank.bytes_to,
               [this](const auto& to) { file_.print("[{},{}]", to.first, to.second); });
    const Index stretches =
        std::clamp<Index>(memory_stretches_in_all / std::ssize(recording_.ranks), 64, 2048);
    write_list("memory", memory_levels(rank, recording_.length, stretches),
               [this](const MemoryLevel& level) {
                 file_.print("[{:.1f},{}]", in_microseconds(level.from), level.bytes);
               });
    write_list("boxes", boxes, [this](const Box& box) { write_box(box); });
    file_.write("}");
  }

  TextFile& file_;
  const Recording& recording_;
  std::map<Activity, Row> rows_;
};

}  // namespace

void write_report(const std::string& path, const Recording& recording) {
  TextFile file("report", path);
  file.write(page);
  file.write(R"(<script type="application/json" id="data">)");
  DataWriter(file, recording).write();
  file.print("</script>\n<script>{}</script>\n</body>\n</html>\n", scripts);
  file.close();
}

}  // namespace tegula::watching
