#pragma once

#include "kernels/kernel.hpp"
#include "kernels/runs.hpp"

namespace tegula {

/// A strided box of one input, and where it goes in the output. All in elements.
struct Piece {
  Index source_offset;
  WordSpan source_strides;
  Index target_offset;
  WordSpan target_strides;
  WordSpan lengths;

  auto fields() {
    return std::tie(source_offset, source_strides, target_offset, target_strides, lengths);
  }
};

/// Copies part of each input to the output. Several of these in a row can fill one tile.
struct CopyPieces {
  static constexpr std::string_view kernel = "copy_pieces";
  Index element_size;
  bool resumes;    ///< Input 0 is the output so far.
  WordSpan parts;  ///< A packed `Piece` for each other input.

  auto fields() { return std::tie(element_size, resumes, parts); }
};

/// As `CopyPieces`, between tensors of different shapes whose row-major orders agree.
struct CopyRuns {
  static constexpr std::string_view kernel = "copy_runs";
  Index element_size;
  bool resumes;
  WordSpan parts;  ///< For each other input its packed `Box`, and then the output's.

  auto fields() { return std::tie(element_size, resumes, parts); }
};

/// Copies a stack of matrices, with zeros where column minus row is outside [lowest, highest].
struct KeepBand {
  static constexpr std::string_view kernel = "keep_band";
  Index element_size;
  Index rows;
  Index columns;
  Index lowest;
  Index highest;

  auto fields() { return std::tie(element_size, rows, columns, lowest, highest); }
};

/// Starts output 0 as a copy of an input, unless it took over that input's buffer.
inline void resume_output(const KernelCall& call, std::size_t input = 0) {
  const auto [data, size] = call.inputs[input];
  if (data != call.outputs[0].data) std::copy_n(data, size, call.outputs[0].data);
}

/// Starts output 0 as input 0, or else as zeros.
inline void start_sums(const KernelCall& call, bool resumes) {
  if (resumes) return resume_output(call);
  std::fill_n(call.outputs[0].data, call.outputs[0].size, std::byte{});
}

}  // namespace tegula
