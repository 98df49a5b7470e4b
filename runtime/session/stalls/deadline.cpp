#include "session/stalls/deadline.hpp"

#include <cstdio>
#include <cstdlib>

namespace tegula {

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

}  // namespace tegula
