#include "kernels/copies.hpp"

#include "kernels/cpu/box_copy.hpp"

namespace tegula {
namespace {

void run_copy_pieces(const CopyPieces& copy, const KernelCall& call) {
  if (copy.resumes) resume_output(call);
  WordSpan parts = copy.parts;
  for (const TileBytes& source : call.inputs.subspan(copy.resumes ? 1 : 0)) {
    const auto piece = take<Piece>(parts);
    copy_box(call.outputs[0].data + piece.target_offset * copy.element_size, piece.target_strides,
             source.data + piece.source_offset * copy.element_size, piece.source_strides,
             piece.lengths, copy.element_size);
  }
}

/// Both lists of runs ascend, so one pass over them finds every overlap.
void copy_overlaps(std::byte* target, const Runs& to, const std::byte* source, const Runs& from,
                   Index size) {
  for (Index i = 0, j = 0; i < to.count() && j < from.count();) {
    const Index to_start = to.start(i);
    const Index from_start = from.start(j);
    const Index first = std::max(to_start, from_start);
    const Index end = std::min(to_start + to.length(), from_start + from.length());
    if (first < end) {
      std::copy_n(source + (j * from.length() + first - from_start) * size, (end - first) * size,
                  target + (i * to.length() + first - to_start) * size);
    }
    ++(end == to_start + to.length() ? i : j);
  }
}

void run_copy_runs(const CopyRuns& copy, const KernelCall& call) {
  if (copy.resumes) resume_output(call);
  WordSpan parts = copy.parts;
  for (const TileBytes& source : call.inputs.subspan(copy.resumes ? 1 : 0)) {
    const Runs from(take<Box>(parts));
    const Runs to(take<Box>(parts));
    copy_overlaps(call.outputs[0].data, to, source.data, from, copy.element_size);
  }
}

void run_keep_band(const KeepBand& band, const KernelCall& call) {
  resume_output(call);
  const Index row_bytes = band.columns * band.element_size;
  const auto offset_of = [&band](Index column) {
    return std::clamp<Index>(column, 0, band.columns) * band.element_size;
  };
  for (Index line = 0; line * row_bytes < call.outputs[0].size; ++line) {
    std::byte* const data = call.outputs[0].data + line * row_bytes;
    const Index row = line % band.rows;
    std::fill(data, data + offset_of(row + band.lowest), std::byte{});
    std::fill(data + offset_of(row + band.highest + 1), data + row_bytes, std::byte{});
  }
}

const KernelEntry<CopyPieces, run_copy_pieces> pieces_entry;
const KernelEntry<CopyRuns, run_copy_runs> runs_entry;
const KernelEntry<KeepBand, run_keep_band> band_entry;

}  // namespace
}  // namespace tegula
