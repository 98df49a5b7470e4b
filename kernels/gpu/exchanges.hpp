#pragma once

#include "kernels/device.hpp"

namespace tegula::gpu {

/// Row i of `top` belongs with row `rows[i]` of a panel, and `tile` is that panel from `first_row`
/// on. Rows that lie elsewhere are left alone.
struct RowExchange {
  TileBytes top;
  TileBytes tile;
  std::byte* rows;
  Index first_row;
  Index row_bytes;

  void gather(Device& device) const { enqueue(device, true); }
  void scatter(Device& device) const { enqueue(device, false); }
  void enqueue(Device& device, bool into_top) const;
};

}  // namespace tegula::gpu
