// An input is one byte that picks a file name and options, and then the file. Whatever it holds, it
// is refused as bad input or read, and reading it as a stream agrees with reading it in place.

#include <array>
#include <fstream>

#include "base/fail.hpp"
#include "io/file_kernels.hpp"
#include "io/matrix_market.hpp"

namespace tegula::io {
namespace {

using Bytes = std::vector<std::byte>;

/// `seeds.py` relies on this order.
constexpr std::array names{"input", "input.npy", "input.npz", "input.safetensors", "input.mtx"};

LoadOptions options_numbered(std::size_t number) {
  const std::array<LoadOptions, 9> all{{{},
                                        {.name = "a"},
                                        {.dtype = DType::int16},
                                        {.dtype = DType::float32, .header = true},
                                        {.dtype = DType::boolean, .header = false},
                                        {.dtype = DType::float16, .delimiter = ' ', .skip = 1},
                                        {.columns{"b", 0}},
                                        {.dtype = DType::uint64, .columns{-1}},
                                        {.decimal = ','}}};
  return all.at(number % all.size());
}

template <class Arguments>
void run(const Arguments& arguments, const std::vector<TileBytes>& inputs,
         const std::vector<TileBytes>& outputs) {
  const Words words = packed(arguments);
  kernel_at(kernel_for<Arguments>())({inputs, outputs, words});
}

TileBytes tile_of(Bytes& bytes) { return {bytes.data(), std::ssize(bytes)}; }

/// Reads `items` of `item_elements` each in two strips.
Bytes streamed(const FileId& file, const Contents& contents, Index items, Index item_elements) {
  const Layout& layout = contents.layout;
  const Index item_bytes = item_elements * size_of(layout.dtype);
  Bytes first(static_cast<std::size_t>(items / 2 * item_bytes));
  Bytes second(static_cast<std::size_t>((items - items / 2) * item_bytes));
  Bytes bookmark(static_cast<std::size_t>(bookmark_bytes(layout)));
  if (first.empty()) {
    run(ReadStrip{file, layout, 0, contents.columns}, {}, {tile_of(second)});
    return second;
  }
  run(ReadStrip{file, layout, 0, contents.columns}, {}, {tile_of(first), tile_of(bookmark)});
  run(ReadStrip{file, layout, items / 2 * item_elements, contents.columns}, {tile_of(bookmark)},
      {tile_of(second)});
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void read_elements(const FileId& file, const Contents& contents) {
  constexpr Index most_elements = 1 << 16;
  const Layout& layout = contents.layout;
  const Shape& shape = contents.shape;
  const Index elements = element_count(shape);
  if (elements == 0 || elements > most_elements) return;
  const Shape origin(shape.size());
  const Box whole{shape, origin, shape};
  Bytes tile(static_cast<std::size_t>(elements * size_of(layout.dtype)));
  if (layout.coding == Coding::market_entries) {
    Bytes entries =
        streamed(file, contents, layout.market.entries, sizeof(MarketEntry) / sizeof(Word));
    run(ScatterEntries{layout.market, layout.dtype, whole}, {tile_of(entries)}, {tile_of(tile)});
    return;
  }
  const Index row = layout.coding == Coding::csv ? shape[1] : 1;
  const Bytes stream = streamed(file, contents, elements / row, row);
  if (!contents.marks.empty()) {
    Layout from_mark = layout;
    from_mark.extent.begin = contents.marks[0].offset;
    run(ReadRows{file, from_mark, contents.marks[0].lines_before, 0, shape[0], contents.columns},
        {}, {tile_of(tile)});
  } else if (layout.coding == Coding::binary && layout.extent.packing == Packing::plain) {
    run(ReadBox{file, layout, whole}, {}, {tile_of(tile)});
  } else {
    return;
  }
  ensure(stream == tile, "both ways of reading agree");
}

/// Writes to the working folder.
void try_file(std::size_t choice, std::string_view bytes) {
  const std::string name = names.at(choice % names.size());
  std::remove(name.c_str());
  std::ofstream(name, std::ios::binary) << bytes;
  const File file = File::for_reading(name);
  try {
    read_elements({name, name, name, file.version()},
                  inspect(file, options_numbered(choice / names.size())));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
  }
}

}  // namespace
}  // namespace tegula::io

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) tegula::io::try_file(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
