#include "session/stalls/deadline.hpp"

#include <cstdio>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/settings.hpp"
#include "session/machine.hpp"
#include "transport/launch.hpp"

namespace tegula::watching {

Deadline::Deadline(std::chrono::duration<double> limit, std::string last_words)
    : thread_([this, limit, words = std::move(last_words)] {
        constexpr std::chrono::milliseconds step(100);
        std::unique_lock lock(mutex_);
        for (auto left = limit; left.count() > 0; left -= step) {
          if (changed_.wait_for(lock, step, [this] { return is_met_; })) return;
        }
        std::fputs(words.c_str(), stderr);
        std::_Exit(1);
      }) {}

Deadline::~Deadline() {
  {
    const std::lock_guard lock(mutex_);
    is_met_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

std::unique_ptr<Deadline> start_up_deadline(const Options& given) {
  const std::optional<int> rank = launcher_rank();
  if (!rank) return nullptr;
  double timeout = default_stall_timeout;
  try {
    timeout = complete_options(given).stall_timeout.value_or(timeout);
  } catch (const Error&) {
    // The ranks refuse bad options together, later.
  }
  return std::make_unique<Deadline>(
      std::chrono::duration<double>(timeout),
      fmt::format("stall: rank {} on {} has waited {:g} s for the other ranks to start, so the job "
                  "ends (see --stall-timeout)\n",
                  *rank, host_name(), timeout));
}

}  // namespace tegula::watching
