#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "manager/manager.hpp"

namespace tegula {

/// "[#####---------------]  25%  3 s  1200 tasks  matmul"
std::string describe_progress(const ManagerProgress& progress, double seconds);

/// One line on standard error, which appears once work has gone on for a second.
class ProgressBar {
 public:
  /// Whether standard error is a terminal, or leads to one through mpirun.
  static bool has_terminal();

  void show(const std::optional<ManagerProgress>& progress);
  /// Call before the program gets to print.
  void clear();

 private:
  std::optional<std::chrono::steady_clock::time_point> busy_since_;
  double fraction_ = 0;
  bool is_drawn_ = false;
};

/// The bar of a program that knows better than the manager how far it is. While one lives, it
/// takes the place of the session's.
class OwnProgressBar {
 public:
  OwnProgressBar();
  OwnProgressBar(const OwnProgressBar&) = delete;
  OwnProgressBar& operator=(const OwnProgressBar&) = delete;
  ~OwnProgressBar();

  /// Whether the bar is visible at all, and has not just been drawn.
  bool is_due() const;
  void show(double fraction, std::string_view text);
  /// Call before printing.
  void clear();

 private:
  bool is_visible_;
  std::optional<std::chrono::steady_clock::time_point> drawn_at_;
};

}  // namespace tegula
