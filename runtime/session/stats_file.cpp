#include "session/stats_file.hpp"

#include <nlohmann/json.hpp>

#include "session/trace/text_file.hpp"

namespace tegula {

std::string stats_text(const Stats& stats) {
  nlohmann::ordered_json json{{"version", 1},
                              {"ranks", stats.ranks},
                              {"tasks", stats.tasks},
                              {"messages", stats.messages},
                              {"seconds", stats.seconds},
                              {"manager_seconds", stats.manager_seconds},
                              {"device", stats.device.empty() ? "cpu" : stats.device},
                              {"cpu_fallbacks", stats.cpu_fallbacks}};
  for (const RankStats& rank : stats.per_rank) {
    json["per_rank"].push_back({{"tasks", rank.tasks},
                                {"busy_seconds", rank.busy_seconds},
                                {"messages", rank.messages},
                                {"bytes_sent", rank.bytes_sent},
                                {"bytes_received", rank.bytes_received},
                                {"peak_bytes", rank.peak_bytes},
                                {"spilled_bytes", rank.spilled_bytes}});
    if (rank.device_name.empty()) continue;
    json["per_rank"].back().update({{"device_name", rank.device_name},
                                    {"device_tasks", rank.device_tasks},
                                    {"device_peak_bytes", rank.device_peak_bytes},
                                    {"bytes_uploaded", rank.bytes_uploaded},
                                    {"bytes_downloaded", rank.bytes_downloaded},
                                    {"evicted_bytes", rank.evicted_bytes}});
  }
  return json.dump(2) + '\n';
}

void write_stats(const std::string& path, const Stats& stats) {
  watching::TextFile file("stats", path);
  file.write(stats_text(stats));
  file.close();
}

}  // namespace tegula
