#include "session/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "session/session_access.hpp"
#include "transport/launch.hpp"

namespace tegula {
namespace {

constexpr const char* erase_line = "\r\x1b[K";
std::atomic<int> own_bars = 0;

std::string bar_of(double fraction) {
  constexpr std::size_t width = 20;
  const auto filled = static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * width);
  return fmt::format("[{}{}] {:3}%", std::string(filled, '#'), std::string(width - filled, '-'),
                     static_cast<int>(100 * fraction));
}

}  // namespace

std::string describe_progress(const ManagerProgress& progress, double seconds) {
  return fmt::format("{}  {:.0f} s  {} tasks  {:.20}", bar_of(progress.fraction), seconds,
                     progress.tasks_finished, progress.op);
}

bool ProgressBar::has_terminal() {
  const char* kind = std::getenv("TERM");
  if (kind != nullptr && std::string_view(kind) == "dumb") return false;
  if (!launcher_rank()) return isatty(STDERR_FILENO) != 0;
  // mpirun gives its ranks pipes, and copies what they write to its own standard error.
  std::error_code unknown;
  const std::string target =
      std::filesystem::read_symlink(fmt::format("/proc/{}/fd/2", getppid()), unknown);
  return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

void ProgressBar::show(const std::optional<ManagerProgress>& progress) {
  if (!progress || own_bars > 0) {
    clear();
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (!busy_since_) busy_since_ = now;
  const double seconds = std::chrono::duration<double>(now - *busy_since_).count();
  if (seconds < 1) return;
  ManagerProgress shown = *progress;
  // The total is an estimate, and the bar should not run backwards as it grows.
  shown.fraction = fraction_ = std::max(fraction_, std::min(shown.fraction, 0.99));
  std::fputs((erase_line + describe_progress(shown, seconds)).c_str(), stderr);
  is_drawn_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(is_drawn_, false)) std::fputs(erase_line, stderr);
  busy_since_.reset();
  fraction_ = 0;
}

OwnProgressBar::OwnProgressBar()
    : is_visible_(!SessionAccess::is_quiet() && ProgressBar::has_terminal()) {
  ++own_bars;
}

OwnProgressBar::~OwnProgressBar() {
  clear();
  --own_bars;
}

bool OwnProgressBar::is_due() const {
  constexpr std::chrono::milliseconds interval(200);
  return is_visible_ && (!drawn_at_ || std::chrono::steady_clock::now() - *drawn_at_ >= interval);
}

void OwnProgressBar::show(double fraction, std::string_view text) {
  std::fputs(fmt::format("{}{}  {}", erase_line, bar_of(fraction), text).c_str(), stderr);
  drawn_at_ = std::chrono::steady_clock::now();
}

void OwnProgressBar::clear() {
  if (std::exchange(drawn_at_, std::nullopt)) std::fputs(erase_line, stderr);
}

}  // namespace tegula
