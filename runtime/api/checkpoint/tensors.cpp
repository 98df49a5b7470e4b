#include "api/checkpoint/tensors.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include <tegula/gradients.hpp>

#include "base/fail.hpp"
#include "graph/graph.hpp"
#include "io/binary_formats.hpp"
#include "io/checksum.hpp"
#include "io/quoting.hpp"
#include "ops/files/checksums.hpp"
#include "ops/files/source.hpp"

namespace tegula::checkpoint {
namespace {

std::string arrays_in(const std::string& folder) {
  return fmt::format("{}/{}", folder, arrays_name);
}

/// Adds up each vector of tiles' checksums. No task is left running when it throws.
std::vector<std::uint64_t> totals_of(std::vector<Future<std::vector<std::uint64_t>>> sums) {
  std::vector<std::uint64_t> totals;
  std::exception_ptr first_error;
  for (auto& sum : sums) {
    try {
      const std::vector<std::uint64_t> tiles = sum.get();
      totals.push_back(std::accumulate(tiles.begin(), tiles.end(), std::uint64_t{0}));
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
  return totals;
}

class Writer {
 public:
  Writer(Manifest& manifest, const FileLedger& ledger) : manifest_(manifest), ledger_(ledger) {}

  void take(const std::string& name, Tensor& tensor) {
    StoredHandle handle;
    if (tensor.has_value()) handle.node = number_of(name, TensorAccess::node(tensor));
    if (const auto& history = TensorAccess::history(tensor); history && !has_past(tensor)) {
      handle.tracked = tracked_.emplace(history.get(), tracked_.size()).first->second;
    }
    manifest_.handles.push_back(handle);
  }

  void write(const std::string& path, const std::string& name) {
    const std::string header = io::safetensors_header(arrays_);
    manifest_.header_bytes = std::ssize(header);
    manifest_.header_checksum = io::checksum_of(header);
    io::File file = io::File::create(path, name);
    file.write(0, header.data(), std::ssize(header));
    file.close();

    FileAccess access;
    if (!written_.empty())
      access = FileAccess::probe({io::FileId{name, path, {}, {}}}, true).front();
    std::vector<Future<std::vector<std::uint64_t>>> sums;
    sums.reserve(written_.size());
    for (const auto& [number, node] : written_) {
      ArraySlot slot{name, path, manifest_.header_bytes + array_at(number).offset, access};
      sums.push_back(write_with_checksums(TensorAccess::wrap(node), std::move(slot))
                         .to_vector_async<std::uint64_t>());
    }
    const std::vector<std::uint64_t> totals = totals_of(std::move(sums));
    for (std::size_t i = 0; i < totals.size(); ++i)
      array_at(written_[i].first).checksum = totals[i];
    io::File::for_writing(path, name).sync();
  }

 private:
  StoredArray& array_at(std::size_t number) {
    return std::get<StoredArray>(manifest_.nodes[number].source);
  }

  std::size_t number_of(const std::string& name, const NodePtr& node) {
    if (const auto found = numbers_.find(node.get()); found != numbers_.end()) return found->second;
    const Step& step = *node->step;
    if (step.dtype == DType::object)
      refuse("checkpoint: '{}' is an object, which has no elements to save", name);
    StoredNode stored{step.dtype, step.grid, node->recipe, step.origin};
    if (step.device != default_device()) stored.device = name_of(step.device);
    const Source* file = source_behind(step);
    if (file != nullptr && file->options && ledger_.is_steady(file->name, file->id().version)) {
      stored.source = StoredLoad{file->name, *file->options};
    } else if (node->is_recipe() && !step.attributes.resource) {
      StoredCall call{step.op->name, step.attributes.words, {}, step.is_cheap};
      for (const NodePtr& input : node->inputs) call.inputs.push_back(number_of(name + "#", input));
      stored.source = std::move(call);
    } else {
      if (step.op->kind != OpKind::generator) stored.recipe = {};
      arrays_.push_back({unused_name(name), step.dtype, step.grid.shape()});
      stored.source = StoredArray{arrays_.back().name, manifest_.array_bytes};
      manifest_.array_bytes += step.bytes();
      written_.emplace_back(manifest_.nodes.size(), node);
    }
    manifest_.nodes.push_back(std::move(stored));
    return numbers_[node.get()] = manifest_.nodes.size() - 1;
  }

  /// The value's own name where that is plain and free, and else one with the node's number.
  std::string unused_name(const std::string& name) {
    const auto is_odd = [](char c) { return c < ' ' || c > '~' || c == '#'; };
    const std::string stem(name.begin(), std::find_if(name.begin(), name.end(), is_odd));
    if (stem == name && name != "__metadata__" && names_.insert(name).second) return name;
    return fmt::format("{}#{}", stem, manifest_.nodes.size());
  }

  Manifest& manifest_;
  const FileLedger& ledger_;
  std::unordered_map<const Node*, std::size_t> numbers_;
  std::unordered_map<const History*, std::size_t> tracked_;
  std::set<std::string> names_;
  std::vector<io::NamedArray> arrays_;
  std::vector<std::pair<std::size_t, NodePtr>> written_;
};

class Reader {
 public:
  Reader(const Manifest& manifest, const std::string& folder)
      : folder_(folder), header_bytes_(manifest.header_bytes) {
    const io::File file = io::File::for_reading(arrays_in(folder));
    arrays_ = {.name = file.name(), .held = io::HeldFile::hold(file), .contents = {}};
    arrays_.access = FileAccess::probe({arrays_.id()}, false).front();
    for (const StoredNode& stored : manifest.nodes) add(stored);
  }

  void verify() {
    std::vector<Future<std::vector<std::uint64_t>>> sums;
    sums.reserve(read_.size());
    for (const auto& [array, node] : read_) {
      sums.push_back(tile_checksums(TensorAccess::wrap(node)).to_vector_async<std::uint64_t>());
    }
    const std::vector<std::uint64_t> totals = totals_of(std::move(sums));
    for (std::size_t i = 0; i < totals.size(); ++i) {
      if (totals[i] == read_[i].first->checksum) continue;
      throw Damage(fmt::format("the array {} in {} fails its checksum",
                               io::quoted(read_[i].first->name), arrays_name));
    }
  }

  Tensor tensor_for(const StoredHandle& handle) {
    if (!handle.node) return {};
    Tensor tensor = TensorAccess::wrap(nodes_.at(*handle.node));
    if (!handle.tracked) return tensor;
    Tensor& tracked = tracked_[*handle.tracked];
    if (!tracked.has_value()) tracked = track(std::move(tensor));
    return tracked;
  }

 private:
  void add(const StoredNode& stored) {
    std::vector<NodePtr> inputs;
    if (const auto* call = std::get_if<StoredCall>(&stored.source)) {
      for (const std::size_t input : call->inputs) inputs.push_back(nodes_.at(input));
    }
    Step step =
        std::visit([&](const auto& source) { return step_for(stored, source); }, stored.source);
    step.origin = stored.origin;
    step.device =
        Graph::current().use_device(folder_, stored.device.empty() ? "auto" : stored.device);
    step.is_placed = true;
    nodes_.push_back(Graph::current().restore(std::move(step), std::move(inputs), stored.recipe));
    if (const auto* array = std::get_if<StoredArray>(&stored.source)) {
      read_.emplace_back(array, nodes_.back());
    }
  }

  Step step_for(const StoredNode& stored, const StoredArray& array) const {
    Source source = arrays_;
    const Index begin = header_bytes_ + array.offset;
    const Index bytes = stored.grid.elements() * size_of(stored.dtype);
    source.contents = {.layout{.extent{begin, begin + bytes}, .dtype = stored.dtype},
                       .shape = stored.grid.shape()};
    if (stored.recipe.length > 0) return seeking_step(std::move(source), stored.grid);
    // It is read in before `verify` returns, so it need not keep its checkpoint from being removed.
    const io::FileId id = arrays_.id();
    source.held = std::make_shared<io::HeldFile>(std::string(id.path), id.version);
    return restoring_step(std::move(source), stored.grid);
  }

  Step step_for(const StoredNode& stored, const StoredLoad& load) const {
    Source source = open_source(load.path, load.options);
    if (source.contents.layout.dtype != stored.dtype ||
        element_count(source.contents.shape) != stored.grid.elements()) {
      refuse("{}: cannot be resumed: {} has changed since", folder_, load.path);
    }
    return seeking_step(std::move(source), stored.grid);
  }

  Step step_for(const StoredNode& stored, const StoredCall& call) const {
    const auto found = std::find(ops_.begin(), ops_.end(), call.op);
    if (found == ops_.end())
      refuse("{}: needs the op '{}', which this Tegula lacks", folder_, call.op);
    const Op& op = op_at(static_cast<OpId>(found - ops_.begin()));
    return {&op, stored.dtype, stored.grid, {call.attributes}, 0, call.is_cheap};
  }

  std::string folder_;
  Index header_bytes_;
  Source arrays_;
  std::vector<std::string> ops_ = op_names();
  std::vector<NodePtr> nodes_;
  std::unordered_map<std::size_t, Tensor> tracked_;
  std::vector<std::pair<const StoredArray*, NodePtr>> read_;
};

}  // namespace

void write_tensors(Manifest& manifest, const std::string& folder, const std::string& name,
                   const FileLedger& ledger) {
  Writer writer(manifest, ledger);
  for_each_tensor(manifest.snapshot,
                  [&writer](const std::string& own, Tensor& tensor) { writer.take(own, tensor); });
  writer.write(arrays_in(folder), name);
}

Snapshot read_tensors(Manifest manifest, const std::string& folder) {
  check_arrays_file(manifest, folder);
  Reader reader(manifest, folder);
  reader.verify();
  auto handle = manifest.handles.begin();
  for_each_tensor(manifest.snapshot, [&](const std::string& /*name*/, Tensor& tensor) {
    tensor = reader.tensor_for(*handle++);
  });
  return std::move(manifest.snapshot);
}

void check_arrays_file(const Manifest& manifest, const std::string& folder) {
  const std::optional<io::FileVersion> version = io::version_at(arrays_in(folder));
  if (!version) throw Damage(fmt::format("{} is missing", arrays_name));
  const Index bytes = manifest.header_bytes + manifest.array_bytes;
  if (version->size != bytes) {
    throw Damage(fmt::format("{} has {} bytes, not {}", arrays_name, version->size, bytes));
  }
  const std::string header =
      io::File::for_reading(arrays_in(folder)).read(0, manifest.header_bytes);
  if (io::checksum_of(header) != manifest.header_checksum) {
    throw Damage(fmt::format("the header of {} fails its checksum", arrays_name));
  }
}

}  // namespace tegula::checkpoint
