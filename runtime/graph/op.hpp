#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <tegula/enums.hpp>

#include "base/grid.hpp"
#include "base/ids.hpp"
#include "base/words.hpp"

namespace tegula {

class Op;
class Tile;
class TaskBuilder;

/// An op's plain data. Two steps with equal ops, attributes, types, grids, devices and inputs are
/// one value.
struct Attributes {
  Words words{};
  /// What the op holds on rank 0, such as host data or an open file. It lives until the value is
  /// gone and its last task has finished.
  std::shared_ptr<const void> resource{};

  bool operator==(const Attributes&) const = default;
};

/// How one value is made, less its inputs.
struct Step {
  const Op* op = nullptr;
  DType dtype = DType::float64;
  Grid grid;
  Attributes attributes{};
  Origin origin = 0;
  /// This step of a `compute` op makes each tile on its own, and is as good as `cheap`.
  bool is_cheap = false;
  /// Where it runs. The graph works that out from its inputs, unless it `is_placed`.
  DeviceKind device = DeviceKind::cpu;
  bool is_placed = false;

  Index bytes() const { return grid.elements() * size_of(dtype); }
  Index bytes_of(Index tile) const { return grid.elements_of(tile) * size_of(dtype); }
  template <class T>
  T unpacked() const {
    return unpack<T>(attributes.words);
  }
};

/// Whether a recipe for `step` may keep so many bytes of its inputs in memory.
inline bool is_small_beside(Index bytes, const Step& step) { return bytes <= step.bytes() / 4; }

/// A step together with those of its inputs.
class StepView {
 public:
  virtual const Step& step() const = 0;
  virtual std::size_t operand_count() const = 0;
  virtual const Step& operand(std::size_t index) const = 0;

 protected:
  ~StepView() = default;
};

/// Whether an op's values can be recipes: computed again for a later reader rather than kept.
enum class OpKind : std::uint8_t {
  generator,  ///< No inputs, and any tile of any grid can be made at any time.
  cheap,    ///< One pass over its inputs' tiles, in any order: a recipe if they are, or are small.
  view,     ///< As `cheap`, and remembers its input whatever that is, so readers can fold it.
  compute,  ///< Each tile is made once.
};

/// Makes one tile of `tasks.step()`. It asks for input tiles and emits tasks, and is suspended and
/// resumed inside those calls as look-ahead allows.
using TilingRule = Tile (*)(TaskBuilder& tasks, Index tile);

/// The rule of an op whose tiles are those of its operand. It emits no task.
Tile same_tile(TaskBuilder& tasks, Index tile);

/// How often the tiling rule asks for one tile of one operand while making each of its own tiles
/// once. A tile is freed at its last read. Too high a count only frees it later; too low a count
/// is an internal error.
using ReadCount = Index (*)(const StepView& view, std::size_t operand, Index tile);

Index read_once(const StepView& view, std::size_t operand, Index tile);
/// For operands that stretch to the step's grid by broadcasting.
Index read_by_broadcast(const StepView& view, std::size_t operand, Index tile);
/// The count for a tile that should stay until the step is wholly tiled.
constexpr Index many_reads = Index{1} << 40;

/// A primitive. Each is one constant of its family's file, and enters the op table by being made.
class Op {
 public:
  Op(std::string_view op_name, OpKind op_kind, TilingRule rule, ReadCount read_count = read_once);
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

  std::string name;
  OpKind kind;
  TilingRule make_tile;
  ReadCount reads;
  OpId id;
};

const Op& op_at(OpId id);
/// In the order of their ids.
std::vector<std::string> op_names();

}  // namespace tegula
