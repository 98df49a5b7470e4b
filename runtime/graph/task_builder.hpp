#pragma once

#include <any>
#include <boost/container/small_vector.hpp>
#include <initializer_list>
#include <span>
#include <utility>

#include "graph/op.hpp"
#include "graph/rank_layout.hpp"
#include "kernels/kernel.hpp"

namespace tegula {

/// What stands behind a `Tile`: the record of whoever takes the tasks.
class PlannedTile {
 public:
  Index bytes = 0;

 protected:
  ~PlannedTile() = default;

 private:
  friend class Tile;
  /// Called when no tiling rule can read the tile any more.
  virtual void release() noexcept = 0;
  Index holders_ = 0;
};

/// A tile that some task will make. Workers free it once every `Tile` that names it is gone and
/// the tasks that read it have run.
class Tile {
 public:
  Tile() = default;
  explicit Tile(PlannedTile* planned) : planned_(planned) {
    if (planned_ != nullptr) ++planned_->holders_;
  }
  Tile(const Tile& other) : Tile(other.planned_) {}
  Tile(Tile&& other) noexcept : planned_(std::exchange(other.planned_, nullptr)) {}
  Tile& operator=(Tile other) noexcept {
    std::swap(planned_, other.planned_);
    return *this;
  }
  ~Tile() {
    if (planned_ != nullptr && --planned_->holders_ == 0) planned_->release();
  }

  explicit operator bool() const { return planned_ != nullptr; }
  Index bytes() const { return planned_->bytes; }
  PlannedTile& planned() const { return *planned_; }

 private:
  PlannedTile* planned_ = nullptr;
};

using Tiles = boost::container::small_vector<Tile, 4>;

/// A task's inputs: `{a, b}`, or a `Tiles`. It holds none of them.
class TileList : public std::span<const Tile> {
 public:
  TileList(std::initializer_list<Tile> tiles) : span(std::data(tiles), tiles.size()) {}
  TileList(const Tiles& tiles) : span(tiles.data(), tiles.size()) {}
};

/// What a tiling rule knows of a task. None of it changes a result.
struct TaskHints {
  /// Arithmetic beyond one pass over the inputs and outputs.
  double flops = 0;
  /// Run near the inputs rather than with the owner of the output tile: for partial results.
  bool follow_inputs = false;
  /// The rank that must run it.
  Rank rank = no_rank;
  /// The tile of the step that it works towards, if not the one that was asked for.
  Index tile = -1;
  /// An input whose buffer output 0 may take over, if that is its last read and sizes agree.
  int reuse = -1;
  /// Bytes that the kernel allocates for itself.
  Index scratch = 0;
  /// How much later work waits on it. Workers run the higher first.
  int importance = 0;
  /// Output 0 is an object, and its given size is an estimate.
  bool makes_object = false;
  /// It runs on the CPU whatever the step's device, as a file's reader does, and is no fall-back.
  /// A kernel for which that always holds has a constant `on_host` in its struct of arguments.
  bool on_host = false;
};

/// What a tiling rule works with.
class TaskBuilder : public StepView {
 public:
  /// A tile of an operand, made now if need be. Counts as one read.
  virtual Tile input(std::size_t operand, Index tile) = 0;

  /// Emits a task with one output of `bytes`. `arguments` names the kernel by its type.
  template <class Arguments>
  Tile run(const Arguments& arguments, TileList inputs, Index bytes, const TaskHints& hints = {}) {
    Tile output;
    run(arguments, inputs, {&bytes, 1}, {&output, 1}, hints);
    return output;
  }

  /// Emits a task with any number of outputs, each of the size at the same place in `bytes`.
  template <class Arguments>
  void run(const Arguments& arguments, TileList inputs, std::span<const Index> bytes,
           std::span<Tile> outputs, const TaskHints& hints = {}) {
    pack(fresh_arguments(), arguments);
    if constexpr (requires { Arguments::on_host; }) {
      TaskHints own = hints;
      own.on_host = Arguments::on_host;
      emit(kernel_for<Arguments>(), inputs, bytes, outputs, own);
    } else {
      emit(kernel_for<Arguments>(), inputs, bytes, outputs, hints);
    }
  }

  /// Delivers another of the step's tiles than the one asked for, where a rule makes several at
  /// once. The rule is then never asked for it.
  virtual void set_output(Index tile, Tile value) = 0;

  /// Makes `rank` the only holder of a tile.
  virtual void move_to(const Tile& tile, Rank rank) = 0;
  /// The rank at which one of the step's tiles belongs.
  virtual Rank owner_of(Index tile) const = 0;
  /// How the step's tiles are dealt out.
  virtual RankLayout layout() const = 0;

  /// What a rule of kind `compute` remembers between its calls, such as a carry. It may hold tiles.
  template <class State>
  State& state() {
    std::any& held = any_state();
    return held.has_value() ? *std::any_cast<State>(&held) : held.emplace<State>();
  }

 protected:
  ~TaskBuilder() = default;

 private:
  virtual Words& fresh_arguments() = 0;
  virtual void emit(KernelId kernel, TileList inputs, std::span<const Index> bytes,
                    std::span<Tile> outputs, const TaskHints& hints) = 0;
  virtual std::any& any_state() = 0;
};

}  // namespace tegula
