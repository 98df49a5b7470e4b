#pragma once

#include <chrono>
#include <mutex>

namespace tegula {

/// While one lives, its thread's long waits call `look` now and then, as an interpreter must to run
/// its signal handlers. To end the wait, `look` interrupts the graph. Null makes for plain waits.
class WhileWaiting {
 public:
  using Look = void (*)() noexcept;
  static constexpr std::chrono::milliseconds interval{50};

  explicit WhileWaiting(Look look);
  WhileWaiting(const WhileWaiting&) = delete;
  WhileWaiting& operator=(const WhileWaiting&) = delete;
  ~WhileWaiting();

  static bool is_wanted();
  /// For a thread that waits. It lets go of `lock` for the look.
  static void look_if_due(std::unique_lock<std::mutex>& lock);

 private:
  Look former_;
};

}  // namespace tegula
