#pragma once

#include <functional>
#include <memory>

namespace tegula {

/// A function with a stack of its own, which can be suspended at any depth and resumed on any
/// thread. It lets a tiling rule be a plain loop.
class Fiber {
 public:
  /// `body` never returns or throws. When the fiber is destroyed, its stack must own nothing.
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Runs the body until it suspends.
  void resume();
  /// From inside the body, and outside any `catch` block.
  void suspend();

 private:
  struct Context;
  std::unique_ptr<Context> context_;
};

}  // namespace tegula
