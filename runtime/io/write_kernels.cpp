#include <algorithm>
#include <vector>

#include "base/sizes.hpp"
#include "io/checksum.hpp"
#include "io/file_kernels.hpp"
#include "io/numbers.hpp"
#include "io/runs.hpp"

namespace tegula::io {
namespace {

void write_box(const WriteBox& task, const KernelCall& call) {
  File file = File::for_writing(std::string(task.path), task.name);
  const Index size = task.element_size;
  for_each_run(task.box, [&](Index in_array, Index in_tile, Index count) {
    file.write(task.offset + in_array * size, call.inputs[0].data + in_tile * size, count * size);
  });
  file.close();
}

void sum_tile(const SumTile& task, const KernelCall& call) {
  const std::string_view bytes(call.input<char>(0), static_cast<std::size_t>(call.inputs[0].size));
  *call.output<std::uint64_t>() = checksum_of(bytes, static_cast<std::uint64_t>(task.seed));
}

void write_summed_box(const WriteSummedBox& task, const KernelCall& call) {
  write_box(task.write, call);
  sum_tile(task.sum, call);
}

void append_text(const AppendText& task, const KernelCall& call) {
  File file = File::for_writing(std::string(task.path), task.name);
  const Index size = size_of(task.dtype);
  const Index count = call.inputs[0].size / size;
  const Index batch = std::min(count, 16 * kibibyte);
  std::vector<char> text(static_cast<std::size_t>(batch * (longest_element + 1)));
  Index offset = file.size();
  for (Index i = 0; i < count;) {
    char* end = text.data();
    for (const Index stop = std::min(count, i + batch); i < stop; ++i) {
      end = format_element(end, task.dtype, call.inputs[0].data + i * size);
      *end++ = (task.elements_before + i + 1) % task.line_length == 0 ? '\n' : task.delimiter;
    }
    file.write(offset, text.data(), end - text.data());
    offset += end - text.data();
  }
  file.close();
}

const KernelEntry<WriteBox, write_box> write_box_entry;
const KernelEntry<SumTile, sum_tile> sum_tile_entry;
const KernelEntry<WriteSummedBox, write_summed_box> write_summed_box_entry;
const KernelEntry<AppendText, append_text> append_text_entry;

}  // namespace
}  // namespace tegula::io
