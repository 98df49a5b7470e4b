#include <tegula/files.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "io/binary_formats.hpp"
#include "io/file_kernels.hpp"
#include "io/file_versions.hpp"
#include "io/matrix_market.hpp"
#include "io/paths.hpp"
#include "ops/files/access.hpp"
#include "ops/files/ledger.hpp"
#include "ops/files/row_writer.hpp"
#include "ops/files/strips.hpp"

namespace tegula {
namespace {

/// The draft that a save's tasks write.
struct Destination {
  std::string name;
  std::string path;
  Index header_bytes = 0;
  FileAccess access{};
  char delimiter = '\n';
  Index line_length = 1;
};

class SaveEffect final : public Effect {
 public:
  SaveEffect(const std::string& name, std::string_view header) : draft(name, header) {
    FileLedger::note_save(name);
  }
  void commit() override { draft.commit(); }

  io::DraftFile draft;
};

const Destination& destination_of(const StepView& view) {
  return *static_cast<const Destination*>(view.step().attributes.resource.get());
}

Tile tile_binary_save(TaskBuilder& tasks, Index tile) {
  const Destination& to = destination_of(tasks);
  const Step& step = tasks.step();
  const Coords starts = step.grid.starts_of(tile);
  const Coords lengths = step.grid.lengths_of(tile);
  const io::Box box{step.grid.shape(), span_of(starts), span_of(lengths)};
  return tasks.run(io::WriteBox{to.name, to.path, to.header_bytes, size_of(step.dtype), box},
                   {tasks.input(0, tile)}, 0,
                   {.follow_inputs = true, .rank = to.access.rank_for(tasks.owner_of(tile), tile)});
}

/// Where a strip's text starts depends on all before it, so rank 0 appends them in turn.
Tile append_next_strip(TaskBuilder& tasks, StripChain& chain) {
  const Destination& to = destination_of(tasks);
  Tiles inputs = chain.take_link();
  inputs.insert(inputs.begin(), tasks.input(0, chain.next));
  chain.link =
      tasks.run(io::AppendText{to.name, to.path, tasks.step().dtype, to.delimiter, to.line_length,
                               chain.elements_before},
                inputs, 0, {.rank = manager_rank, .tile = chain.next, .scratch = mebibyte});
  return chain.link;
}

Tile tile_text_save(TaskBuilder& tasks, Index tile) {
  return make_in_order(tasks, tile, append_next_strip);
}

const Op binary_save_op{"save", OpKind::compute, tile_binary_save};
const Op text_save_op{"save_text", OpKind::compute, tile_text_save};

Tensor written_with(const Op& op, Tensor x, Destination to) {
  Step step{&op, x.dtype(), grid_of(x), {.resource = std::make_shared<Destination>(std::move(to))}};
  return make_node(std::move(step), std::move(x));
}

void save_binary(const std::string& path, const std::string& header, Tensor x) {
  auto effect = std::make_unique<SaveEffect>(path, header);
  Destination to{path, effect->draft.path(), std::ssize(header)};
  if (grid_of(x).tile_count() > 1) {
    to.access = FileAccess::probe({io::FileId{to.name, to.path, {}, {}}}, true).front();
  }
  Tensor work = written_with(binary_save_op, std::move(x), std::move(to));
  add_effect(std::move(work), std::move(effect));
}

void save_text(const std::string& path, const std::string& header, Tensor x, char delimiter,
               Index line_length) {
  auto effect = std::make_unique<SaveEffect>(path, header);
  Destination to{.name = path,
                 .path = effect->draft.path(),
                 .delimiter = delimiter,
                 .line_length = line_length};
  const Shape strip = strips_for(grid_of(x)).tile();
  x = retile(std::move(x), strip);
  Tensor work = written_with(text_save_op, std::move(x), std::move(to));
  add_effect(std::move(work), std::move(effect));
}

/// The rows and columns of a table. A vector is one column.
std::pair<Index, Index> table_size(const std::string& path, const Shape& shape) {
  if (shape.size() > 2) {
    refuse("{}: a table cannot hold shape {}; reshape it, or save to .npy", path, to_string(shape));
  }
  return {shape.empty() ? 1 : shape[0], shape.size() == 2 ? shape[1] : 1};
}

}  // namespace

Tensor written_at(Tensor x, const std::string& name, const std::string& path, Index offset,
                  const FileAccess& access) {
  return written_with(binary_save_op, std::move(x), {name, path, offset, access});
}

void save(const std::string& path, Tensor x, const SaveOptions& options) {
  const std::string extension = io::extension_of(path);
  const DType dtype = x.dtype();
  const Shape shape = x.shape();
  if (dtype == DType::object) refuse("{}: an object cannot be saved", path);
  if (shape.size() > io::most_axes) refuse("{}: the limit is {} axes", path, io::most_axes);
  if (extension == ".safetensors") {
    return save_binary(path, io::safetensors_header(options.name.value_or("tensor"), dtype, shape),
                       std::move(x));
  }
  if (options.name) refuse("{}: name= is for .safetensors files", path);
  if (extension == ".npy")
    return save_binary(path, io::npy_header(path, dtype, shape), std::move(x));
  if (extension == ".mtx") {
    const auto [rows, columns] = table_size(path, shape);
    x = transpose(std::move(x));
    return save_text(path, io::market_header(dtype, rows, columns), std::move(x), '\n', 1);
  }
  if (extension != ".csv" && extension != ".tsv") {
    refuse("{}: to save, end the name in .npy, .safetensors, .mtx, .csv or .tsv", path);
  }
  save_text(path, "", std::move(x), extension == ".csv" ? ',' : '\t',
            table_size(path, shape).second);
}

}  // namespace tegula
