#include <tegula/elementwise.hpp>
#include <tegula/files.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "io/paths.hpp"
#include "io/quoting.hpp"
#include "ops/files/ledger.hpp"
#include "ops/files/source.hpp"

namespace tegula {
namespace {

/// A few lines of coordinates can describe a matrix of any size.
void require_room_for_dense_form(const Source& source) {
  const io::Contents& contents = source.contents;
  if (!contents.layout.market.coordinate) return;
  const Index bytes = element_count(contents.shape) * size_of(contents.layout.dtype);
  const Index room = session_capacity();
  if (bytes <= room) return;
  refuse(
      "{}: tensors are dense, and shape {} would take {} ({} bytes); memory and spill space "
      "hold at most {}",
      source.name, to_string(contents.shape), describe_size(bytes), bytes, describe_size(room));
}

void require_fit(const Source& shard, const Source& first, const LoadOptions& options) {
  const io::Contents& a = shard.contents;
  const io::Contents& b = first.contents;
  if (a.shape.empty() || b.shape.empty() ||
      !std::equal(a.shape.begin() + 1, a.shape.end(), b.shape.begin() + 1, b.shape.end())) {
    refuse("{}: its shape {} cannot be joined on axis 0 with the shape {} of {}", shard.name,
           to_string(a.shape), to_string(b.shape), first.name);
  }
  if (!options.dtype && a.layout.dtype != b.layout.dtype) {
    refuse("{}: holds {}, but {} holds {}; dtype= converts both", shard.name,
           name_of(a.layout.dtype), first.name, name_of(b.layout.dtype));
  }
  if (!a.names.empty() && !b.names.empty() && a.names != b.names) {
    refuse("{}: has the columns {}, but {} has {}; columns= picks them by name", shard.name,
           io::listed(a.names), first.name, io::listed(b.names));
  }
}

std::vector<Source> inspect_all(const std::vector<std::string>& patterns,
                                const LoadOptions& options) {
  std::vector<Source> sources;
  const auto shared_options = std::make_shared<const LoadOptions>(options);
  for (const std::string& pattern : patterns) {
    for (const std::string& path : io::expand_pattern(pattern)) {
      const io::File file = FileLedger::open_to_load(path);
      Source source{.name = path,
                    .held = io::HeldFile::hold(file),
                    .contents = io::inspect(file, options),
                    .shard = std::ssize(sources),
                    .options = shared_options};
      require_room_for_dense_form(source);
      if (!sources.empty()) {
        require_fit(source, sources.front(), options);
        source.contents.names = std::vector<std::string>();
      }
      sources.push_back(std::move(source));
    }
  }
  return sources;
}

void learn_access(std::vector<Source>& sources) {
  // One tile is as quickly sent as asked about.
  if (sources.size() == 1 && default_grid(sources[0].contents.shape).tile_count() == 1) return;
  std::vector<io::FileId> files;
  files.reserve(sources.size());
  for (const Source& source : sources) files.push_back(source.id());
  std::vector<FileAccess> access = FileAccess::probe(files, false);
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i].access = std::move(access[i]);
}

}  // namespace

Source open_source(const std::string& path, const LoadOptions& options) {
  std::vector<Source> sources = inspect_all({path}, options);
  learn_access(sources);
  return std::move(sources.front());
}

Tensor load(const std::string& path, const LoadOptions& options) {
  return load_all({path}, options);
}

Tensor load_all(const std::vector<std::string>& paths, const LoadOptions& options) {
  if (paths.empty()) refuse("load: the list of paths is empty");
  if (options.dtype == DType::object) refuse("load: a file cannot hold an object");
  wait_for_effects();
  std::vector<Source> sources = inspect_all(paths, options);
  learn_access(sources);
  std::vector<Tensor> shards;
  shards.reserve(sources.size());
  for (Source& source : sources) {
    Tensor shard = tensor_from(std::move(source));
    shards.push_back(options.dtype ? astype(std::move(shard), *options.dtype) : std::move(shard));
  }
  return shards.size() == 1 ? std::move(shards.front()) : concat(std::move(shards));
}

}  // namespace tegula
