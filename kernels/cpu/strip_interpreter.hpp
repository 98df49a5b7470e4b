#pragma once

#include <boost/container/static_vector.hpp>

#include "kernels/cpu/strip_source.hpp"
#include "kernels/cpu/strip_table.hpp"
#include "kernels/map.hpp"

namespace tegula {

/// Runs a program on strips of a box that is not empty. Its values lie in memory that belongs to
/// the thread, so a thread uses one interpreter at a time.
class StripInterpreter {
 public:
  StripInterpreter(const Map& map, std::span<const TileBytes> inputs);

  /// The results for `count` elements from `start` on, at most `strip_length`. They last until
  /// the next call.
  const std::byte* evaluate(Index start, Index count) { return run(start, count, nullptr); }
  /// Writes the results for the whole box.
  void evaluate_all(std::byte* output);

 private:
  struct Load {
    Load(Slot into, TileBytes tile, Index size, WordSpan box, Word span, std::byte* room)
        : slot(into), source(tile, size, box, span, room) {}
    Slot slot;
    StripSource source;
  };
  struct Call {
    StripFunction function;
    std::byte* result;
    std::array<Slot, 3> operands;
    /// A slow call takes a strip in pieces. Its operands and result have elements of one size.
    Index piece_length = strip_length;
    Index element_size = 0;
  };

  /// The last call writes to `target` if there is one. Says where the results are.
  const std::byte* run(Index start, Index count, std::byte* target);
  void invoke(const Call& call, std::byte* result, Index first, Index count) const;

  Index elements_ = 1;
  Index result_size_;
  Index pieces_per_strip_ = 0;
  Slot result_;
  /// Where each instruction's strip lies. The entry for `no_slot` is null.
  std::array<const std::byte*, no_slot + 1> values_;
  boost::container::static_vector<Load, most_program_inputs> loads_;
  boost::container::static_vector<Call, most_instructions> calls_;
};

}  // namespace tegula
