#pragma once

#include <boost/container/static_vector.hpp>
#include <string_view>

#include "graph/node.hpp"
#include "graph/task_builder.hpp"
#include "kernels/map.hpp"
#include "ops/term.hpp"

// The one elementwise primitive, which runs a program on inputs that broadcast.

namespace tegula {

/// Its attributes are one packed `WordSpan`: the program, which reads every input. An input is cut
/// as the result is along the axes that it has.
const Op& map_op();

/// Builds one elementwise node.
class MapBuilder {
 public:
  /// `name` is the function to name in errors.
  explicit MapBuilder(std::string_view name) : name_(name) {}

  /// A tensor, which becomes an input, in its own type.
  Term input(Tensor tensor);
  /// An operand, converted to `dtype`. Refuses a whole number that does not fit it.
  Term operand(Operand value, DType dtype);
  /// Adds the node, after retiling inputs whose cuts disagree. `result` is the last term made.
  Tensor finish(Term result);
  /// The same for a grid that is given, to which the inputs broadcast.
  Tensor finish(Term result, Grid grid);

 private:
  Grid choose_grid() const;

  std::string_view name_;
  Program program_;
  boost::container::static_vector<Tensor, most_program_inputs> inputs_;
};

/// Refuses a tensor of type `object`, and gives the type of any other.
DType element_type(std::string_view name, const Tensor& x);

/// What a task needs to run a program on one tile of `grid`.
class TileSweep {
 public:
  /// Reads the tile's part of the step's operands, from `first_operand` on.
  TileSweep(TaskBuilder& tasks, const Grid& grid, Index tile, std::size_t first_operand = 0);

  Map map(WordSpan program) const { return {program, span_of(lengths_), span_of(spans_)}; }
  /// For each axis of the map's box, which of the grid's it is.
  const Coords& axes() const { return axes_; }
  Index elements() const { return elements_; }

  Tiles inputs;

 private:
  Coords axes_;
  Coords lengths_;
  Coords spans_;
  Index elements_ = 1;
};

}  // namespace tegula
