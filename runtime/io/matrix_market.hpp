#pragma once

#include <string>

#include "io/contents.hpp"
#include "io/line_reader.hpp"

namespace tegula::io {

/// One stored element. Every type that the format has takes eight bytes.
struct MarketEntry {
  Index row;
  Index column;
  std::uint64_t bits;
};

bool has_market_banner(const File& file, const Extent& extent);

/// Reads the header, and compares it with the count of lines that follow.
Contents inspect_market(const File& file, const Extent& extent);

/// Reads `count` values or `MarketEntry`s, as the layout's coding says; `done` came before them.
void read_market(LineReader& reader, const Layout& layout, Index done, Index count,
                 std::byte* target);

/// What precedes the values of a general array, which go column by column.
std::string market_header(DType dtype, Index rows, Index columns);

}  // namespace tegula::io
