#include <unistd.h>

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "io/csv_rows.hpp"
#include "io/file_kernels.hpp"
#include "io/matrix_market.hpp"
#include "io/runs.hpp"

namespace tegula::io {
namespace {

template <class Bits>
void change_each(TileBytes tile, Bits (*change)(Bits)) {
  auto* const elements = reinterpret_cast<Bits*>(tile.data);
  std::transform(elements, elements + tile.size / Index{sizeof(Bits)}, elements, change);
}

/// Makes a file's binary elements what kernels expect.
void make_native(const Layout& layout, TileBytes tile) {
  const Index swapped = layout.big_endian ? size_of(layout.dtype) : 0;
  if (layout.dtype == DType::boolean) {
    change_each<std::uint8_t>(tile, [](auto b) -> std::uint8_t { return b != 0 ? 1 : 0; });
  } else if (swapped == 2) {
    change_each<std::uint16_t>(tile, [](auto bits) { return __builtin_bswap16(bits); });
  } else if (swapped == 4) {
    change_each<std::uint32_t>(tile, [](auto bits) { return __builtin_bswap32(bits); });
  } else if (swapped == 8) {
    change_each<std::uint64_t>(tile, [](auto bits) { return __builtin_bswap64(bits); });
  }
}

void read_box(const ReadBox& task, const KernelCall& call) {
  const File file = File::for_reading(task.file);
  const Index start = task.layout.extent.begin + task.layout.preamble;
  const Index size = size_of(task.layout.dtype);
  for_each_run(task.box, [&](Index in_array, Index in_tile, Index count) {
    file.read(start + in_array * size, call.outputs[0].data + in_tile * size, count * size);
  });
  file.require_unchanged();
  make_native(task.layout, call.outputs[0]);
}

/// Rows that lie close together in the file, as labels do, share one read.
void pick_rows(const PickRows& task, const KernelCall& call) {
  constexpr Index widest_gap = 8192;
  const File file = File::for_reading(task.file);
  const Index start = task.layout.extent.begin + task.layout.preamble;
  const Index size = call.outputs[0].size / std::ssize(task.rows);
  std::vector<std::pair<Index, std::byte*>> picks;
  picks.reserve(task.rows.size());
  for (const Index row : task.rows) {
    picks.emplace_back(start + row * size, call.outputs[0].data + std::ssize(picks) * size);
  }
  std::sort(picks.begin(), picks.end());
  std::vector<std::byte> shared;
  for (auto first = picks.begin(); first != picks.end();) {
    auto last = first;
    while (last + 1 != picks.end() && last[1].first - last->first <= widest_gap &&
           last[1].first + size - first->first <= longest_shared_read) {
      ++last;
    }
    const Index offset = first->first;
    if (first == last) {
      file.read(offset, (first++)->second, size);
      continue;
    }
    shared.resize(static_cast<std::size_t>(last->first + size - offset));
    file.read(offset, shared.data(), std::ssize(shared));
    for (; first <= last; ++first) {
      std::copy_n(shared.data() + (first->first - offset), size, first->second);
    }
  }
  file.require_unchanged();
  make_native(task.layout, call.outputs[0]);
}

void read_rows(const ReadRows& task, const KernelCall& call) {
  const File file = File::for_reading(task.file);
  LineReader reader(file, task.layout, task.lines_before);
  RowParser(task.layout, task.columns)
      .read(reader, task.skipped_rows, task.rows, call.outputs[0].data);
  file.require_unchanged();
}

/// False for the first strip, which has no bookmark.
template <class Reader>
bool resume(Reader& reader, const KernelCall& call) {
  if (call.inputs.empty()) return false;
  const std::byte* bookmark = call.inputs[0].data;
  reader.restore(bookmark);
  return true;
}

/// False for the last strip.
template <class Reader>
bool suspend(const Reader& reader, const KernelCall& call) {
  if (call.outputs.size() < 2) return false;
  std::byte* bookmark = call.outputs[1].data;
  reader.save(bookmark);
  std::fill(bookmark, call.outputs[1].data + call.outputs[1].size, std::byte{});
  return true;
}

void read_binary_strip(const File& file, const Layout& layout, const KernelCall& call) {
  ByteStream stream(file, layout.extent);
  if (!resume(stream, call)) stream.skip(layout.preamble);
  const TileBytes strip = call.outputs[0];
  if (stream.read(strip.data, strip.size) < strip.size) {
    refuse("{}: is truncated: it holds less than its header claims", file.name());
  }
  // The checksum is at the very end.
  if (!suspend(stream, call)) stream.skip(std::numeric_limits<Index>::max());
  make_native(layout, strip);
}

void read_text_strip(const File& file, const ReadStrip& task, const KernelCall& call) {
  const Layout& layout = task.layout;
  LineReader reader(file, layout);
  if (!resume(reader, call)) reader.skip_lines(layout.preamble);
  const TileBytes strip = call.outputs[0];
  if (layout.coding == Coding::csv) {
    const RowParser parser(layout, task.columns);
    if (strip.size > 0) parser.read(reader, 0, strip.size / parser.row_bytes(), strip.data);
  } else {
    constexpr Index word = sizeof(std::uint64_t);
    const Index item = layout.coding == Coding::market_values ? word : Index{sizeof(MarketEntry)};
    read_market(reader, layout, task.elements_before * word / item, strip.size / item, strip.data);
  }
  suspend(reader, call);
}

void read_strip(const ReadStrip& task, const KernelCall& call) {
  const File file = File::for_reading(task.file);
  if (task.layout.coding == Coding::binary) {
    read_binary_strip(file, task.layout, call);
  } else {
    read_text_strip(file, task, call);
  }
  file.require_unchanged();
}

/// Integers are added as unsigned, so that they wrap.
template <class Number>
void scatter(const ScatterEntries& task, std::span<const MarketEntry> entries, Number* tile) {
  const Box& box = task.box;
  const MarketDialect& market = task.market;
  const auto place = [&](Index row, Index column, Number value) {
    row -= box.starts[0];
    column -= box.starts[1];
    if (row < 0 || row >= box.lengths[0] || column < 0 || column >= box.lengths[1]) return;
    // As in SciPy, coordinates that repeat add up.
    Number& element = tile[row * box.lengths[1] + column];
    element = market.coordinate ? element + value : value;
  };
  for (const MarketEntry& entry : entries) {
    const auto value = std::bit_cast<Number>(entry.bits);
    place(entry.row, entry.column, value);
    if (market.symmetry != Symmetry::general && entry.row != entry.column) {
      place(entry.column, entry.row, market.symmetry == Symmetry::skew ? 0 - value : value);
    }
  }
}

void scatter_entries(const ScatterEntries& task, const KernelCall& call) {
  const TileBytes tile = call.outputs[0];
  if (call.inputs.size() == 1) {
    std::fill_n(tile.data, tile.size, std::byte{});
  } else if (call.inputs[0].data != tile.data) {
    std::copy_n(call.inputs[0].data, tile.size, tile.data);
  }
  const std::size_t last = call.inputs.size() - 1;
  const std::span entries(call.input<MarketEntry>(last),
                          static_cast<std::size_t>(call.inputs[last].size) / sizeof(MarketEntry));
  if (is_floating(task.dtype)) return scatter(task, entries, call.output<double>());
  scatter(task, entries, call.output<std::uint64_t>());
}

void probe_files(const ProbeFiles& task, const KernelCall& call) {
  bool* sees = call.output<bool>();
  for (WordSpan rest = task.files; !rest.empty();) {
    const auto file = take<FileId>(rest);
    const std::string path(file.path);
    // A draft's name is random, so whoever finds one finds the right one.
    *sees++ = task.for_writing
                  ? ::access(path.c_str(), W_OK) == 0
                  : ::access(path.c_str(), R_OK) == 0 && version_at(path) == file.version;
  }
}

const KernelEntry<ReadBox, read_box> read_box_entry;
const KernelEntry<PickRows, pick_rows> pick_entry;
const KernelEntry<ReadRows, read_rows> read_rows_entry;
const KernelEntry<ReadStrip, read_strip> read_strip_entry;
const KernelEntry<ScatterEntries, scatter_entries> scatter_entry;
const KernelEntry<ProbeFiles, probe_files> probe_entry;

}  // namespace

Index bookmark_bytes(const Layout& layout) {
  return layout.coding == Coding::binary ? ByteStream::bookmark_bytes()
                                         : LineReader::bookmark_bytes();
}

}  // namespace tegula::io
