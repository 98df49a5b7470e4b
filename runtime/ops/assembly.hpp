#pragma once

#include "graph/task_builder.hpp"
#include "kernels/copies.hpp"

namespace tegula {

/// Fills one tile from any number of others, by a chain of `Copy` tasks that each read a few.
template <class Copy>
class Assembly {
 public:
  Assembly(TaskBuilder& tasks, Index tile) : tasks_(tasks), bytes_(tasks.step().bytes_of(tile)) {}

  /// `parts` tell the kernel what to do with `source`.
  template <class... Parts>
  void add(Tile source, const Parts&... parts) {
    if (pending_bytes_ > bytes_ || inputs_.size() >= most_inputs) flush();
    pending_bytes_ += source.bytes();
    inputs_.push_back(std::move(source));
    (pack(parts_, parts), ...);
  }

  Tile finish() {
    flush();
    return std::move(inputs_.front());
  }

 private:
  static constexpr std::size_t most_inputs = 64;

  void flush() {
    Tile so_far = tasks_.run(Copy{size_of(tasks_.step().dtype), resumes_, parts_}, inputs_, bytes_,
                             {.reuse = resumes_ ? 0 : -1});
    inputs_.clear();
    inputs_.push_back(std::move(so_far));
    parts_.clear();
    pending_bytes_ = 0;
    resumes_ = true;
  }

  TaskBuilder& tasks_;
  Index bytes_;
  Tiles inputs_;
  Words parts_;
  Index pending_bytes_ = 0;
  bool resumes_ = false;
};

/// Elements between neighbours along each axis of a tile.
inline Coords dense_strides(const Coords& lengths) {
  Coords strides(lengths.size(), 1);
  for (std::size_t axis = lengths.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * lengths[axis];
  }
  return strides;
}

/// Emits the task that makes a dense tile of `lengths` from a strided box of `source`.
inline Tile extract(TaskBuilder& tasks, const Tile& source, Index offset, const Coords& strides,
                    const Coords& lengths, const TaskHints& hints = {}) {
  const Coords dense = dense_strides(lengths);
  const Index size = size_of(tasks.step().dtype);
  const Words piece = packed(Piece{offset, span_of(strides), 0, span_of(dense), span_of(lengths)});
  return tasks.run(CopyPieces{size, false, piece}, {source},
                   lengths.empty() ? size : size * dense[0] * lengths[0], hints);
}

}  // namespace tegula
