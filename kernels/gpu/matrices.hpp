#pragma once

#include "kernels/blocks.hpp"
#include "kernels/gpu/launch.hpp"

// Work on parts of tiles, in float32 or float64 and in either order of storage.

namespace tegula::gpu {

struct View {
  std::byte* tile = nullptr;
  DType dtype = DType::float64;
  Frame frame{};

  static View row_major(std::byte* data, DType type, Index height, Index width) {
    return {data, type, Frame::dense(height, width)};
  }
  static View column_major(std::byte* data, DType type, Index height, Index width) {
    return {data, type, Frame::dense(width, height).transposed()};
  }
  /// In the tile that the frame's slot names.
  static View in(const KernelCall& call, DType type, const Frame& frame);

  std::byte* data() const { return tile + frame.offset * size_of(dtype); }
  Index rows() const { return frame.rows; }
  Index columns() const { return frame.columns; }
  View part(Index row, Index column, Index height, Index width) const {
    return {tile, dtype, frame.part(row, column, height, width)};
  }
  View row_part(Index row, Index height) const { return part(row, 0, height, columns()); }
  View transposed() const { return {tile, dtype, frame.transposed()}; }
  /// As a column.
  View diagonal() const;
};

/// Which elements are written.
enum class Part : std::uint8_t { all, upper, strictly_upper, strictly_lower };
/// What becomes of an element, given its fellow in another matrix.
enum class Merge : std::uint8_t { replace, add, multiply };

/// `from` may have a stride of 0, and for a triangle it may be the transpose of `to`.
void merge(Device& device, const View& to, const View& from, Merge how, Part part = Part::all);
inline void copy(Device& device, const View& to, const View& from, Part part = Part::all) {
  merge(device, to, from, Merge::replace, part);
}
void fill(Device& device, const View& to, double value, Part part = Part::all);
/// L with its ones, or U, from a matrix that holds both. That may be `to` itself.
void copy_triangle(Device& device, const View& to, const View& both, bool upper);

/// As it is stored: a row-major matrix, or the transpose of one.
DeviceProduct::Matrix stored(const View& view);

/// c = alpha·a·b + beta·c
DeviceProduct product_of(double alpha, const View& a, const View& b, double beta, const View& c);
void multiply(Device& device, double alpha, const View& a, const View& b, double beta,
              const View& c);

/// Defines `name(i, j)`, an element of the matrix in the type `T`, and `name_row`, its row stride.
Launch& pass_view(Launch& launch, const std::string& name, const View& view);

}  // namespace tegula::gpu
