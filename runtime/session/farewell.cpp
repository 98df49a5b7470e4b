#include "session/farewell.hpp"

namespace tegula {
namespace {

struct Farewell {
  Channel channel;
  RankStats stats;
  std::string_view device_name;
  WordSpan fallbacks;

  auto fields() {
    return std::tie(channel, stats.tasks, stats.busy_seconds, stats.bytes_sent,
                    stats.bytes_received, stats.peak_bytes, stats.spilled_bytes, stats.messages,
                    stats.device_tasks, stats.device_peak_bytes, stats.bytes_uploaded,
                    stats.bytes_downloaded, stats.evicted_bytes, device_name, fallbacks);
  }
};

}  // namespace

Words farewell_of(RankDriver& driver, double busy_seconds) {
  const WorkerCounts counts = driver.worker().counts();
  const DeviceStore* store = driver.worker().device();
  const std::string device_name = store != nullptr ? store->device().name() : "";
  return packed(Farewell{Channel::farewell,
                         {counts.tasks, busy_seconds, counts.bytes_sent, counts.bytes_received,
                          counts.peak_bytes, counts.spilled_bytes, driver.messages_sent(), "",
                          counts.device_tasks, counts.device_peak_bytes, counts.bytes_uploaded,
                          counts.bytes_downloaded, counts.evicted_bytes},
                         device_name,
                         counts.fallbacks});
}

void add_farewell(Stats& stats, Rank from, WordSpan message) {
  auto farewell = unpack<Farewell>(message);
  farewell.stats.device_name = farewell.device_name;
  stats.per_rank[static_cast<std::size_t>(from)] = farewell.stats;
  stats.tasks += farewell.stats.tasks;
  stats.messages += farewell.stats.messages;
  if (farewell.fallbacks.empty()) return;
  const std::vector<std::string> names = kernel_names();
  for (std::size_t kernel = 0; kernel < farewell.fallbacks.size(); ++kernel) {
    const Index count = farewell.fallbacks[kernel];
    if (count > 0) stats.cpu_fallbacks[names[kernel]] += count;
  }
}

}  // namespace tegula
