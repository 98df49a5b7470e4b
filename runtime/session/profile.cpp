#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include <tegula/profile.hpp>
#include <tegula/session.hpp>

#include "session/watch.hpp"

namespace tegula {
namespace {

using watching::in_seconds;
using watching::nanoseconds_now;
using watching::Total;
using watching::Watch;

/// Has every rank record its tasks while it lives.
class OpenProfile {
 public:
  explicit OpenProfile(Watch& watch) : watch_(watch) { watch_.open_profile(); }
  OpenProfile(const OpenProfile&) = delete;
  OpenProfile& operator=(const OpenProfile&) = delete;
  ~OpenProfile() { watch_.close_profile(); }

 private:
  Watch& watch_;
};

}  // namespace

Profile profile(const std::function<void()>& body) {
  synchronize();
  Watch& watch = Watch::current();
  const OpenProfile open(watch);
  std::map<std::string, Total> before = watch.totals_by_op();
  const auto start = nanoseconds_now();
  body();
  synchronize();

  Profile result{in_seconds(nanoseconds_now() - start)};
  for (const auto& [op, after] : watch.totals_by_op()) {
    const Total& earlier = before[op];
    if (after.count == earlier.count) continue;
    result.ops.push_back({op, after.count - earlier.count, in_seconds(after.time - earlier.time),
                          after.amount - earlier.amount});
  }
  std::stable_sort(result.ops.begin(), result.ops.end(),
                   [](const OpProfile& a, const OpProfile& b) { return a.seconds > b.seconds; });
  return result;
}

std::string to_string(const Profile& profile) {
  OpProfile total{"total"};
  std::size_t width = total.op.size();
  for (const OpProfile& op : profile.ops) {
    width = std::max(width, op.op.size());
    total.tasks += op.tasks;
    total.seconds += op.seconds;
    total.flops += op.flops;
  }
  const auto line = [&](const OpProfile& op) {
    return fmt::format("{:{}} {:9} {:11.6f} {:5.1f}% {:>8}\n", op.op, width, op.tasks, op.seconds,
                       total.seconds > 0 ? 100 * op.seconds / total.seconds : 0,
                       op.flops > 0 ? fmt::format("{:.2f}", op.flops_per_second() / 1e9) : "-");
  };
  std::string table = fmt::format("{:{}} {:>9} {:>11} {:>6} {:>8}\n", "op", width, "tasks",
                                  "seconds", "share", "GFLOP/s");
  for (const OpProfile& op : profile.ops) table += line(op);
  return table + line(total) + fmt::format("{:.6f} s on the wall clock", profile.seconds);
}

std::ostream& operator<<(std::ostream& stream, const Profile& profile) {
  return stream << to_string(profile);
}

}  // namespace tegula
