#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include <tegula/tensor.hpp>

namespace tegula {

/// Tensors, and the numbers and texts that go with them, such as a step count.
using NamedValues = std::map<std::string, std::variant<Tensor, Index, double, std::string>>;

struct CheckpointOptions {
  /// Without it, a folder that holds checkpoints is refused.
  bool resume{};
  /// How many of the newest checkpoints stay; at least 2.
  Index keep{2};
  /// How long after a save `is_due` becomes true.
  double every_seconds{600};
  /// Settings that must not change between runs. A difference is refused by its key.
  std::map<std::string, std::string> identity{};
};

/// A folder of checkpoints, for the program on rank 0. It is locked against other programs while
/// this object lives, and the program is expected to act on `stop_requested`.
class Checkpoints {
 public:
  /// Makes the folder if need be. A session must be running.
  explicit Checkpoints(const std::string& folder, const CheckpointOptions& options = {});
  Checkpoints(Checkpoints&&) noexcept;
  Checkpoints& operator=(Checkpoints&&) noexcept;
  ~Checkpoints();

  /// The values of the newest whole checkpoint, or nothing if there is none. It also restores the
  /// counter of unseeded random ops. A damaged checkpoint is named on standard error and passed
  /// over. Throws if the identity, the tile option or a file that the program loaded has changed.
  std::optional<NamedValues> restore();

  /// Waits for all work so far, and writes a new checkpoint. Returns its path once it is safe.
  std::string save(const NamedValues& values);

  /// Whether it is time to save, or a stop was requested. No chain of products is reordered across
  /// this call, so a program that saves only right after it has the same bits whenever it saves.
  /// It may wait, so that the program stays only a fraction of a second ahead of its work.
  bool is_due();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether any rank has had SIGUSR1, SIGTERM or SIGINT during this session. From the first call on,
/// those no longer end the program, which should save and throw an error of kind `stopped`.
bool stop_requested();

}  // namespace tegula
