#pragma once

#include <vector>

#include <tegula/variable.hpp>

namespace tegula::exec {

/// Lets a C++ function that is being compiled change a variable several times, as a batch norm that
/// runs twice does. The last value becomes the variable's one `update` when the function returns.
class LateUpdates {
 public:
  LateUpdates();
  LateUpdates(const LateUpdates&) = delete;
  LateUpdates& operator=(const LateUpdates&) = delete;
  ~LateUpdates();

  /// Where no function is being compiled, these are `update` and `Variable::value`.
  static void write(const Variable& slot, Tensor value);
  static Tensor read(const Variable& slot);

  void flush();

 private:
  struct Written {
    Variable slot;
    Tensor value;
  };
  static Written* find(const Variable& slot);

  LateUpdates* outer_;
  std::vector<Written> written_;
};

}  // namespace tegula::exec
